import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { sum } from "simple-statistics";
import type { Budget, Reservation, SpendLimiter } from "../domain/budget.ts";
import { dollars, duration, plural } from "../domain/words.ts";
import { writeDurably } from "./durable.ts";
import { type Journal, openJournal } from "./journal.ts";
import {
  applyChange,
  monthOf,
  noteMisdated,
  readRunTotals,
  type SpendEntry,
  type Spent,
  spentIn,
  spentOf,
  type Totals,
} from "./spend.ts";

interface LedgerOptions {
  /** The same id resumes from what it had spent. */
  run: string;
  budget: Budget;
  now?: () => Date;
}

/** So that a killed run forgets at most this much of its running time. */
const HEARTBEAT_MS = 30_000;
/** Sums of prices are not exact. */
export const DUST = 1e-9;

/** Opens a run's budget. Holds that an earlier process left unsettled are charged as interrupted work. */
export async function openLedger(
  folder: string,
  { run, budget, now = () => new Date() }: LedgerOptions,
): Promise<Ledger> {
  const runs = await readRunTotals(folder);
  const own = runs.find(({ totals }) => totals.run === run);
  const totals: Totals = own?.totals ?? {
    kind: "totals",
    schemaVersion: 1,
    run,
    startedAt: now().toISOString(),
    months: {},
    interruptedUsd: 0,
    trials: 0,
    seconds: 0,
  };
  totals.interruptedUsd += own?.heldUsd ?? 0;
  const others = runs.filter((other) => other !== own).map((other) => other.totals);
  noteMisdated(totals, others, monthOf(now()));

  const file = join(folder, `${encodeURIComponent(run)}.jsonl`);
  await fold(file, totals);
  return new Ledger(file, await openJournal(file), totals, others, budget, now);
}

const fold = (file: string, totals: Totals): Promise<void> => writeDurably(file, `${JSON.stringify(totals)}\n`);

export type { Ledger };

class Ledger implements SpendLimiter {
  readonly capped: boolean;
  /** The most that each request under way can cost. */
  readonly #holds = new Map<number, number>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #startedAt: number;
  readonly #heartbeat: NodeJS.Timeout;
  #nextId = 1;
  #trialsRefused = false;
  /** The last request to cost anything was charged its most, as the next may well be. */
  #unmetered = false;
  /** What was left when that kept a request from starting. It counts as spent. */
  #refusedUsd = 0;
  #closed?: Promise<void>;

  constructor(
    private readonly file: string,
    private readonly log: Journal<SpendEntry>,
    private readonly totals: Totals,
    private readonly others: Totals[],
    private readonly budget: Budget,
    private readonly now: () => Date,
  ) {
    this.capped = (budget.usd ?? budget.monthlyUsd) !== undefined;
    this.#startedAt = performance.now() - totals.seconds * 1000;
    // A log that failed stays failed, so the next hold reports it.
    this.#heartbeat = setInterval(() => this.#countTrials(0).catch(() => {}), HEARTBEAT_MS).unref();
  }

  /**
   * A request starts if it and all those under way fit under the cap at their most, and otherwise waits for them. Alone,
   * it may cross the cap, so that no money is left unspent for fear of a worst case, unless that case is the usual one.
   */
  async hold(trial: string, usd: number, signal: AbortSignal): Promise<Reservation | undefined> {
    const fits = () => sum([usd, ...this.#holds.values()]) <= this.usdLeft() + DUST;
    while (!this.#hardCap() && this.#holds.size > 0 && !fits()) await once(this.#events, "settled", { signal });
    if (!this.#hardCap() && this.#unmetered && !fits()) this.#refusedUsd = this.usdLeft();
    if (this.#hardCap()) return undefined;
    const id = this.#nextId++;
    const month = monthOf(this.now());
    if (usd > 0) this.log.write({ kind: "hold", id, trial, month, usd, seconds: this.#seconds() });
    this.#holds.set(id, usd);
    return {
      settle: async (cost, unmetered = false) => {
        if (!this.#holds.delete(id)) return;
        if (cost > 0) this.#unmetered = unmetered;
        // Those who wait look again only once this turn is over, and so see the cost.
        this.#events.emit("settled");
        if (usd + cost > 0) await this.#record({ kind: "settle", id, month, usd: cost, seconds: this.#seconds() });
      },
    };
  }

  /** Charges the part of a worker's running total that no run of this home has been charged yet. */
  async chargeWorker(worker: string, total: number, { interrupted = false } = {}): Promise<void> {
    const usd = total - this.chargedTo(worker);
    if (usd <= DUST) return;
    const month = monthOf(this.now());
    await this.#record({ kind: "tab", tab: worker, month, usd, interrupted, seconds: this.#seconds() });
  }

  chargedTo(worker: string): number {
    return sum([this.totals, ...this.others].map(({ tabs }) => tabs?.[worker] ?? 0));
  }

  /** Counts trials that are about to start: all of them or, if any cap forbids it, none. */
  async admitTrials(count: number): Promise<boolean> {
    this.#trialsRefused = count > this.trialsLeft();
    if (this.#trialsRefused || this.#hardCap()) return false;
    await this.#countTrials(count);
    return true;
  }

  trialsLeft(): number {
    return Math.max(0, this.budget.trials - this.totals.trials);
  }

  /** Under the tighter of the run's cap and the month's. Infinite without either. */
  usdLeft(): number {
    const { usd = Infinity, monthlyUsd = Infinity } = this.budget;
    const spent = this.spent();
    return Math.max(0, Math.min(usd - spent.usd, monthlyUsd - spent.monthUsd));
  }

  spent(): Spent & { monthUsd: number } {
    const { totals, others } = this;
    const monthUsd = spentIn(monthOf(this.now()), [totals, ...others]);
    return { ...spentOf(totals), seconds: this.#seconds(), monthUsd };
  }

  /** The cap that forbids this many more trials, in words. */
  exhausted(wanted = 1): string | undefined {
    const noTrials = this.#trialsRefused || this.trialsLeft() < wanted;
    const trials = `the run's budget of ${plural(this.budget.trials, "trial")} is used up (budget.trials)`;
    return this.#hardCap() ?? (noTrials ? trials : undefined);
  }

  /** Whether every cap has room for this many more trials, if they go as the run's have so far. */
  affords(wanted: number): boolean {
    const { usd, trials, seconds } = this.spent();
    const share = wanted / Math.max(1, trials);
    const inTime = (1 + share) * seconds <= (this.budget.hours ?? Infinity) * 3600;
    return !this.exhausted(wanted) && share * usd <= this.usdLeft() && inTime;
  }

  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    clearInterval(this.#heartbeat);
    await this.#countTrials(0).finally(() => this.log.close());
    // Unsettled holds stay in the log, for the next start to charge.
    if (this.#holds.size === 0) await fold(this.file, this.totals);
  }

  /** The cap that stops trials which have already started, too. */
  #hardCap(): string | undefined {
    const { usd = Infinity, monthlyUsd = Infinity, hours = Infinity } = this.budget;
    const spent = this.spent();
    const least = this.#refusedUsd + DUST;
    if (usd - spent.usd <= least) return `the run's budget of ${dollars(usd)} is spent (budget.usd)`;
    if (monthlyUsd - spent.monthUsd <= least) {
      return `this month's budget of ${dollars(monthlyUsd)} is spent (budget.monthlyUsd)`;
    }
    return spent.seconds >= hours * 3600 ? `the run's ${duration(hours * 3600)} are up (budget.hours)` : undefined;
  }

  /** By the monotonic clock, which no one sets. */
  #seconds(): number {
    return (performance.now() - this.#startedAt) / 1000;
  }

  #countTrials(count: number): Promise<void> {
    return this.#record({ kind: "trials", count, seconds: this.#seconds() });
  }

  async #record(change: SpendEntry): Promise<void> {
    applyChange(this.totals, change);
    await this.log.append(change);
  }
}
