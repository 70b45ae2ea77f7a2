import { setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import type { Cap, Caps } from "../domain/budget.ts";
import { messageOf } from "../domain/errors.ts";
import { type Model, type Tokens, totalTokens, type Usage } from "../domain/model.ts";
import type { Targets } from "../domain/targets.ts";
import type { Fault, TrialResult } from "../domain/trial.ts";
import { type NotAllowed, sameModel } from "./call.ts";
import { watchExposure } from "./exposure.ts";

export interface SessionTerms {
  trial: string;
  /** The only models that it may call. */
  models: Model[];
  /** Models that the agent's own settings name, each with the file that does. If one is refused, the run stops. */
  namedModels?: Record<string, string>;
  caps: Caps;
  /** Text to look for in requests. */
  targets: Targets;
  allowHosts: string[];
}

export interface SessionReport {
  usage: Usage;
  seconds: number;
  ending?: SessionEnding;
  /** The provider refused the text of the last request. */
  refused?: true;
  exposure: TrialResult["exposure"];
  cutAt?: TrialResult["cutAt"];
  gaps?: TrialResult["gaps"];
}

export type SessionEnding = { kind: "cap"; cap: Cap } | { kind: "budget" } | ({ kind: "fault" } & Fault);

/** A request that the provider failed, and that the agent has yet to get an answer to. */
interface UnansweredRequest {
  fault: Fault;
  /** What the clock read when it was sent. */
  sentAt?: number;
}

const OUT_OF_TIME: SessionEnding = { kind: "cap", cap: "seconds" };

/** The state of one session: what it has used, which requests await an answer, and how it ended. */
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
  ending?: SessionEnding;
  #hasAsked = false;
  /** The last refusal, as the fault that it is if no model ever answers. */
  #refusal?: SessionEnding;
  readonly #exposure: ReturnType<typeof watchExposure>;
  readonly #pending = new Set<Promise<void>>();
  readonly #end = new AbortController();
  /** By the request's mark, which a retry carries too. */
  readonly #unanswered = new Map<string, UnansweredRequest>();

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

  /** Only the first ending counts. */
  end(ending: SessionEnding): void {
    if (this.ending) return;
    this.ending = ending;
    this.clock.stop();
    this.#end.abort(ending);
  }

  /**
   * The setup is the cause of a refusal if it names the model, or if no model answered, so that none can have provoked
   * it. After any other, the agent goes on and is scored.
   */
  notAllowed({ message, fix, model = "" }: NotAllowed): void {
    const fault = (why: string): SessionEnding => ({
      kind: "fault",
      cause: "config",
      message: `${why} ${message} ${fix}`,
    });
    const [, file] = Object.entries(this.terms.namedModels ?? {}).find(([named]) => sameModel(model, named)) ?? [];
    if (file) this.end(fault(`The agent was refused a model that ${file} names.`));
    this.#refusal = fault("The agent was refused before any model had answered it.");
  }

  unanswered(mark: string, request: UnansweredRequest): void {
    this.#unanswered.set(mark, request);
  }

  /** The agent asks again: the failed attempt, and its own pause after it, were not its time. */
  retried(strings: readonly string[]): void {
    for (const [mark, request] of this.#unanswered) {
      if (request.sentAt === undefined || !carries(strings, mark)) continue;
      this.clock.rewind(request.sentAt);
      request.sentAt = undefined;
    }
  }

  answered(strings: readonly string[]): void {
    this.failingSince = undefined;
    for (const mark of this.#unanswered.keys()) if (carries(strings, mark)) this.#unanswered.delete(mark);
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
    const [request] = this.#unanswered.values();
    // An agent that was left waiting for an answer did not run out of time by its own doing.
    const excused = !this.ending || this.ending === OUT_OF_TIME;
    const ended = this.ending ?? (this.#hasAsked ? undefined : this.#refusal);
    const ending: SessionEnding | undefined = request && excused ? { kind: "fault", ...request.fault } : ended;
    const { usage } = this.meter;
    const exposure = this.#hasAsked ? this.#exposure.seen() : undefined;
    return {
      usage,
      seconds: this.clock.seconds,
      ...(ending && { ending }),
      ...(this.refused && { refused: true }),
      exposure,
      cutAt: this.#exposure.cutAt(),
      gaps: this.#exposure.gaps(),
    };
  }
}

const carries = (strings: readonly string[], mark: string): boolean =>
  !mark || strings.some((string) => string.includes(mark));

/** What one request adds to a trial. */
export interface Turn {
  tokens: Tokens;
  usd?: number;
  /** The provider gave no final usage. The tokens are an estimate and the dollars the worst case, and neither is recorded. */
  guessed: boolean;
}

/** A trial's own usage, against its caps. Attempts that the provider failed are no part of it. */
class Meter {
  readonly #tokens: Tokens = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, thinking: 0 };
  #usd = 0;
  #turns = 0;
  #priced = true;
  #guessed = false;

  constructor(private readonly caps: Caps) {}

  add({ tokens, usd, guessed }: Turn): void {
    for (const kind of Object.keys(this.#tokens) as (keyof Tokens)[]) this.#tokens[kind] += tokens[kind];
    this.#usd += usd ?? 0;
    this.#turns += 1;
    this.#priced &&= usd !== undefined;
    this.#guessed ||= guessed;
  }

  /** The cap that the trial has gone past. A guess can refuse the next request, but cannot show this. */
  exceeded(): Cap | undefined {
    return this.#guessed ? undefined : this.#find(0, (used, cap) => used > cap);
  }

  /** The cap that leaves no room for one more request, beside those that are under way. */
  reached(underWay: number): Cap | undefined {
    return this.#find(underWay, (used, cap) => used >= cap);
  }

  get usage(): Usage {
    if (this.#turns === 0) return {};
    if (this.#guessed) return { turns: this.#turns };
    return { ...(this.#priced && { usd: this.#usd }), tokens: { ...this.#tokens }, turns: this.#turns };
  }

  #find(underWay: number, over: (used: number, cap: number) => boolean): Cap | undefined {
    const used = { usd: this.#usd, tokens: totalTokens(this.#tokens), turns: this.#turns + underWay };
    return (["usd", "tokens", "turns"] as const).find((cap) => over(used[cap], this.caps[cap] ?? Infinity));
  }
}

const LONGEST_TIMER = 2 ** 31 - 1;

/** An agent's time. Waits that are not its own doing are left out. */
class Clock {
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
