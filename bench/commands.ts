// Each command's processor time and peak memory through the built CLI, on a small project and on a large one.
// Usage: tsx bench/commands.ts [small] [large]. Agents and proposers are shell scripts, so the time is evolve's own.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { withDir } from "tmp-promise";
import { CLI } from "../test/support/cli.ts";
import { OBEDIENT, projectFiles, shell } from "../test/support/project.ts";
import { writeFiles } from "../test/support/scratch.ts";
import { makeProject } from "./commands/project.ts";
import { markdownTable } from "./markdown.ts";

const SIZES = {
  small: { files: 200, commits: 50, skills: 2, rules: 5, tasks: 24, generations: 4, trials: 400, sessions: 6 },
  large: {
    files: 3000,
    commits: 2000,
    skills: 40,
    rules: 40,
    tasks: 1000,
    generations: 365,
    trials: 100_000,
    sessions: 300,
  },
};

/** In an order in which each has work to do. LAST is the newest generation. `worker` needs Redis: see queue.ts. */
const COMMANDS = [
  "--help",
  "init --agent builtin",
  "doctor",
  "plan",
  "status",
  "report",
  "schedule cron",
  "run --scheduled",
  "serve --ticks 1 --cron */1_*_*_*_*_*",
  "learn --from-logs ../logs --dry-run",
  "learn --from-reviews ../reviews.json --dry-run",
  "learn --list",
  "corpus check t1 --runs 1",
  "corpus checkout t1 ../try",
  "corpus exec t1 ../try -- touch done",
  "corpus grade t1 ../try",
  "corpus rules --dry-run",
  "corpus rules --check",
  "corpus generate s0 --dry-run",
  "bench --dry-run",
  "bench --count 2 --runs 1",
  "ablate --dry-run --count 20",
  "compare 1:none 1",
  "report --bench 1",
  "drop LAST",
  "dismiss LAST",
  "apply LAST --dry-run",
  "apply LAST",
  "recheck",
  "rollback",
  "learn Keep_it_short.",
  "run",
  "corpus mine --count 1 --runs 1",
  "corpus import ../evals/evals.json",
];

const PEAK = "data:text/javascript,process.on('exit',()=>console.error('\\npeak',process.resourceUsage().maxRSS))";
/** Exit code 2 is a verdict: so few trials prove nothing. */
const DONE = [0, 2];

const envIn = (folder) => ({ PATH: process.env.PATH, HOME: join(folder, "home") });

/** The shell's `time` counts child processes too. Unlike the time on the clock, other load hardly changes it. */
async function timed(folder, args) {
  const script = 'TIMEFORMAT="cpu %U %S"; time node "$@"';
  const cwd = join(folder, args[0] === "init" ? "fresh" : "repo");
  const options = { cwd, env: envIn(folder), extendEnv: false, reject: false, all: true };
  const { exitCode, stderr, all } = await execa(
    "bash",
    ["-c", script, "bash", "--import", PEAK, CLI, ...args],
    options,
  );
  if (!DONE.includes(exitCode))
    throw new Error(`evolve ${args.join(" ")} exited with ${exitCode}:\n${all.slice(-3000)}`);
  const [, kilobytes, user, system] = /peak (\d+)\ncpu (\S+) (\S+)$/.exec(stderr).map(Number);
  return { seconds: (user + system).toFixed(2), mb: (kilobytes / 1024).toFixed(0) };
}

async function measure(folder, size) {
  await makeProject(folder, size, { env: envIn(folder), evolve: (...args) => timed(folder, args) });
  const last = String(size.generations).padStart(4, "0");
  const cells = [];
  for (const command of COMMANDS) {
    const args = command.split(" ").map((word) => (word === "LAST" ? last : word.replaceAll("_", " ")));
    const { seconds, mb } = await timed(folder, args);
    console.error(`${command}: ${seconds} s`);
    cells.push(`${seconds} s, ${mb} MB`);
    // A promotion that holds a dropped edit could not be applied.
    if (args[0] === "drop") rmSync(join(folder, "repo/generations", last, "dropped"));
  }
  return cells;
}

async function driverPeak(folder, bytes) {
  const agent = shell(`${OBEDIENT}; yes 'a line of output' | head -c ${bytes}`);
  writeFiles(join(folder, "repo"), projectFiles({ config: { agent, budget: { trials: 2 } } }));
  return (await timed(folder, ["--overlay", "overlays/good"])).mb;
}

const inFolder = (work) => withDir(({ path }) => work(path), { unsafeCleanup: true });
const asked = process.argv.slice(2);
const names = asked.length > 0 ? asked : Object.keys(SIZES);

const columns = [];
for (const name of names) {
  const counts = Object.entries(SIZES[name]).map(([what, count]) => `${count.toLocaleString("en")} ${what}`);
  console.log(`The ${name} project has ${counts.join(", ")}.\n`);
  columns.push(await inFolder((folder) => measure(folder, SIZES[name])));
}
const rows = COMMANDS.map((command, at) => [
  `\`${command.replaceAll("_", " ")}\``,
  ...columns.map((cells) => cells[at]),
]);
console.log(markdownTable(["Processor time and peak memory, of one run", ...names], rows));

if (asked.length === 0) {
  const peaks = [];
  for (const [name, bytes] of Object.entries({ "1 kB": 1e3, "100 MB": 1e8, "1 GB": 1e9 }))
    peaks.push([name, `${await inFolder((folder) => driverPeak(folder, bytes))} MB`]);
  console.log(`\n${markdownTable(["Each of two agents prints", "The driver's peak memory"], peaks)}`);
}
