import type { TestLine } from "./generation.ts";
import type { TrialResult } from "./trial.ts";
import type { GateTrial } from "./verdict.ts";

export interface Finished {
  task: string;
  score: number;
  result?: TrialResult;
}

export interface TestSteps {
  scouts: Finished[];
  /** Those that were finished whole, in the test's order. */
  pairs: Record<GateTrial["arm"], Finished>[];
}

/** What a test's log holds, once the voided trials and their other halves are taken out. */
export function stepsIn(lines: Pick<TestLine, "event" | "result">[]): TestSteps {
  const issued = new Map<number, GateTrial>();
  const scouts: Finished[] = [];
  const halves = new Map<number, Partial<TestSteps["pairs"][number]>>();
  for (const { event, result } of lines) {
    if (event.type === "issued") issued.set(event.trial.id, event.trial);
    const trial = event.type === "issued" ? undefined : issued.get(event.id);
    if (!trial) continue;
    const finished = event.type === "finished" && { task: trial.task, score: event.result.score, result };
    if (trial.pair === undefined) scouts.push(...(finished ? [finished] : []));
    else if (finished) halves.set(trial.pair, { ...halves.get(trial.pair), [trial.arm]: finished });
    else halves.delete(trial.pair);
  }
  const pairs = [...halves]
    .sort(([a], [b]) => a - b)
    .flatMap(([, { incumbent, candidate }]) => (incumbent && candidate ? [{ incumbent, candidate }] : []));
  return { scouts, pairs };
}
