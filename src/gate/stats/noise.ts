import { mean, probit, rootMeanSquare, standardDeviation } from "simple-statistics";

const POWER = 0.8;

/**
 * How far apart the means of two copies of one arm land, from their paired differences: the distance that was seen
 * or, since that may be small by luck, the typical one.
 */
export const noiseFloor = (twins: number[]): number =>
  Math.max(Math.abs(mean(twins)), rootMeanSquare(twins) / Math.sqrt(twins.length));

/**
 * The pairs that show an effect of this size four times in five, at `level` and beyond the noise floor. The floor
 * shrinks with more pairs, as the interval does.
 */
export function pairsNeeded(differences: number[], effect: number, level: number, floor = 0): number {
  const spread = (probit(1 - level / 2) + probit(POWER)) * standardDeviation(differences);
  return Math.ceil(((spread + floor * Math.sqrt(differences.length)) / effect) ** 2);
}

/** A permutation test cannot reach `level` on fewer pairs, even if all that differ agree. */
export function pairsForAnyProof(differences: number[], level: number): number {
  const untied = differences.filter((difference) => difference !== 0).length / differences.length;
  return Math.ceil(Math.ceil(Math.log2(2 / level)) / untied);
}

/**
 * The largest share of work on which an arm could lose and yet, with a chance of `alpha`, not show it in this many
 * pairs. A bootstrap knows only what it saw, so on a few tied pairs its interval has no width at all.
 */
export const unseenLoss = (pairs: number, alpha: number): number => 1 - alpha ** (1 / pairs);

export const pairsToSeeLoss = (loss: number, alpha: number): number =>
  loss >= 1 ? 1 : Math.ceil(Math.log(alpha) / Math.log(1 - loss));
