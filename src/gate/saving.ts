import { Bet } from "./bet.ts";

/** The saving that the gate sets out to find. */
const TARGET_SAVING = 0.25;

/** The mean square of the log of a pair's cost ratio in public results, and how many pairs that counts for. */
const USUAL_NOISE = 0.2;
const CONVICTION = 4;

/** A quick sign of a saving, from log costs. Rare dear trials fool it, so it only decides whether to go on. */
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
/** These pairs only set the scale: one cheap task says little about what a dear one can lose. */
const WARM_UP = 4;
/** A loss is charged this many times its square on top: a large one warns of others that lie past the reach. */
const SURCHARGE = 2;

/**
 * A bet that the candidate's mean cost is lower. It is made in the metric's own units and not in logs, so that a rare
 * dear trial weighs at least what it costs. A pair that is dearer by half the reach takes all the wealth, for good.
 */
export class SavingBet extends Bet {
  #pairs = 0;
  #incumbent = 0;
  #largestGap = 0;

  constructor(rate: number) {
    super(rate, TARGET_SAVING / REACH);
  }

  addCosts(candidate: number, incumbent: number): void {
    const reach = Math.max((REACH * this.#incumbent) / this.#pairs, 1.5 * this.#largestGap);
    const saved = (incumbent - candidate) / reach;
    if (this.#pairs >= WARM_UP && reach > 0) this.add(Math.max(-1, saved - SURCHARGE * Math.min(0, saved) ** 2));
    this.#pairs++;
    this.#incumbent += incumbent;
    this.#largestGap = Math.max(this.#largestGap, Math.abs(incumbent - candidate));
  }

  /** The reach already keeps usual outcomes small, so Kelly's stake would be more than everything. */
  protected override amount(): number {
    return this.wealth;
  }
}
