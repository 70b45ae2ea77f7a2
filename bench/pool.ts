import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { max, sum } from "simple-statistics";
import { withDir } from "tmp-promise";
import { stringify } from "yaml";
import { benchResultSchema } from "../src/bench/result.ts";
import { seededRandom } from "../src/domain/random.ts";

const CLI = join(import.meta.dirname, "../dist/cli.js");

interface Shape {
  workers: number;
  runs: number;
  /** How long the agent sleeps on each task. */
  seconds: number[];
}

/** When each trial of a real `evolve bench` held a worker, in the order they started, and how long all of it took. */
async function spansOf(home: string, { workers, runs, seconds }: Shape) {
  const agent = {
    kind: "command",
    model: "sleeper-1",
    command: ["sh", "-c", 'read -r time; sleep "$time"; echo done'],
  };
  const config = { targets: ["AGENTS.md"], corpus: "tasks.jsonl", agent, workers, budget: { trials: 10_000 } };
  const tasks = seconds.map((time, at) => ({
    id: `task-${at}`,
    prompt: `${time.toFixed(2)}\n`,
    checks: [{ answer: "done" }],
  }));
  writeFileSync(join(home, "evolve.yaml"), stringify(config));
  writeFileSync(join(home, "AGENTS.md"), "Sleep.\n");
  writeFileSync(join(home, "tasks.jsonl"), tasks.map((task) => JSON.stringify(task)).join("\n"));
  mkdirSync(join(home, "user"));
  const env = { PATH: process.env.PATH, HOME: join(home, "user") };
  const options = { cwd: home, env, extendEnv: false };
  const { stdout, durationMs } = await execa(process.execPath, [CLI, "bench", "--runs", `${runs}`, "--json"], options);
  const { trials } = benchResultSchema.parse(JSON.parse(readFileSync(JSON.parse(stdout).record, "utf8")));
  const spans = trials.map(({ startedAt, finishedAt }) => ({
    from: Date.parse(startedAt),
    to: Date.parse(finishedAt),
  }));
  return { spans: spans.sort((a, b) => a.from - b.from), durationMs };
}

async function rowsOf(shape: Shape): Promise<string[]> {
  const { workers } = shape;
  const { spans, durationMs } = await withDir(({ path }) => spansOf(path, shape), { unsafeCleanup: true });
  const lengths = spans.map(({ from, to }) => to - from);
  const rolling = max(spans.map(({ to }) => to)) - (spans[0]?.from ?? 0);
  const batched = sum(lengths.map((_length, at) => (at % workers === 0 ? max(lengths.slice(at, at + workers)) : 0)));
  const peak = max(spans.map((span) => spans.filter(({ from, to }) => from <= span.from && span.from < to).length));
  const row = (name: string, ms: number, rest: string): string =>
    `| ${spans.length} trials, ${workers} workers | ${name} | ${(ms / 1000).toFixed(1)} s | ${((100 * sum(lengths)) / (workers * ms)).toFixed(1)}% | ${rest} |`;
  return [
    row("evolve bench", rolling, `${peak} | ${(durationMs / 1000).toFixed(1)} s`),
    row("fixed batches (the same lengths, replayed)", batched, `${workers} | `),
  ];
}

// Most tasks are short, and the longest takes about thirty times as long as the shortest.
const random = seededRandom(1);
const uneven = { workers: 16, runs: 3, seconds: Array.from({ length: 40 }, () => 0.4 * 30 ** random()) };
const wide = { workers: 1000, runs: 5, seconds: Array.from({ length: 500 }, () => 45 + 30 * random()) };

console.log("| Bench | Scheduler | First start to last end | Workers busy | Most in flight | Whole command |");
console.log("|---|---|---|---|---|---|");
// The wide bench takes several minutes and a few GiB, so it is run only when asked for.
for (const row of await rowsOf(process.argv.includes("--wide") ? wide : uneven)) console.log(row);
