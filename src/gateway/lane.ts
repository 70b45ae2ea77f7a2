import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";

/** All sessions' requests to one model. It narrows by half when the provider is busy, and widens with each answer. */
export class Lane {
  /** Whether the model has ever answered, which tells an outage from a wrong address. */
  proven = false;
  readonly #limit = pLimit(Number.POSITIVE_INFINITY);
  #widest = 0;
  #closedUntil = 0;

  get width(): number {
    return this.#limit.concurrency;
  }

  /** Waits for a place, and gives the function that frees it. */
  async enter(signal: AbortSignal): Promise<() => void> {
    const leave = await takePlace(this.#limit, signal);
    try {
      while (this.#closedUntil > performance.now())
        await sleep(this.#closedUntil - performance.now(), null, { signal });
      return leave;
    } catch (error) {
      leave();
      throw error;
    }
  }

  /** Call it while the refused request still has its place. */
  narrow(closedMs: number): void {
    this.#widest = Math.max(this.#widest, this.#limit.activeCount);
    this.#limit.concurrency = Math.ceil(Math.min(this.width, this.#limit.activeCount || 1) / 2);
    this.#closedUntil = Math.max(this.#closedUntil, performance.now() + closedMs);
  }

  widen(): void {
    this.proven = true;
    this.#limit.concurrency = this.width < this.#widest ? this.width + 1 : Number.POSITIVE_INFINITY;
  }
}

function takePlace(limit: ReturnType<typeof pLimit>, signal: AbortSignal): Promise<() => void> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    signal.addEventListener("abort", giveUp, { once: true });
    void limit(async () => {
      signal.removeEventListener("abort", giveUp);
      if (!signal.aborted) await new Promise<void>((leave) => resolve(leave));
    });
  });
}
