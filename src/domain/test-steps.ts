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
  /** Those that were finished whole and counted, in the test's order. */
  pairs: Record<GateTrial["arm"], Finished>[];
  /** How many more were started ahead of the verdict, and were finished but never counted. */
  uncounted: number;
}

/** What a test's log holds, once the voided trials and their other halves are taken out. */
export function stepsIn(lines: Pick<TestLine, "event" | "result">[]): TestSteps {
  const issued = new Map<number, GateTrial>();
  const scouts: Finished[] = [];
  const halves = new Map<number, Partial<TestSteps["pairs"][number]>>();
  const counted = new Set<number>();
  for (const { event, result } of lines) {
    if (event.type === "issued") issued.set(event.trial.id, event.trial);
    else for (const step of event.counted ?? []) if ("pair" in step) counted.add(step.pair);
    const trial = event.type === "issued" ? undefined : issued.get(event.id);
    if (!trial) continue;
    const finished = event.type === "finished" && { task: trial.task, score: event.result.score, result };
    if (trial.pair === undefined) scouts.push(...(finished ? [finished] : []));
    else if (finished) halves.set(trial.pair, { ...halves.get(trial.pair), [trial.arm]: finished });
    else halves.delete(trial.pair);
  }
  // Gate version 3 did not store what it counted.
  const isKnown = lines.every(({ event }) => event.type === "issued" || event.counted);
  const whole = [...halves]
    .sort(([a], [b]) => a - b)
    .flatMap(([number, { incumbent, candidate }]) =>
      incumbent && candidate ? [{ number, incumbent, candidate }] : [],
    );
  const pairs = whole.filter(({ number }) => !isKnown || counted.has(number));
  return { scouts, pairs, uncounted: whole.length - pairs.length };
}
