import { passedOwnChecks } from "../domain/house-rules.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isScored, type ScoredTrial } from "../domain/trial.ts";
import { plural, some } from "../domain/words.ts";
import { readAllTrials } from "./trials.ts";

export interface NeverPassed {
  id: string;
  trials: number;
  /** The tests that failed in every trial that named a failing test. */
  tests: string[];
}

/** One failure is what an agent's noise looks like. */
const LEAST_TRIALS = 2;

/** The tasks, as they now stand, whose own checks no trial of any arm has passed. */
export async function neverPassed(home: string, tasks: readonly PinnedTask[]): Promise<NeverPassed[]> {
  // Tasks with one digest are one measurement, so a pass of any of them counts for all.
  const failures = new Map(tasks.map(({ digest }): [string, ScoredTrial[]] => [digest, []]));
  for await (const trial of readAllTrials(home, (line) =>
    failures.has(/"taskDigest":"([^"]+)"/.exec(line)?.[1] ?? ""),
  )) {
    if (!isScored(trial) || trial.role !== "agent") continue;
    if (passedOwnChecks(trial.outcome)) failures.delete(trial.taskDigest);
    else failures.get(trial.taskDigest)?.push(trial);
  }
  return tasks.flatMap(({ id, digest }) => {
    const trials = failures.get(digest)?.filter(({ task }) => task === id) ?? [];
    const [first = [], ...rest] = trials.map(failingTests).filter((tests) => tests.length > 0);
    const tests = [...new Set(first)].filter((test) => rest.every((other) => other.includes(test)));
    return trials.length >= LEAST_TRIALS ? [{ id, trials: trials.length, tests }] : [];
  });
}

/** A sentence to follow the task's id. */
export const describeNeverPassed = ({ trials, tests }: NeverPassed): string =>
  `It has never passed in ${plural(trials, "trial")}.${tests.length > 0 ? ` Always failing: ${some(tests)}.` : ""}`;

const failingTests = ({ outcome }: ScoredTrial): string[] =>
  outcome.checks.flatMap(({ rule, advisory, failures = [] }) =>
    rule || advisory ? [] : failures.flatMap(({ test }) => test ?? []),
  );
