/** The mean square of a pair's difference on a usual corpus with no change, and how many pairs that counts for. */
const USUAL_NOISE = 0.2;
const CONVICTION = 10;

/**
 * Evidence that the gain is below `bar`, staked to grow fastest when it is `bar - gap`.
 * If the gain is at least `bar`, the evidence ever reaches 1/x with a chance of at most x.
 */
export class Doubt {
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
    const noise = (CONVICTION * USUAL_NOISE + this.#squares) / (CONVICTION + this.#count);
    const stake = Math.min(this.#gap / (noise + this.#gap ** 2), 0.9 / (1 - this.#bar));
    this.evidence *= 1 + stake * (this.#bar - difference);
    this.#count++;
    this.#squares += (difference - this.#bar + this.#gap) ** 2;
  }
}
