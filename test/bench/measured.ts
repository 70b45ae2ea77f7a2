import { analyse } from "../../src/bench/analyse.ts";
import { digestsOf } from "../../src/bench/verdict.ts";
import { benchSettingsSchema } from "../../src/domain/bench.ts";
import { digestOf } from "../../src/domain/digest.ts";

const ROLES = { base: "baseline", control: "control", reference: "reference" };
const AT = "2026-01-01T00:00:00.000Z";

/** Analyses made-up trials. Each arm is a function of the task's number and the run, and `base` is the first. */
export function analysed(
  arms,
  { tasks = 10, runs = 3, settings = {}, task = (_at) => ({}), targets = {}, origin: more = {} } = {},
) {
  const facts = Array.from({ length: tasks }, (_, at) => ({
    ...{ id: `task-${at}`, digest: digestOf(`${at}`), bindings: {}, split: "holdout" },
    ...{ tags: [`kind-${at % 2}`, `size-${at % 3}`], ...task(at) },
  }));
  const trials = [];
  const blocks = facts.flatMap(({ id }, at) =>
    Array.from({ length: runs }, (_, run) => {
      const own = Object.keys(arms).map((arm) => trialOf(arm, id, run, arms[arm](at, run)));
      trials.push(...own);
      return { task: id, run: run + 1, trials: Object.fromEntries(own.map((trial) => [trial.arm, trial.id])) };
    }),
  );
  const stamps = Object.keys(arms).map((name) => ({
    ...{ name, role: ROLES[name] ?? "candidate", digest: digestOf(name) },
    agent: { kind: "command", version: "command", models: ["script-1"] },
    ...digestsOf({ targets: targets[name] ?? {}, agent: {} }),
  }));
  const origin = { id: "0001", kind: "bench", createdAt: AT, simulated: false, warnings: [], ...more };
  return analyse(origin, { arms: stamps, tasks: facts, blocks, trials, runs }, benchSettingsSchema.parse(settings));
}

function trialOf(
  arm,
  task,
  run,
  { score = 1, usd, seconds = 1, toolCalls = 0, metrics, cap, exitCode, ungraded, check, ...rest },
) {
  return {
    ...{ schemaVersion: 1, id: `${arm}-${task}-${run}`, role: "agent", task, arm, startedAt: AT, finishedAt: AT },
    outcome: {
      kind: "scored",
      score,
      cap,
      exitCode,
      ungraded,
      checks: [{ name: "check", score, feedback: "", metrics, ...check }],
    },
    ...{ usage: { usd }, seconds, skills: [], artifacts: {} },
    counts: { toolCalls, outputBytes: 0, linesChanged: 0, questions: 0 },
    ...rest,
  };
}

export const cellOf = ({ cells }, metric, name = "all", against = "base") =>
  cells.find((cell) => cell.metric === metric && cell.scope.name === name && cell.against === against);
