import { mean, sum } from "simple-statistics";
import type { GenerationOutcome, Spent, TestLine } from "../domain/generation.ts";
import { stepsIn } from "../domain/test-steps.ts";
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
  const { pairs } = stepsIn(lines);
  const meanOf = (arm: GateTrial["arm"]): number => mean(pairs.map((pair) => pair[arm].score));
  return pairs.length > 0 ? { incumbent: meanOf("incumbent"), candidate: meanOf("candidate") } : undefined;
}
