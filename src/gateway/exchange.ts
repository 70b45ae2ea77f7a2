import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { Purse } from "../domain/budget.ts";
import type { Host } from "../domain/host.ts";
import type { Fault } from "../domain/trial.ts";
import { duration } from "../domain/words.ts";
import type { Account } from "./account.ts";
import { Attempt } from "./attempt.ts";
import { billOf, quoteOf } from "./bill.ts";
import type { Call } from "./call.ts";
import type { Failure } from "./failures.ts";
import type { Lane } from "./lane.ts";
import type { Network } from "./network.ts";
import type { Tariff } from "./prices.ts";
import type { Endpoint } from "./providers.ts";

/** What all sessions share of one model. */
export interface Upstream {
  endpoint: Endpoint;
  tariff?: Tariff;
  lane: Lane;
}

export interface Patience {
  /** How long a session waits for a provider that keeps failing. */
  seconds: number;
  /** The same, where the model has never answered and does not say that it is busy. */
  unprovenSeconds: number;
  /** The first pause. Each next one is twice as long. */
  backoffMs: number;
}

export interface Throttle {
  model: string;
  reason: string;
  seconds: number;
  /** The requests that may now be under way at once. */
  concurrency: number;
}

export interface Services {
  host: Host;
  network: Network;
  purse: Purse;
  patience: Patience;
  onThrottle?(throttle: Throttle): void;
}

const LONGEST_BACKOFF_MS = 30_000;
/** An agent may hang up once it has what it needs, just ahead of the usage. */
const LINGER_MS = 1000;

/** One call, from the agent's request to its answer, through as many attempts as that takes. */
export class Exchange {
  /** Aborts when the agent no longer waits for an answer. */
  readonly #unwanted = new AbortController();
  /** Aborts when the provider is no longer listened to. */
  readonly #dropped = new AbortController();

  constructor(
    private readonly call: Call,
    private readonly response: ServerResponse,
    private readonly account: Account,
    private readonly upstream: Upstream,
    private readonly services: Services,
  ) {}

  /** It leaves the response unanswered if the session ends first. */
  async run(): Promise<void> {
    const { account, response } = this;
    let linger: NodeJS.Timeout | undefined;
    const hangUp = (): void => {
      this.#unwanted.abort();
      linger = setTimeout(() => this.#dropped.abort(), LINGER_MS);
    };
    const end = (): void => {
      this.#unwanted.abort();
      this.#dropped.abort();
    };
    response.once("close", hangUp);
    account.ended.addEventListener("abort", end);
    try {
      account.retried(this.call.strings);
      for (let failures = 0; await this.#tryOnce(failures); failures++);
    } catch (error) {
      if (!this.#unwanted.signal.aborted || (error as Error).name !== "AbortError") throw error;
    } finally {
      response.off("close", hangUp);
      account.ended.removeEventListener("abort", end);
      clearTimeout(linger);
    }
  }

  /** Says whether to try again. */
  async #tryOnce(failures: number): Promise<boolean> {
    const { call, account, upstream } = this;
    const leave = await account.clock.stoppedDuring(upstream.lane.enter(this.#unwanted.signal));
    const sentAt = account.clock.seconds;
    const attempt = new Attempt(call, upstream.endpoint, this.response);
    let waitMs: number | undefined;
    try {
      if (!(await this.#paidFor(attempt))) return false;
      if (attempt.failure && !this.#isAgents(attempt.failure)) waitMs = this.#excuse(attempt.failure, failures, sentAt);
      else if (attempt.finished || attempt.failure) attempt.deliver();
      if (waitMs === undefined && this.response.headersSent && !this.response.writableEnded) attempt.deliver();
    } finally {
      leave();
    }
    if (waitMs === undefined) return false;
    account.clock.rewind(sentAt);
    await account.clock.stoppedDuring(sleep(waitMs, null, { signal: this.#unwanted.signal }));
    return true;
  }

  /** Runs the attempt under a hold on the budget, unless that is spent. */
  async #paidFor(attempt: Attempt): Promise<boolean> {
    const { call, account, upstream, services } = this;
    const { most, likely } = upstream.tariff && !call.free ? quoteOf(call, upstream.tariff) : { most: 0, likely: 0 };
    const held = services.purse.hold(account.terms.trial, most, this.#unwanted.signal, likely);
    const hold = await account.clock.stoppedDuring(held);
    if (!hold) {
      account.end({ kind: "budget" });
      return false;
    }
    let usd = 0;
    try {
      this.#unwanted.signal.throwIfAborted();
      await attempt.run(services.network, this.#dropped.signal);
      usd = this.#book(attempt);
    } finally {
      account.awaits(hold.settle(usd));
    }
    return true;
  }

  /** Gives what the budget is charged. The trial is charged too, unless the attempt failed. */
  #book(attempt: Attempt): number {
    const { call, account, upstream } = this;
    if (!attempt.failure || this.#isAgents(attempt.failure)) account.answered(call.strings);
    if (call.free || !attempt.billable) return 0;
    const turn = billOf(call, attempt, upstream.tariff);
    if (attempt.finished) upstream.lane.widen();
    if (!attempt.failure) {
      account.meter.add(turn);
      account.sent(call.strings);
    }
    return turn.usd ?? 0;
  }

  /** Agents get by without counting tokens, and many compatible servers cannot. */
  #isAgents({ kind }: Failure): boolean {
    return kind === "agent" || (this.call.free && kind !== "busy");
  }

  /** Deals with a failure of the provider's. Gives how long to wait, if the gateway can try again itself. */
  #excuse(failure: Failure, failures: number, sentAt: number): number | undefined {
    const { call, account, upstream, services } = this;
    const { patience } = services;
    const fault = this.#faultOf(failure);
    const backoff = Math.min(patience.backoffMs * 2 ** failures, LONGEST_BACKOFF_MS) * (1 - Math.random() / 4);
    const waitMs = Math.max(failure.waitMs ?? 0, failure.waitMs === undefined || failures > 0 ? backoff : 0);

    account.failingSince ??= performance.now();
    const seconds = upstream.lane.proven || failure.kind === "busy" ? patience.seconds : patience.unprovenSeconds;
    if (failure.kind === "key" || performance.now() + waitMs > account.failingSince + seconds * 1000) {
      account.end({ kind: "fault", ...fault });
      return undefined;
    }
    if (failure.kind === "busy") upstream.lane.narrow(failure.waitMs ?? 0);
    const streaming = this.response.headersSent;
    if (!call.free) account.owe(call.mark, { fault, sentAt: streaming ? sentAt : undefined });
    if (streaming) return undefined;

    const throttle = { reason: fault.message, seconds: waitMs / 1000, concurrency: upstream.lane.width };
    services.host.log.debug({ trial: account.terms.trial, ...throttle }, "waiting for the provider");
    services.onThrottle?.({ model: call.model.model, ...throttle });
    return waitMs;
  }

  #faultOf({ kind, message, waitMs }: Failure): Fault {
    const { base, keyEnv } = this.upstream.endpoint;
    const asked = waitMs ? ` It asked for a wait of ${duration(waitMs / 1000)}.` : "";
    const advice = ` Check ${keyEnv ? `${keyEnv}, its account, ` : ""}the model's id and the base URL.`;
    const said = `${base.host} answered a request for ${this.call.model.model} with ${message.replace(/\.$/, "")}.`;
    return {
      cause: kind === "key" ? "key" : "provider",
      message: this.services.host.redact(said + (kind === "key" ? advice : asked)),
    };
  }
}
