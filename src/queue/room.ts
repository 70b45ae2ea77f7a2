/** A worker's slots, which all runs share. A batch is taken while one is free; the rest of it is next in the pool. */
export class Room {
  #trials = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(private readonly slots: number) {}

  enter(trials: number): void {
    this.#trials += trials;
  }

  leave(trials: number): void {
    this.#trials -= trials;
    if (this.#trials < this.slots) for (const wake of this.#waiting.splice(0)) wake();
  }

  async free(): Promise<void> {
    if (this.#trials >= this.slots) await new Promise<void>((wake) => this.#waiting.push(wake));
  }
}
