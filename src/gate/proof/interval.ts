import { mean } from "simple-statistics";
import type { Policy } from "../../domain/policy.ts";
import type { Interval } from "../../domain/verdict.ts";
import { differenceOf, type ScoredPair } from "./pair.ts";
import type { PromotionProof } from "./proof.ts";

/** Wealth is spread evenly over these stakes, so that one suits whatever the number of pairs and their noise. */
const STAKES = [0.12, 0.3, 0.55, 0.85];

/**
 * A confidence sequence for the mean of differences from -1 to 1, of which there must be one: it holds every mean
 * that a bet has not ruled out. Each end misses with a chance of at most `alpha / 2`, however the test was stopped.
 */
export function intervalOf(differences: readonly number[], alpha: number): Interval {
  const estimate = mean([...differences]);
  const mirrored = differences.map((difference) => -difference);
  // Subtracting from 0 never gives -0, which would not survive a trip through JSON.
  return { estimate, low: lowEnd(differences, estimate, alpha / 2), high: 0 - lowEnd(mirrored, -estimate, alpha / 2) };
}

function lowEnd(differences: readonly number[], estimate: number, rate: number): number {
  const counts = new Map<number, number>();
  for (const difference of differences) counts.set(difference, (counts.get(difference) ?? 0) + 1);
  // Every factor has a mean of 1 at the true gain and falls as `gain` rises, so what is ruled out lies below one point.
  const wealth = (gain: number, stake: number) => {
    let log = 0;
    for (const [difference, count] of counts) log += count * Math.log1p((stake * (difference - gain)) / (1 + gain));
    return Math.exp(log);
  };
  let [out, kept] = [-1, estimate];
  while (kept - out > 0.001) {
    const gain = (out + kept) / 2;
    if (mean(STAKES.map((stake) => wealth(gain, stake))) >= 1 / rate) out = gain;
    else kept = gain;
  }
  return out;
}

/** A bet that is won has ruled out more than the interval's own bets can, so the two never disagree. */
export function gainIn(proof: PromotionProof, policy: Policy): Interval {
  const { estimate, low, high } = intervalOf(proof.pairs.map(differenceOf), policy.alpha);
  const proven = proof.ground ? { quality: 0, cost: -policy.margin }[proof.ground] : -1;
  return { estimate, low: Math.max(low, Math.min(proven, estimate)), high };
}

/** Each task's first pair is an independent draw from the work that the tasks sample. Its later pairs are not. */
export function beyondTasks(pairs: readonly ScoredPair[], gain: Interval, alpha: number): Interval | undefined {
  const firsts = new Map(pairs.toReversed().map((pair) => [pair.task, differenceOf(pair)]));
  if (firsts.size < 2) return undefined;
  const { low, high } = intervalOf([...firsts.values()], alpha);
  return { estimate: gain.estimate, low: Math.min(low, gain.low), high: Math.max(high, gain.high) };
}
