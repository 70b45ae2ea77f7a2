import type { Baseline } from "./baseline.ts";
import { likelihood, RATES } from "./rates.ts";
import { MOVES, type Move } from "./stories.ts";

interface Seen {
  trials: number;
  /** For each move and each of the incumbent's possible rates, the chance of that rate and of the results so far. */
  chances: Record<Move, number[]>;
  /** How well each story explains this task's results. */
  fits: number[];
}

/** Further trials of one task would add little, and would take its chances below what a number can hold. */
const MOST_TRIALS = 60;

/** Weighs good against useless candidates task by task, on history, scouting and pairs. It can only end a test. */
export class Outlook {
  /** How much better the target gain explains the results than no gain does: a Bayes factor. */
  hope = 1;
  readonly #baseline: Baseline;
  readonly #seen = new Map<string, Seen>();
  /** Each story's weight times how well it explains all the results, up to a common factor. */
  #weights: number[];

  constructor(baseline: Baseline) {
    this.#baseline = baseline;
    this.#weights = baseline.stories.map(({ weight }) => weight);
  }

  /** Takes the scores of a pair, or of a scouting trial. */
  add(task: string, candidate: number, incumbent?: number): void {
    const { moves, stories } = this.#baseline;
    const seen = this.#seen.get(task) ?? this.#meet(task);
    if (++seen.trials > MOST_TRIALS) return;
    const [keep = 0, lift = 0, fix = 0, spoil = 0] = MOVES.map((move) =>
      update(seen.chances[move], moves[move], candidate, incumbent),
    );
    const fits = stories.map((story) => story.keep * keep + story.lift * lift + story.fix * fix + story.break * spoil);
    const weights = this.#weights.map((weight, at) => weight * ((fits[at] ?? 0) / (seen.fits[at] ?? 1)));
    const side = (gains: boolean) =>
      weights.reduce((sum, weight, at) => sum + (stories[at]?.gains === gains ? weight : 0), 0);
    const [good, useless] = [side(true), side(false)];
    this.hope = good / useless;
    this.#weights = weights.map((weight) => weight / (good + useless));
    seen.fits = fits;
  }

  #meet(task: string): Seen {
    const belief = this.#baseline.beliefs.get(task) ?? [];
    const chances = { keep: belief.slice(), lift: belief.slice(), fix: belief.slice(), break: belief.slice() };
    const seen = { trials: 0, chances, fits: [] };
    this.#seen.set(task, seen);
    return seen;
  }
}

/** Multiplies each rate's chance by how well it explains the scores, and gives the total. */
function update(chances: number[], moved: number[], candidate: number, incumbent: number | undefined): number {
  let total = 0;
  for (let at = 0; at < RATES.length; at++) {
    const before = incumbent === undefined ? 1 : likelihood(RATES[at] ?? 0, incumbent);
    const chance = (chances[at] ?? 0) * before * likelihood(moved[at] ?? 0, candidate);
    chances[at] = chance;
    total += chance;
  }
  return total;
}
