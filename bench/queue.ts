// `evolve bench` over four workers and a real Redis, with an agent that sleeps in a real sandbox.
// Arguments: the slots to keep busy (64), the trials to hold in flight (1000), and the seconds of sleep (20).
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { max, min, sum } from "simple-statistics";
import { withDir } from "tmp-promise";
import { background, startRedis, until } from "../test/support/servers.ts";

const [SLOTS = 64, IN_FLIGHT = 1000, SLEEP_SECONDS = 20] = process.argv.slice(2).map(Number);
const CLI = join(import.meta.dirname, "../dist/cli.js");
const WORKERS = 4;
const ROUNDS = 4;

/** Starts a bench of two arms, gives `watch` its driver, and gives what that returns and the trials. */
const benched = ({ slots, trials, seconds }, watch) =>
  withDir(
    async ({ path }) => {
      writeProject(path, trials / 2, seconds);
      const redis = await startRedis(path);
      const evolve = (name, ...args) =>
        background("node", [CLI, ...args, "--queue", redis.url], { cwd: path, env: { HOME: join(path, name) } });
      const each = String(Math.ceil(slots / WORKERS));
      const workers = Array.from({ length: WORKERS }, (_, at) => evolve(`worker-${at}`, "worker", "--workers", each));
      let driver: ReturnType<typeof background>;
      try {
        for (const worker of workers) await worker.says(/is ready/);
        driver = evolve("driver", "bench", "--runs", "1");
        const seen = await watch(driver);
        const results = trialsIn(path);
        if (results.length !== trials)
          throw new Error(`${results.length} of ${trials} trials ended.\n${driver.output}`);
        return { seen, results };
      } finally {
        await Promise.all([driver?.stop(), ...workers.map((worker) => worker.stop("SIGTERM"))]);
        await redis.stop();
      }
    },
    { unsafeCleanup: true },
  );

function writeProject(home, tasks, seconds) {
  const agent = { kind: "command", model: "sleeper-1", command: ["sleep", String(seconds)] };
  const config = { targets: ["AGENTS.md"], corpus: "tasks.jsonl", agent, budget: { trials: 2 * tasks } };
  const task = (_, at) => JSON.stringify({ id: `t${at}`, prompt: `Sleep, number ${at}.`, checks: [{ run: "true" }] });
  mkdirSync(join(home, "repo"));
  writeFileSync(join(home, "repo/AGENTS.md"), "# Rules\n");
  writeFileSync(join(home, "evolve.yaml"), JSON.stringify({ repo: "repo", ...config }));
  writeFileSync(join(home, "tasks.jsonl"), Array.from({ length: tasks }, task).join("\n"));
}

function trialsIn(home) {
  const folder = join(home, "evidence/trials");
  const lines = readdirSync(folder).flatMap((name) => readFileSync(join(folder, name), "utf8").trim().split("\n"));
  return lines.map((line) => JSON.parse(line));
}

function procFile(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

/** The share of all slots' time, from the first trial's start to the last one's end. */
async function busyness() {
  const load = { slots: SLOTS, trials: ROUNDS * SLOTS, seconds: SLEEP_SECONDS };
  const { results } = await benched(load, (driver) => driver.exited);
  const [starts, ends] = ["startedAt", "finishedAt"].map((key) =>
    results.map((trial) => Date.parse(trial[key]) / 1000),
  );
  const available = SLOTS * (max(ends) - min(starts));
  const scored = results.filter(({ outcome }) => outcome.kind === "scored").length;
  return { inTrials: (sum(ends) - sum(starts)) / available, asleep: (scored * SLEEP_SECONDS) / available };
}

/** The driver's peak, until all its agents are asleep at once and it has cancelled them and stored their results. */
async function peakMegabytes() {
  const seconds = `3000.${process.pid}`;
  const asleep = () => readdirSync("/proc").filter((pid) => procFile(pid, "cmdline") === `sleep\0${seconds}\0`).length;
  const { seen } = await benched({ slots: IN_FLIGHT, trials: IN_FLIGHT, seconds }, async (driver) => {
    await until(() => asleep() === IN_FLIGHT, 600, 1000);
    let peak = 0;
    driver.signal("SIGINT");
    await until(() => {
      const kilobytes = /VmHWM:\s+(\d+)/.exec(procFile(driver.pid, "status"))?.[1];
      peak = Math.max(peak, (Number(kilobytes ?? 0) * 1024) / 1e6);
      return !kilobytes;
    });
    return peak;
  });
  return seen;
}

const percent = (share) => `${(100 * share).toFixed(1)}%`;
const { inTrials, asleep } = await busyness();
console.log("| Measure | Result | Bar |\n|---|---|---|");
console.log(`| ${SLOTS} slots on ${WORKERS} workers: time in a trial | ${percent(inTrials)} | at least 90% |`);
console.log(`| The same: time in the agent's ${SLEEP_SECONDS} s of sleep alone | ${percent(asleep)} | |`);
console.log(
  `| The driver's peak memory, ${IN_FLIGHT} trials in flight | ${(await peakMegabytes()).toFixed(0)} MB | under 500 MB |`,
);
