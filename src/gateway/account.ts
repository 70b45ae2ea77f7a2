import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import { messageOf } from "../domain/errors.ts";
import type { Fault } from "../domain/trial.ts";
import { Clock } from "./clock.ts";
import { watchExposure } from "./exposure.ts";
import { Meter } from "./meter.ts";
import type { Ending, SessionReport, SessionTerms } from "./session.ts";

/** A request that the provider failed, and that the agent has yet to get an answer to. */
interface Debt {
  fault: Fault;
  /** What the clock read when it was sent. */
  sentAt?: number;
}

const OUT_OF_TIME: Ending = { kind: "cap", cap: "seconds" };

/** The state of one session: what it has used, what it is owed, and how it ended. */
export class Account {
  readonly meter: Meter;
  readonly clock: Clock;
  underWay = 0;
  /** Attempts that the provider has yet to finish. */
  attempts = 0;
  /** See `SessionReport`. */
  refused = false;
  /** When the provider began to fail this session, if it has not answered since. */
  failingSince?: number;
  ending?: Ending;
  #hasAsked = false;
  readonly #exposure: ReturnType<typeof watchExposure>;
  readonly #pending = new Set<Promise<void>>();
  readonly #end = new AbortController();
  /** By the request's mark, which a retry carries too. */
  readonly #debts = new Map<string, Debt>();

  constructor(readonly terms: SessionTerms) {
    this.meter = new Meter(terms.caps);
    // The provider may have stalled, so with an attempt under way the cap waits until it is heard from.
    this.clock = new Clock(this.mostSeconds, () => this.attempts > 0 || this.end(OUT_OF_TIME));
    this.#exposure = watchExposure(terms.targets);
    setMaxListeners(0, this.#end.signal);
  }

  get ended(): AbortSignal {
    return this.#end.signal;
  }

  get mostSeconds(): number {
    return this.terms.caps.seconds ?? Infinity;
  }

  endIfOutOfTime(): void {
    if (this.clock.seconds >= this.mostSeconds) this.end(OUT_OF_TIME);
  }

  /** The first ending stands. */
  end(ending: Ending): void {
    if (this.ending) return;
    this.ending = ending;
    this.clock.stop();
    this.#end.abort(ending);
  }

  owe(mark: string, debt: Debt): void {
    this.#debts.set(mark, debt);
  }

  /** The agent asks again: the failed attempt, and its own pause after it, were not its time. */
  retried(strings: readonly string[]): void {
    for (const [mark, debt] of this.#debts) {
      if (debt.sentAt === undefined || !carries(strings, mark)) continue;
      this.clock.rewind(debt.sentAt);
      debt.sentAt = undefined;
    }
  }

  answered(strings: readonly string[]): void {
    this.failingSince = undefined;
    for (const mark of this.#debts.keys()) if (carries(strings, mark)) this.#debts.delete(mark);
  }

  /** These reached the model, or would have but for the budget. They are read once the agent has its answer. */
  sent(strings: string[]): void {
    this.#hasAsked = true;
    this.awaits(setImmediate().then(() => this.#exposure.read(strings)));
  }

  /** Work that the report must wait for. If it fails, so has the harness. */
  awaits(work: Promise<void>): void {
    const tracked = work.catch((error) => this.end({ kind: "fault", cause: "harness", message: messageOf(error) }));
    this.#pending.add(tracked);
    void tracked.then(() => this.#pending.delete(tracked));
  }

  async report(): Promise<SessionReport> {
    while (this.#pending.size > 0) await Promise.all(this.#pending);
    const [debt] = this.#debts.values();
    // An agent that was left waiting for an answer did not run out of time by its own doing.
    const excused = !this.ending || this.ending === OUT_OF_TIME;
    const ending: Ending | undefined = debt && excused ? { kind: "fault", ...debt.fault } : this.ending;
    const { usage } = this.meter;
    const exposure = this.#hasAsked ? this.#exposure.seen() : undefined;
    return {
      usage,
      seconds: this.clock.seconds,
      ...(ending && { ending }),
      ...(this.refused && { refused: true }),
      exposure,
    };
  }
}

const carries = (strings: readonly string[], mark: string): boolean =>
  !mark || strings.some((string) => string.includes(mark));
