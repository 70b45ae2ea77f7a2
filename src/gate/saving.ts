import type { GateTrial } from "../domain/verdict.ts";
import { Bet } from "./bet.ts";

/** The saving that the gate sets out to find. */
export const TARGET_SAVING = 0.25;

/** The mean square of the log of a pair's cost ratio in public results, and how many pairs that counts for. */
const USUAL_NOISE = 0.2;
const CONVICTION = 4;

/** A quick sign of a saving, from log costs. Rare expensive trials fool it, so it only decides whether to go on. */
export class SavingHint {
  #count = 0;
  #sum = 0;
  #squares = 0;

  get count(): number {
    return this.#count;
  }

  /** How much better the target saving explains the costs than no saving does. */
  get hope(): number {
    if (this.#count === 0) return 1;
    const noise =
      (CONVICTION * USUAL_NOISE + this.#squares - this.#sum ** 2 / this.#count) / (CONVICTION + this.#count - 1);
    const target = Math.log(1 - TARGET_SAVING);
    return Math.exp(Math.min(50, (target * (this.#sum - (this.#count * target) / 2)) / noise));
  }

  add(candidate: number, incumbent: number): void {
    const logRatio = candidate === incumbent ? 0 : Math.max(-1.5, Math.min(1.5, Math.log(candidate / incumbent)));
    this.#count++;
    this.#sum += logRatio;
    this.#squares += logRatio ** 2;
  }
}

/** A pair's extra cost counts in full up to this many times the incumbent's mean cost. */
export const REACH = 10;
/** These pairs only set the scale: one cheap task says little about what an expensive one can lose. */
const WARM_UP = { pairs: 10, inVersion3: 4 };
/** The ceiling is this many times the incumbent's mean cost in the warm-up, or its highest cost there if that is more. */
const CEILING = 5;
/** A loss is charged this many times its square on top: a large one warns of others that lie past the reach. */
const SURCHARGE = 2;

/**
 * A bet that the candidate's mean cost is lower, with each trial counted up to a ceiling: no test can bound the mean of
 * an unbounded cost. No outcome is above the pair's saving under the ceiling, over the reach, which is at least -1.
 * A loss counts past the ceiling too, and one of half the reach takes all the wealth, for good.
 */
export class SavingBet extends Bet {
  /** It is fixed before the first stake. */
  ceiling: number | undefined;
  readonly #hasCeiling: boolean;
  #pairs = 0;
  #incumbent = 0;
  #highest = 0;
  #largestGap = 0;

  constructor(rate: number, hasCeiling = true) {
    super(rate, TARGET_SAVING / REACH);
    this.#hasCeiling = hasCeiling;
  }

  /** An arm that `faulted` in an earlier attempt has an unknown cost, which counts as the worst for the candidate. */
  addCosts(candidate: number, incumbent: number, faulted: readonly GateTrial["arm"][] = []): void {
    const reach = Math.max((REACH * this.#incumbent) / this.#pairs, 1.5 * this.#largestGap, this.ceiling ?? 0);
    if (this.#pairs >= (this.#hasCeiling ? WARM_UP.pairs : WARM_UP.inVersion3) && reach > 0) {
      const { ceiling = Infinity } = this;
      const spent = faulted.includes("candidate") ? ceiling : Math.min(candidate, ceiling);
      const spared = faulted.includes("incumbent") ? 0 : Math.min(incumbent, ceiling);
      const saved = (incumbent - candidate) / reach;
      this.add(Math.max(-1, Math.min((spared - spent) / reach, saved - SURCHARGE * Math.min(0, saved) ** 2)));
    }
    this.#pairs++;
    this.#incumbent += incumbent;
    this.#highest = Math.max(this.#highest, incumbent);
    this.#largestGap = Math.max(this.#largestGap, Math.abs(incumbent - candidate));
    if (!this.#hasCeiling || this.#pairs !== WARM_UP.pairs) return;
    // It is rounded here, so that the verdict states the very figure that was used.
    this.ceiling = Number(Math.max((CEILING * this.#incumbent) / this.#pairs, this.#highest).toPrecision(2));
  }

  /** The reach already keeps usual outcomes small, so Kelly's stake would be more than everything. */
  protected override amount(): number {
    return this.wealth;
  }
}
