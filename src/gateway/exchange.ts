import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { SpendLimiter } from "../domain/budget.ts";
import type { Model } from "../domain/model.ts";
import type { Host } from "../domain/project.ts";
import type { Fault } from "../domain/trial.ts";
import type { Account, Turn } from "./account.ts";
import { ProviderAttempt } from "./attempt.ts";
import { billOf, worstCost } from "./bill.ts";
import { Denial, type ModelCall } from "./call.ts";
import type { Endpoint } from "./endpoint.ts";
import { faultOf, type ProviderFailure, type RetryLimits, waitAfter } from "./failures.ts";
import type { Keys } from "./keys.ts";
import type { Lane } from "./lane.ts";
import type { Network } from "./network.ts";
import type { Tariff } from "./prices.ts";

/** What all sessions share of one model. */
export interface Upstream {
  endpoint: Endpoint;
  tariff?: Tariff;
  lane: Lane;
}

export interface Throttle {
  model: string;
  reason: string;
  seconds: number;
  /** The requests that may now be under way at once. */
  concurrency: number;
}

/** What all sessions share. */
export interface GatewayServices {
  host: Host;
  network: Network;
  keys: Keys;
  limiter: SpendLimiter;
  patience: RetryLimits;
  upstreamOf(model: Model): Promise<Upstream>;
  /** Called before each wait for a provider. */
  onThrottle?(throttle: Throttle): void;
}

interface FailedTry {
  /** The request's earlier failures. */
  failures: number;
  /** What the trial's clock read when it was sent. */
  sentAt: number;
  /** The agent has been sent part of the reply. */
  streaming: boolean;
}

/** An agent may hang up once it has what it needs, just ahead of the usage. */
const LINGER_MS = 1000;
/** An agent that hangs up after a shorter wait did so for reasons of its own. */
const NOTICEABLE_MS = 1000;
const KEPT_WAITING: Fault = { cause: "provider", message: "The agent gave up while its request waited for its turn." };

/** One call, from the agent's request to its answer, through as many attempts as that takes. */
export class Exchange {
  /** Aborts when the agent no longer waits for an answer. */
  readonly #unwanted = new AbortController();
  /** Aborts when the provider is no longer listened to. */
  readonly #dropped = new AbortController();
  #fault?: Fault;
  #hasRenewedKey = false;
  /** Lets the trial's clock run again, where a request's time in the provider's queue has stopped it. */
  #leftQueue?: () => void;

  constructor(
    private readonly call: ModelCall,
    private readonly response: ServerResponse,
    private readonly account: Account,
    private readonly upstream: Upstream,
    private readonly services: GatewayServices,
  ) {}

  /** It leaves the response unanswered if the session ends first. */
  async run(): Promise<void> {
    const { account } = this;
    const { socket } = this.response.req;
    const startedAt = performance.now();
    let linger: NodeJS.Timeout | undefined;
    const hangUp = (): void => {
      this.#unwanted.abort();
      linger = setTimeout(() => this.#dropped.abort(), LINGER_MS);
    };
    const end = (): void => {
      this.#unwanted.abort();
      this.#dropped.abort();
    };
    const turns = this.call.free ? 0 : 1;
    const keepAlive = setInterval(() => this.#keepAlive(), this.services.patience.keepAliveSeconds * 1000);
    account.underWay += turns;
    socket.once("close", hangUp);
    account.ended.addEventListener("abort", end);
    try {
      if (!this.call.free) account.retried(this.call.strings);
      for (let failures = 0; await this.#tryOnce(failures); failures++);
    } catch (error) {
      if (!this.#unwanted.signal.aborted || (error as Error).name !== "AbortError") throw error;
      if (performance.now() - startedAt > NOTICEABLE_MS) this.#leftUnanswered(this.#fault ?? KEPT_WAITING);
    } finally {
      account.underWay -= turns;
      socket.off("close", hangUp);
      account.ended.removeEventListener("abort", end);
      clearTimeout(linger);
      clearInterval(keepAlive);
      // A stream that stopped short is broken off, so that no agent takes it for whole.
      if (this.response.headersSent && !this.response.writableEnded) socket.destroySoon();
      if (account.attempts === 0) account.endIfOutOfTime();
    }
  }

  /**
   * Agents hang up on a stream that stays silent for some minutes. The price is that a later error loses its status:
   * the stream is broken off instead, and the agent gets the error when it asks again.
   */
  #keepAlive(): void {
    const { call, response } = this;
    if (!call.streams || response.writableEnded || this.#unwanted.signal.aborted) return;
    if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(call.format.keepAlive);
  }

  /** Says whether to try again. */
  async #tryOnce(failures: number): Promise<boolean> {
    const { call, account, upstream, services } = this;
    const { endpoint, lane } = upstream;
    const leave = await account.clock.stoppedDuring(lane.enter(this.#unwanted.signal));
    const sentAt = account.clock.seconds;
    let waitMs: number | undefined;
    try {
      const key = await account.clock.stoppedDuring(services.keys.of(endpoint));
      const attempt = new ProviderAttempt(call, endpoint, key, this.response, {
        stallSeconds: Math.min(services.patience.stallSeconds, call.model.tier ? Infinity : account.mostSeconds),
        onProgress: () => {
          this.#leftQueue?.();
          account.endIfOutOfTime();
        },
      });
      if (!(await this.#paidFor(attempt))) return false;
      const { failure } = attempt;
      const agents = failure && this.#isAgents(failure);
      if (failure && !agents) {
        const isRenewed = await this.#renewsKey(failure, key);
        waitMs = isRenewed ? 0 : this.#afterFailure(failure, { failures, sentAt, streaming: attempt.hasSent });
      }
      if (attempt.hasSent || attempt.finished || agents) attempt.deliver();
    } finally {
      leave();
    }
    if (waitMs === undefined) return false;
    account.clock.rewind(sentAt);
    await account.clock.stoppedDuring(sleep(waitMs, null, { signal: this.#unwanted.signal }));
    return true;
  }

  /** A key from a command may have expired, for which AWS answers 403. Says whether the command has given another. */
  async #renewsKey({ kind, status }: ProviderFailure, key: string | undefined): Promise<boolean> {
    const mayHaveExpired = kind === "key" && (status === 401 || status === 403);
    // A key that was new and is refused at once has not expired. One may expire again later, during a long outage.
    this.#hasRenewedKey = mayHaveExpired && !this.#hasRenewedKey;
    if (!this.#hasRenewedKey) return false;
    return (await this.account.clock.stoppedDuring(this.services.keys.of(this.upstream.endpoint, key))) !== key;
  }

  /** Runs the attempt under a hold on the budget, unless that is spent. */
  async #paidFor(attempt: ProviderAttempt): Promise<boolean> {
    const { call, account, upstream, services } = this;
    const most = upstream.tariff && !call.free ? worstCost(call, upstream.tariff) : 0;
    const held = services.limiter.hold(account.terms.trial, most, this.#unwanted.signal);
    const hold = await account.clock.stoppedDuring(held);
    if (!hold) {
      // Agents get by without counting tokens. It is the request after this that says what they would show a model.
      if (call.free) throw new Denial(402, "budget_spent", "The run's budget is spent.");
      account.sent(call.strings);
      account.end({ kind: "budget" });
      return false;
    }
    let turn: Turn | undefined;
    account.attempts++;
    try {
      this.#unwanted.signal.throwIfAborted();
      if (call.model.tier) void account.clock.stoppedDuring(new Promise<void>((left) => (this.#leftQueue = left)));
      await attempt.run(services.network, this.#dropped.signal);
      if (!account.ending) attempt.failIfSilent(services.patience.silenceSeconds);
      turn = this.#charge(attempt);
    } finally {
      this.#leftQueue?.();
      account.attempts--;
      account.awaits(hold.settle(turn?.usd ?? 0, turn?.guessed && attempt.failure === undefined));
    }
    return true;
  }

  /** Gives what the budget is charged. The trial is charged too, unless the attempt failed. */
  #charge(attempt: ProviderAttempt): Turn | undefined {
    const { call, account, upstream } = this;
    if (call.free) return undefined;
    if (!attempt.failure || attempt.failure.kind === "agent") account.answered(call.strings);
    account.refused = attempt.failure?.refusesText ?? false;
    if (!attempt.billable) return undefined;
    const turn = billOf(call, attempt, upstream.tariff);
    if (attempt.finished) upstream.lane.widen();
    if (!attempt.failure) {
      account.meter.add(turn);
      account.sent(call.strings);
    }
    return turn;
  }

  /** Agents get by without counting tokens, and many compatible servers cannot. */
  #isAgents({ kind, status }: ProviderFailure): boolean {
    return kind === "agent" || (this.call.free && status !== undefined && status !== 401 && kind !== "busy");
  }

  /** Deals with a failure of the provider's. Gives how long to wait, if the gateway can try again itself. */
  #afterFailure(failure: ProviderFailure, { failures, sentAt, streaming }: FailedTry): number | undefined {
    const { call, account, upstream, services } = this;
    const fault = faultOf(failure, call.model, upstream.endpoint);
    this.#fault = { ...fault, message: services.host.redact(fault.message) };
    account.failingSince ??= performance.now();
    const outage = { failures, ms: performance.now() - account.failingSince, proven: upstream.lane.proven };
    const waitMs = waitAfter(failure, outage, services.patience);
    if (waitMs === undefined) {
      account.end({ kind: "fault", ...this.#fault });
      return undefined;
    }
    if (failure.kind === "busy") upstream.lane.narrow(failure.waitMs ?? 0);
    // Once part of a stream has gone out, only the agent can ask again.
    this.#leftUnanswered(this.#fault, streaming ? sentAt : undefined);
    if (streaming) return undefined;

    const throttle = { reason: this.#fault.message, seconds: waitMs / 1000, concurrency: upstream.lane.width };
    services.host.log.debug({ trial: account.terms.trial, ...throttle }, "waiting for the provider");
    services.onThrottle?.({ model: call.model.model, ...throttle });
    return waitMs;
  }

  #leftUnanswered(fault: Fault, sentAt?: number): void {
    if (!this.call.free) this.account.unanswered(this.call.mark, { fault, sentAt });
  }
}
