import { mean, sum } from "simple-statistics";
import type { GenerationOutcome, Spent, TestLine } from "../domain/generation.ts";
import type { TrialResult } from "../domain/trial.ts";
import type { GateTrial } from "../domain/verdict.ts";

export function spentOn(trials: TrialResult[]): Spent {
  const known = trials.flatMap(({ usage, judgeUsd }) => [usage.usd, judgeUsd]).filter((usd) => usd !== undefined);
  return { trials: trials.length, ...(known.length > 0 && { usd: sum(known) }) };
}

export function addSpent(first: Spent, second: Spent): Spent {
  const known = first.usd !== undefined || second.usd !== undefined;
  return { trials: first.trials + second.trials, ...(known && { usd: (first.usd ?? 0) + (second.usd ?? 0) }) };
}

/** Each arm's mean score over the pairs that were finished whole. */
export function pairScores(lines: TestLine[]): GenerationOutcome["scores"] {
  const issued = new Map<number, GateTrial>();
  const pairs = new Map<number, Partial<Record<GateTrial["arm"], number>>>();
  for (const { event } of lines) {
    if (event.type === "issued") issued.set(event.trial.id, event.trial);
    const trial = event.type === "issued" ? undefined : issued.get(event.id);
    if (trial?.pair === undefined) continue;
    if (event.type === "finished") pairs.set(trial.pair, { ...pairs.get(trial.pair), [trial.arm]: event.result.score });
    else pairs.delete(trial.pair);
  }
  const whole = [...pairs.values()].filter((pair) => Object.keys(pair).length === 2);
  const meanOf = (arm: GateTrial["arm"]): number => mean(whole.map((pair) => pair[arm] ?? 0));
  return whole.length > 0 ? { incumbent: meanOf("incumbent"), candidate: meanOf("candidate") } : undefined;
}
