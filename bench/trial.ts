// The harness's own time for a trial, beside the usual ways to get a fresh workspace. Sizes may be given as arguments.
// The agent only edits three files, and the baselines run no sandbox or check.
import { mkdirSync, readFileSync } from "node:fs";
import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { execa } from "execa";
import { median } from "simple-statistics";
import { globSync } from "tinyglobby";
import { withDir } from "tmp-promise";
import { openHost } from "../src/cli/open.ts";
import { digestOf } from "../src/domain/digest.ts";
import { seededRandom } from "../src/domain/random.ts";
import { openGateway } from "../src/gateway/gateway.ts";
import { openSandbox } from "../src/sandbox/open.ts";
import { openBlobs } from "../src/store/blobs.ts";
import { openLocalPool } from "../src/trial/pool.ts";
import { commandArm, jobOf, pinned } from "../test/support/jobs.ts";

const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [2000, 50_000];
const COMMITS = 3000;
const EDIT = "echo fix >> p0/m0/f0.js; echo new > p1/m0/new.js; rm p1/m1/f1.js";
const HASH = "find . -type f -print0 | xargs -0 sha256sum > /dev/null";
const BASELINES = {
  copy: copyAndHash,
  coreutils: (repo) =>
    shell(repo, `mkdir ../work; cp -a p* ../work; cd ../work; ${HASH}; ${EDIT}; ${HASH}; rm -rf ../work`),
  clone: (repo) => clone(repo, ""),
  shallow: (repo) => clone(repo, "--depth 1"),
};

async function copyAndHash(repo) {
  const work = join(repo, "../work");
  const hash = () => globSync("**", { cwd: work, absolute: true }).map((file) => digestOf(readFileSync(file)));
  await cp(repo, work, { recursive: true, filter: (path) => !path.endsWith("/.git") });
  hash();
  await shell(work, EDIT);
  hash();
  await rm(work, { recursive: true });
}

const clone = (repo, depth) =>
  shell(
    repo,
    `git clone -q --no-local ${depth} . ../work; cd ../work; ${EDIT}; git add -A; git diff --cached; rm -rf ../work`,
  );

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
  const times = { trial: [], copy: [], coreutils: [], clone: [], shallow: [] };
  for (let round = 0; round < (size > 10_000 ? 1 : 3); round++) {
    for (let count = 0; count < 12; count++) times.trial.push(await timed(() => trial(ids[count % 2])));
    for (const [name, baseline] of Object.entries(BASELINES)) times[name].push(await timed(() => baseline(repo)));
  }
  await pool.close();
  await gateway.close();

  const [ours, ...others] = Object.values(times).map(median);
  const ms = (time) => `${Math.round(time).toLocaleString("en")} ms`;
  const beside = (time) => `${ms(time)} (${(time / ours).toFixed(1)}x)`;
  return [size.toLocaleString("en"), ms(ours), ...others.map(beside), ms(first), ms(next), ms(stalls.max / 1e6)];
}

console.log(
  "| Files | A whole trial | Copy, hash twice (Node) | The same (coreutils) | Clone, diff | The same, without history | First trial | First of the next commit | Longest stall |",
);
console.log("|---|---|---|---|---|---|---|---|---|");
for (const size of SIZES) {
  const row = await withDir(({ path }) => measure(path, size), { unsafeCleanup: true });
  console.log(`| ${row.join(" | ")} |`);
}
