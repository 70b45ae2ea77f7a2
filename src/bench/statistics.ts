import { mean, probit, product, quantileSorted, rootMeanSquare, standardDeviation, sum } from "simple-statistics";
import type { Random } from "../domain/random.ts";
import type { Interval } from "../domain/verdict.ts";

const MOST_OUTCOMES = 4096;
const MOST_DRAWS = 20_000;
/** Drawing stops at this many results as extreme as the real one, since the p-value is then known well enough. */
const ENOUGH_HITS = 200;

/**
 * The two-sided p-value of a paired permutation test: how often the sum of the differences would lie as far from
 * zero if the arms of each pair were swapped at random. It is exact where that is cheap, and else drawn.
 */
export function permutationTest(differences: readonly number[], random: Random): number {
  const untied = differences.filter((difference) => difference !== 0);
  const sizes = untied.map(Math.abs);
  // Sums that are equal on paper differ in their last bits.
  const observed = Math.abs(sum(untied)) - 1e-12 * sum(sizes);
  return exactShare(sizes, observed) ?? drawnShare(sizes, observed, random);
}

/** The smallest p-value that differences of these sizes could give, whatever their signs. */
export const leastP = (differences: readonly number[]): number =>
  Math.min(1, 2 ** (1 - differences.filter((difference) => difference !== 0).length));

/** Among pairs of one size only the number of swaps matters, which keeps thousands of passes and failures exact. */
function exactShare(sizes: number[], observed: number): number | undefined {
  const counts = new Map<number, number>();
  for (const size of sizes) counts.set(size, (counts.get(size) ?? 0) + 1);
  if (product([...counts.values()].map((count) => count + 1)) > MOST_OUTCOMES) return undefined;
  const groups = [...counts].map(([size, count]) => ({ size, count, chances: chancesOfHeads(count) }));

  const shareFrom = (place: number, total: number): number => {
    const group = groups[place];
    if (!group) return Math.abs(total) >= observed ? 1 : 0;
    const { size, count, chances } = group;
    return chances.reduce(
      (share, chance, swaps) => share + chance * shareFrom(place + 1, total + size * (count - 2 * swaps)),
      0,
    );
  };
  return Math.min(1, shareFrom(0, 0));
}

/** Pascal's triangle, halved at each row: its terms neither overflow nor lose the tails. */
function chancesOfHeads(tosses: number): number[] {
  let row = [1];
  while (row.length <= tosses) row = [...row, 0].map((chance, heads) => (chance + (row[heads - 1] ?? 0)) / 2);
  return row;
}

/** Besag and Clifford's sequential p-value, which is valid although it stops early. */
function drawnShare(sizes: number[], observed: number, random: Random): number {
  let hits = 0;
  for (let draws = 1; draws <= MOST_DRAWS; draws++) {
    let total = 0;
    for (let at = 0, signs = 0; at < sizes.length; at++, signs >>= 1) {
      if (at % 16 === 0) signs = Math.floor(random() * 2 ** 16);
      total += (sizes[at] as number) * (1 - 2 * (signs & 1));
    }
    if (Math.abs(total) >= observed && ++hits === ENOUGH_HITS) return hits / draws;
  }
  return (hits + 1) / (MOST_DRAWS + 1);
}

/** The mean of `values`, with the percentile bootstrap's interval at a confidence of 1 - `alpha`. */
export function bootstrapMean(values: number[], alpha: number, random: Random, resamples: number): Interval {
  const estimate = mean(values);
  if (values.every((value) => value === values[0])) return { estimate, low: estimate, high: estimate };
  const means = new Float64Array(resamples);
  for (let resample = 0; resample < resamples; resample++) {
    let total = 0;
    for (let draw = 0; draw < values.length; draw++) total += values[Math.floor(random() * values.length)] as number;
    means[resample] = total / values.length;
  }
  const sorted = Array.from(means.sort());
  return { estimate, low: quantileSorted(sorted, alpha / 2), high: quantileSorted(sorted, 1 - alpha / 2) };
}

/** Benjamini-Hochberg: for each p-value, the lowest false discovery rate at which it would be claimed. */
export function benjaminiHochberg(pValues: readonly number[]): number[] {
  const descending = pValues.map((p, index) => ({ p, index })).sort((a, b) => b.p - a.p);
  const adjusted = [...pValues];
  let lowest = 1;
  for (const [above, { p, index }] of descending.entries()) {
    lowest = Math.min(lowest, (p * pValues.length) / (pValues.length - above));
    adjusted[index] = lowest;
  }
  return adjusted;
}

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
