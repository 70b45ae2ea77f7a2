// The harness's own time for a trial, beside the fastest usual ways to get a clean workspace and find its changes.
// Sizes may be given as arguments. The agent only edits three files, and the baselines run no sandbox or check.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { execa } from "execa";
import { median } from "simple-statistics";
import { withDir } from "tmp-promise";
import { openHost } from "../src/cli/open.ts";
import { digestOf } from "../src/domain/digest.ts";
import { seededRandom } from "../src/domain/random.ts";
import { openGateway } from "../src/gateway/gateway.ts";
import { openSandbox } from "../src/sandbox/open.ts";
import { openBlobs } from "../src/store/blobs.ts";
import { openLocalPool } from "../src/trial/pool.ts";
import { commandArm, jobOf, pinned } from "../test/support/jobs.ts";
import { markdownTable } from "./markdown.ts";

const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [2000, 8000];
const COMMITS = 50;
const ROUNDS = 3;
const EDIT = "echo fix >> p0/m0/f0.js; echo new > p1/m0/new.js; rm p1/m1/f1.js";
const DIFF = "git add -A; git diff --cached";
/** Each leaves nothing behind. The last keeps its folder, as evolve does, but trusts the `.git` that the agent leaves. */
const BASELINES = {
  "Copy alone": `mkdir ../work; cp -a p* ../work; cd ../work; ${EDIT}; rm -rf ../work`,
  "Copy, diff": `mkdir ../work; cp -a p* ../work; cd ../work; ${EDIT}; diff -rN -x .git ../repo . || [ $? = 1 ]; rm -rf ../work`,
  "Git worktree, diff": `git worktree add -q --detach ../work; cd ../work; ${EDIT}; ${DIFF}; cd ../repo; git worktree remove -f ../work`,
  "Reused checkout, diff, reset": `${EDIT}; ${DIFF}; git reset -q --hard; git clean -qfdx`,
};

const shell = (cwd, script) => execa("sh", ["-ec", script], { cwd });

async function timed(work) {
  // Otherwise each method would wait for the disk to take what the one before it wrote.
  await execa("sync");
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const pathOf = (n) => `p${Math.floor(n / 500)}/m${Math.floor(n / 25) % 20}/f${n % 25}.js`;

/** Files of about 2 KB, 25 to a folder, under commits that each rewrite a line in five of them. Gives the last two. */
async function makeRepo(repo, size) {
  const random = seededRandom(size);
  const line = () => `export const id = "${digestOf(String(random()))}";\n`;
  const files = Array.from({ length: size }, () => Array.from({ length: 24 }, line));
  const entry = (n) => `M 644 inline ${pathOf(n)}\ndata <<END\n${files[n].join("")}END\n`;
  const edit = () => {
    const n = Math.floor(random() * size);
    files[n][Math.floor(random() * 24)] = line();
    return entry(n);
  };
  const commit = (entries) =>
    `commit refs/heads/main\ncommitter b <b@example.invalid> 0 +0000\ndata 0\n${entries.join("")}`;
  const history = [commit(files.map((_, n) => entry(n)))];
  while (history.length < COMMITS) history.push(commit(Array.from({ length: 5 }, edit)));
  mkdirSync(repo);
  const script =
    "git init -qb main; git fast-import --quiet; git repack -adfq; git reset -q --hard; git rev-parse @~ @";
  return (await execa("sh", ["-ec", script], { cwd: repo, input: history.join("") })).stdout.split("\n");
}

async function measure(folder, size) {
  const repo = join(folder, "repo");
  const ids = await makeRepo(repo, size);
  const host = await openHost({ env: { PATH: process.env.PATH, HOME: join(folder, "home") } });
  const sandbox = await openSandbox(host, { kind: "bubblewrap" });
  const gateway = await openGateway({ host, prices: {}, limiter: { hold: async () => undefined } });
  const pool = openLocalPool({ host, sandbox, gateway, blobs: openBlobs(join(folder, "blobs")), slots: 1 });
  const trial = async (id) => {
    const task = pinned({
      commit: { repo, id },
      hidden: { "check.sh": "grep -q fix p0/m0/f0.js" },
      checks: [{ run: "sh check.sh" }],
    });
    // The date makes each trial store new artifacts.
    const arm = commandArm(`${EDIT}; date +%N | tee -a p0/m0/f0.js`, { "AGENTS.md": "Be brief.\n" });
    const { outcome } = await pool.run([jobOf(task, arm)], new AbortController().signal)[0];
    if (outcome.score !== 1) throw new Error(JSON.stringify(outcome));
  };

  const stalls = monitorEventLoopDelay({ resolution: 1 });
  stalls.enable();
  const first = await timed(() => trial(ids[0]));
  const next = await timed(() => trial(ids[1]));
  stalls.disable();
  const times = Array.from({ length: 1 + Object.keys(BASELINES).length }, () => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (let count = 0; count < 4; count++) times[0].push(await timed(() => trial(ids[count % 2])));
    for (const [at, script] of Object.values(BASELINES).entries())
      times[at + 1].push(await timed(() => shell(repo, script)));
  }
  await pool.close();
  await gateway.close();
  await host.close();

  const [ours, ...others] = times.map(median);
  const ms = (time) => `${Math.round(time).toLocaleString("en")} ms`;
  const beside = (time) => `${ms(time)} (${(time / ours).toFixed(2)}x)`;
  return [size.toLocaleString("en"), ms(ours), ...others.map(beside), ms(first), ms(next), ms(stalls.max / 1e6)];
}

const rows = [];
for (const size of SIZES) rows.push(await withDir(({ path }) => measure(path, size), { unsafeCleanup: true }));
const cold = ["First trial", "First of the next commit", "Longest stall"];
console.log(markdownTable(["Files", "A whole trial", ...Object.keys(BASELINES), ...cold], rows));
console.log("\nEach ratio is the baseline's time over a whole trial's. Below 1, the baseline is faster.");
