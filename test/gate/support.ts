import { type Gate, openGate } from "../../src/gate/gate.ts";

export const tasksOf = (count, extra = (_index) => ({})) =>
  Array.from({ length: count }, (_, index) => ({ id: `t${index}`, ...extra(index) }));

export const indexOf = (trial) => Number(trial.task.slice(1));

export const historyOf = (score, runs = 5, cost = undefined) => Array.from({ length: runs }, () => ({ score, cost }));

/** Runs a gate to its verdict with one worker. */
export function finish(gate: Gate, run) {
  for (let trial = gate.next(); trial; trial = gate.next()) gate.record(trial, run(trial));
  const verdict = gate.verdict();
  if (!verdict) throw new Error("The gate gave neither a trial nor a verdict.");
  return verdict;
}

export const judge = (setup, run) => finish(openGate({ seed: 1, ...setup }), run);

/** How a test ended, in one word. */
export const endOf = (verdict) => verdict.ground ?? verdict.stoppedBy ?? verdict.decision;

/** A candidate that passes the first `fixed` tasks, which the incumbent fails. Both pass the others. */
export const fixing = (fixed) => (trial) => ({ score: Number(trial.arm === "candidate" || indexOf(trial) >= fixed) });

export const seeds = (count) => Array.from({ length: count }, (_, seed) => seed);

export const shareOf = (values) => values.filter(Boolean).length / values.length;
