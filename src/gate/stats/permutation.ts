import { sum } from "simple-statistics";
import type { Random } from "../../domain/random.ts";

/** The exact distribution is given up once it has taken this many steps. */
const MOST_STEPS = 40_000;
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

/** Equal sums are merged, so passes and failures stay cheap long after listing every swap would not be. */
function exactShare(sizes: number[], observed: number): number | undefined {
  let chances = new Map([[0, 1]]);
  let steps = 0;
  for (const size of sizes) {
    steps += chances.size;
    if (steps > MOST_STEPS) return undefined;
    const next = new Map<number, number>();
    for (const [total, chance] of chances) {
      for (const moved of [total + size, total - size]) next.set(moved, (next.get(moved) ?? 0) + chance / 2);
    }
    chances = next;
  }
  return Math.min(1, sum([...chances].map(([total, chance]) => (Math.abs(total) >= observed ? chance : 0))));
}

/** Besag and Clifford's sequential p-value, which is valid although it stops early. */
function drawnShare(sizes: number[], observed: number, random: Random): number {
  let hits = 0;
  for (let draws = 1; draws <= MOST_DRAWS; draws++) {
    let total = 0;
    for (const size of sizes) total += random() < 0.5 ? size : -size;
    if (Math.abs(total) >= observed && ++hits === ENOUGH_HITS) return hits / draws;
  }
  return (hits + 1) / (MOST_DRAWS + 1);
}
