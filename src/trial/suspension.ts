import { FaultError } from "../domain/trial.ts";
import { duration } from "../domain/words.ts";

const TICK_MS = 250;
/** A busy machine delays ticks too, so a short gap counts only if SIGCONT ends it, as after Ctrl-Z. */
const GAP_MS = { continued: 1000, idle: 20_000 };

/** Notices that this process was suspended. Agents then got no answers while their time ran, and checks timed out. */
export class SuspensionWatch {
  #next = new AbortController();
  #last = reading();
  #gapMs = 0;
  readonly #timer = setInterval(() => this.#tick(GAP_MS.idle), TICK_MS).unref();
  // The signal may be handled after the late tick or before it.
  readonly #onContinued = (): void => {
    this.#abortIfOver(GAP_MS.continued);
    this.#tick(GAP_MS.continued);
  };

  constructor() {
    process.on("SIGCONT", this.#onContinued);
  }

  /** Aborts with a `FaultError` after the next suspension. */
  get signal(): AbortSignal {
    return this.#next.signal;
  }

  close(): void {
    clearInterval(this.#timer);
    process.off("SIGCONT", this.#onContinued);
  }

  #tick(limitMs: number): void {
    const [before, now] = [this.#last, reading()];
    // Time spent computing is left out, since an agent's output can cause that.
    this.#gapMs = now.ms - before.ms - (now.cpuMs - before.cpuMs);
    this.#last = now;
    this.#abortIfOver(limitMs);
  }

  #abortIfOver(limitMs: number): void {
    if (this.#gapMs <= limitMs) return;
    const message = `evolve was suspended for ${duration(this.#gapMs / 1000)} during the trial.`;
    this.#next.abort(new FaultError({ cause: "harness", message }));
    this.#next = new AbortController();
    this.#gapMs = 0;
  }
}

const reading = () => ({ ms: performance.now(), cpuMs: process.cpuUsage().user / 1000 });
