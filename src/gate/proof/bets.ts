import type { GateTrial } from "../../domain/verdict.ts";

const MOST_STAKE = 0.9;
/** How many outcomes the expected edge counts for. Chasing the running mean costs more trials than it saves. */
const EDGE_WEIGHT = 200;
/** The mean of x² - x for a good candidate on a usual corpus: for pass or fail, twice the share of pairs it loses. */
const USUAL_DRAG = 0.09;
const DRAG_WEIGHT = 60;
/** Rounding must not leave a win that was sized to reach the goal just short of it. */
const ROUNDING = 1e-12;

/**
 * A test by betting. Wealth starts at 1, and each outcome, which is at least -1, adds itself times the amount staked.
 * If no outcome's mean is above 0, given those before it, wealth is a nonnegative supermartingale, and by Ville's
 * inequality the bet is won with a chance of at most `rate`. The constants above change only how soon a good bet wins.
 */
export class Bet {
  wealth = 1;
  readonly #goal: number;
  readonly #edge: number;
  #count = 0;
  #sum = 0;
  #drag = 0;
  #wins = 0;
  #winnings = 0;

  /** `edge` is the mean outcome that the stakes are sized for. */
  constructor(rate: number, edge: number) {
    this.#goal = 1 / rate;
    this.#edge = edge;
  }

  get won(): boolean {
    return this.wealth >= this.#goal * (1 - ROUNDING);
  }

  /** How far the goal is, in log wealth. */
  get distance(): number {
    return this.won ? 0 : Math.max(0, Math.log(this.#goal / this.wealth));
  }

  /** From 0 at the start, or below it, to 1 at the goal. */
  get progress(): number {
    return Math.max(0, 1 - this.distance / Math.log(this.#goal));
  }

  add(outcome: number): void {
    if (this.won) return;
    this.wealth += this.amount() * outcome;
    this.#count++;
    this.#sum += outcome;
    this.#drag += outcome ** 2 - outcome;
    if (outcome <= 0) return;
    this.#wins++;
    this.#winnings += outcome;
  }

  /** Kelly's stake, cut so that a usual win does not overshoot the goal, which would waste part of the rate. */
  protected amount(): number {
    const mean = Math.max(this.#edge / 2, (EDGE_WEIGHT * this.#edge + this.#sum) / (EDGE_WEIGHT + this.#count));
    const drag = Math.max(0, (DRAG_WEIGHT * USUAL_DRAG + this.#drag) / (DRAG_WEIGHT + this.#count));
    const usualWin = this.#wins > 0 ? this.#winnings / this.#wins : 1;
    return Math.min(Math.min(MOST_STAKE, mean / (mean + drag)) * this.wealth, (this.#goal - this.wealth) / usualWin);
  }
}

/** The saving that the gate sets out to find. */
export const TARGET_SAVING = 0.25;

/** A pair's extra cost counts in full up to this many times the incumbent's mean cost. */
const COST_SCALE = 10;
/** These pairs only set the scale and ceiling: one cheap task says little about what an expensive one can lose. */
const WARM_UP = { pairs: 10, inVersion3: 4 };
/** The ceiling is this many times the incumbent's mean cost in the warm-up, or its highest cost there if that is more. */
const CEILING = 5;
/** A loss is charged this many times its square on top: a large one warns of others that lie past the scale. */
const SURCHARGE = 2;

/**
 * A bet that the candidate's mean cost is lower, with each trial counted up to a ceiling: no test can bound the mean of
 * an unbounded cost. No outcome is above the pair's saving under the ceiling, over the scale, which is at least -1.
 * A loss counts past the ceiling too, and one of half the scale takes all the wealth, for good.
 */
export class SavingBet extends Bet {
  /** It is fixed before the first stake. */
  ceiling: number | undefined;
  readonly #hasCeiling: boolean;
  readonly #leastPairs: number;
  #pairs = 0;
  #incumbent = 0;
  #highest = 0;
  #largestGap = 0;

  /** It is not won in fewer than `leastPairs`, and stakes until then. */
  constructor(rate: number, hasCeiling = true, leastPairs = 0) {
    super(rate, TARGET_SAVING / COST_SCALE);
    this.#leastPairs = leastPairs;
    this.#hasCeiling = hasCeiling;
  }

  override get won(): boolean {
    return this.#pairs >= this.#leastPairs && super.won;
  }

  /** An arm that `faulted` in an earlier attempt has an unknown cost, which counts as the worst for the candidate. */
  addCosts(candidate: number, incumbent: number, faulted: readonly GateTrial["arm"][] = []): void {
    const scale = Math.max((COST_SCALE * this.#incumbent) / this.#pairs, 1.5 * this.#largestGap, this.ceiling ?? 0);
    if (this.#pairs >= (this.#hasCeiling ? WARM_UP.pairs : WARM_UP.inVersion3) && scale > 0) {
      const { ceiling = Infinity } = this;
      const spent = faulted.includes("candidate") ? ceiling : Math.min(candidate, ceiling);
      const spared = faulted.includes("incumbent") ? 0 : Math.min(incumbent, ceiling);
      const saved = (incumbent - candidate) / scale;
      this.add(Math.max(-1, Math.min((spared - spent) / scale, saved - SURCHARGE * Math.min(0, saved) ** 2)));
    }
    this.#pairs++;
    this.#incumbent += incumbent;
    this.#highest = Math.max(this.#highest, incumbent);
    this.#largestGap = Math.max(this.#largestGap, Math.abs(incumbent - candidate));
    if (!this.#hasCeiling || this.#pairs !== WARM_UP.pairs) return;
    // It is rounded here, so that the verdict states the very figure that was used.
    this.ceiling = Number(Math.max((CEILING * this.#incumbent) / this.#pairs, this.#highest).toPrecision(2));
  }

  /** About how many more pairs would win it, if the candidate saves this share of the cost. */
  pairsToWin(saving: number): number {
    return Math.max(this.#leastPairs - this.#pairs, (COST_SCALE * this.distance) / saving);
  }

  /** The scale already keeps usual outcomes small, so Kelly's stake would be more than everything. */
  protected override amount(): number {
    return this.wealth;
  }
}

/** The mean square of a pair's difference on a usual corpus with no change, and how many pairs that counts for. */
const USUAL_NOISE = 0.2;
const NOISE_WEIGHT = 10;

/**
 * An e-process: evidence that the gain is below `bar`, staked to grow fastest when it is `bar - gap`.
 * If the gain is at least `bar`, the evidence ever reaches 1/x with a chance of at most x.
 */
export class GainBelow {
  evidence = 1;
  readonly #bar: number;
  readonly #gap: number;
  #count = 0;
  #squares = 0;

  constructor(bar: number, gap: number) {
    this.#bar = bar;
    this.#gap = gap;
  }

  add(difference: number): void {
    const noise = (NOISE_WEIGHT * USUAL_NOISE + this.#squares) / (NOISE_WEIGHT + this.#count);
    const stake = Math.min(this.#gap / (noise + this.#gap ** 2), 0.9 / (1 - this.#bar));
    this.evidence *= 1 + stake * (this.#bar - difference);
    this.#count++;
    this.#squares += (difference - this.#bar + this.#gap) ** 2;
  }
}
