// Each command's time and peak memory through the built CLI, on a small home and on one ten times its size.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { median } from "simple-statistics";
import { withDir } from "tmp-promise";
import { digestOf } from "../src/domain/digest.ts";
import { DAY } from "../src/domain/time.ts";
import { CLI } from "../test/support/cli.ts";
import { OBEDIENT, projectFiles, shell } from "../test/support/project.ts";
import { writeFiles } from "../test/support/scratch.ts";

const SIZES = [
  { tasks: 200, generations: 36, trials: 10_000 },
  { tasks: 2000, generations: 365, trials: 100_000 },
];
const COMMANDS = [
  ["--help"],
  ["status"],
  ["plan"],
  ["apply", "generations/0001/promotion.json", "--dry-run"],
  ["report"],
];
const PEAK = "data:text/javascript,process.on('exit',()=>console.error('\\npeak',process.resourceUsage().maxRSS))";

async function timed(cwd, args) {
  const start = performance.now();
  const env = { PATH: process.env.PATH, HOME: join(cwd, "../home") };
  const { stderr } = await execa("node", args, { cwd, env, extendEnv: false });
  return { ms: performance.now() - start, mb: Number(/peak (\d+)/.exec(stderr)?.[1]) / 1024 };
}

const withPeak = (cwd, ...args) => timed(cwd, ["--import", PEAK, CLI, ...args]);

/** One real generation, and a year of copies. Half of all trials are the incumbent's, which is the worst case. */
async function makeHome(home, { tasks, generations, trials }) {
  const train = Math.round(tasks / 3);
  writeFiles(home, projectFiles({ train, holdout: tasks - train }));
  await timed(home, [CLI]);
  const first = join(home, "generations/0001");
  const state = JSON.parse(readFileSync(join(first, "generation.json"), "utf8"));
  for (let number = 2; number <= generations; number++) {
    const id = String(number).padStart(4, "0");
    cpSync(first, join(first, "..", id), { recursive: true, filter: (path) => !/(bundle|report\.html)$/.test(path) });
    writeFileSync(join(first, "..", id, "generation.json"), JSON.stringify({ ...state, id, incumbent: digestOf(id) }));
  }

  const folder = join(home, "evidence/trials");
  const real = readFileSync(join(folder, `${state.incumbentArm}.jsonl`), "utf8")
    .trim()
    .split("\n")
    .map(JSON.parse);
  const lines = (count) =>
    Array.from({ length: count }, (_, at) => {
      const time = new Date(Date.now() - (1 - at / count) * generations * DAY).toISOString();
      return `${JSON.stringify({ ...real[at % real.length], id: `old-${at}`, startedAt: time, finishedAt: time })}\n`;
    }).join("");
  writeFileSync(join(folder, `${state.incumbentArm}.jsonl`), lines(trials / 2));
  for (let arm = readdirSync(folder).length; arm <= generations; arm++) {
    writeFileSync(join(folder, `${digestOf(String(arm))}.jsonl`), lines(Math.ceil(trials / 2 / generations)));
  }
}

async function measure(home, size) {
  await makeHome(home, size);
  const cells = [];
  for (const command of COMMANDS) {
    const { mb } = await withPeak(home, ...command);
    const [ours, bare] = [[], []];
    for (let round = 0; round < 5; round++) {
      bare.push((await timed(home, ["-e", "0"])).ms);
      ours.push((await timed(home, [CLI, ...command])).ms);
    }
    cells.push(`${median(ours).toFixed(0)} ms (${(median(ours) / median(bare)).toFixed(1)}x), ${mb.toFixed(0)} MB`);
  }
  return cells;
}

async function driverPeak(home, bytes) {
  const agent = shell(`${OBEDIENT}; yes 'a line of output' | head -c ${bytes}`);
  writeFiles(home, projectFiles({ config: { agent, budget: { trials: 2 } } }));
  return (await withPeak(home, "--overlay", "overlays/good")).mb.toFixed(0);
}

const inHome = (work) => withDir(({ path }) => work(join(path, "project")), { unsafeCleanup: true });

const columns = [];
for (const size of SIZES) columns.push(await inHome((home) => measure(home, size)));
const titles = SIZES.map((size) =>
  Object.entries(size)
    .map(([name, count]) => `${count.toLocaleString("en")} ${name}`)
    .join(", "),
);
console.log(`| Command (beside \`node -e 0\`) | ${titles.join(" | ")} |\n|---|---|---|`);
for (const [row, [name]] of COMMANDS.entries())
  console.log(`| \`${name}\` | ${columns.map((cells) => cells[row]).join(" | ")} |`);

console.log("\n| Each of two agents prints | The driver's peak memory |\n|---|---|");
for (const [name, bytes] of Object.entries({ "1 kB": 1e3, "100 MB": 1e8, "1 GB": 1e9 })) {
  console.log(`| ${name} | ${await inHome((home) => driverPeak(home, bytes))} MB |`);
}
