import { type Belief, likelihood, RATES } from "./rates.ts";
import { MOVES, type Move, type Stories } from "./stories.ts";

/** One task, on one kind of corpus. */
interface View {
  kinds: Stories;
  /** For each move and each of the incumbent's possible rates, the chance of that rate and of the results so far. */
  chances: Record<Move, number[]>;
}

/** Further results on one task would add little, and would take its chances below what a number can hold. */
const MOST_RESULTS = 60;

/** What each of the baseline's stories makes of one task. It never changes, so that tests can share it. */
export class Reading {
  /** For each story, how well it explains the task's results. */
  readonly fits: number[] = [];
  /** For each story, the chance that the candidate passes the task next time. */
  readonly passes: number[] = [];
  readonly #views: View[];
  readonly #results: number;

  static first(corpora: { kinds: Stories; belief: Belief }[]): Reading {
    const views = corpora.map(({ kinds, belief }) => ({ kinds, chances: byMove(() => belief) }));
    return new Reading(views, 0);
  }

  private constructor(views: View[], results: number) {
    this.#views = views;
    this.#results = results;
    for (const { kinds, chances } of views) {
      const fits = MOVES.map((move) => total(chances[move]));
      const passes = MOVES.map((move) => total(chances[move], kinds.moves[move]));
      for (const { shares } of kinds.stories) {
        const fit = total(shares, fits);
        this.fits.push(fit);
        this.passes.push(total(shares, passes) / fit);
      }
    }
  }

  get isFull(): boolean {
    return this.#results >= MOST_RESULTS;
  }

  /** The reading after the scores of a pair, or of a scouting trial. */
  after(candidate: number, incumbent?: number): Reading {
    if (this.isFull) return this;
    const before = RATES.map((rate) => (incumbent === undefined ? 1 : likelihood(rate, incumbent)));
    const views = this.#views.map(({ kinds, chances }) => ({
      kinds,
      chances: byMove((move) => {
        const moved = kinds.moves[move];
        return chances[move].map((chance, at) => chance * (before[at] ?? 0) * likelihood(moved[at] ?? 0, candidate));
      }),
    }));
    return new Reading(views, this.#results + 1);
  }
}

function byMove(of: (move: Move) => number[]): Record<Move, number[]> {
  return { keep: of("keep"), lift: of("lift"), fix: of("fix"), break: of("break") };
}

/** The sum of the weights, each times its value. A plain loop, since a quote spends most of its time here. */
export function total(weights: readonly number[], values?: readonly number[]): number {
  let sum = 0;
  for (let at = 0; at < weights.length; at++) sum += (weights[at] ?? 0) * (values?.[at] ?? 1);
  return sum;
}
