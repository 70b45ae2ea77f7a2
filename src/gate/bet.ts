const MOST_STAKE = 0.9;
/** How many outcomes the hoped-for edge counts for. Chasing the running mean costs more trials than it saves. */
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

  /** `edge` is the mean outcome hoped for. */
  constructor(rate: number, edge: number) {
    this.#goal = 1 / rate;
    this.#edge = edge;
  }

  get won(): boolean {
    return this.wealth >= this.#goal * (1 - ROUNDING);
  }

  /** How far the goal is, in log wealth. */
  get distance(): number {
    return this.won ? 0 : Math.log(this.#goal / this.wealth);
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
