const LONGEST_TIMER = 2 ** 31 - 1;

/** An agent's time. Waits that are not its own doing are left out. */
export class Clock {
  #waits = 0;
  #counted = 0;
  #since = performance.now();
  #timer?: NodeJS.Timeout;

  constructor(
    private readonly limit: number,
    private readonly onLimit: () => void,
  ) {
    this.#adjust(0);
  }

  get seconds(): number {
    return this.#counted + (this.#waits > 0 ? 0 : (performance.now() - this.#since) / 1000);
  }

  async stoppedDuring<Result>(wait: Promise<Result>): Promise<Result> {
    this.#adjust(+1);
    return wait.finally(() => this.#adjust(-1));
  }

  /** Gives back the time since an earlier reading. */
  rewind(seconds: number): void {
    this.#adjust(0, Math.min(seconds, this.seconds));
  }

  stop(): void {
    this.#adjust(+1);
  }

  #adjust(waits: number, seconds = this.seconds): void {
    this.#counted = seconds;
    this.#since = performance.now();
    this.#waits += waits;
    clearTimeout(this.#timer);
    if (this.#waits === 0)
      this.#timer = setTimeout(this.onLimit, Math.min((this.limit - seconds) * 1000, LONGEST_TIMER));
  }
}
