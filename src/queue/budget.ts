import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";
import { sum } from "simple-statistics";
import type { Reservation, SpendLimiter } from "../domain/budget.ts";
import { DUST } from "../store/ledger.ts";
import type { RunStatus, WorkerStatus } from "./redis.ts";
import { unlessAborted } from "./waiting.ts";

const LOOK_AGAIN_MS = 200;
/** A request that only the driver could let start waits this long for a driver that has gone silent. */
const SILENT_DRIVER_MS = 10 * 60_000;

/**
 * A worker's view of the driver's ledger, in which only the last request to start can cross the cap. It needs Redis but
 * not the driver: what the ledger had left, less all that workers have spent or reserved since, is what remains.
 */
export class WorkerBudget implements SpendLimiter {
  readonly #reservations = new Set<{ usd: number }>();
  readonly #inTurn = pLimit(1);
  #spent = 0;
  #driver: { at?: number; heardAt: number } = { heardAt: performance.now() };

  /** `publish` writes `totals` to Redis, and reads those of all workers in the same step. */
  constructor(private readonly publish: () => Promise<RunStatus>) {}

  get totals(): Pick<WorkerStatus, "spent" | "reserved"> {
    return { spent: this.#spent, reserved: sum([...this.#reservations].map(({ usd }) => usd)) };
  }

  async hold(_trial: string, usd: number, signal: AbortSignal): Promise<Reservation | undefined> {
    const reservation = { usd };
    // The next heartbeat carries the cost, so a trial can end while Redis is away.
    const settle = async (cost: number): Promise<void> => {
      this.#reservations.delete(reservation);
      this.#spent += cost;
    };
    if (usd === 0) return { settle };
    const asked = this.#inTurn(() => this.#reserve(reservation, signal));
    const granted = await unlessAborted(asked, signal).catch((error) => settle(0).then(() => Promise.reject(error)));
    return granted ? { settle } : undefined;
  }

  /** The reservation is published before the money is counted, so two workers never both take the last of it. */
  async #reserve(reservation: { usd: number }, signal: AbortSignal): Promise<boolean> {
    for (;;) {
      signal.throwIfAborted();
      this.#reservations.add(reservation);
      const run = await this.publish().catch(() => undefined);
      if (run && unreserved(run) + reservation.usd > DUST) return true;
      this.#reservations.delete(reservation);
      await this.publish().catch(() => undefined);
      if (run && this.#isSpent(run)) return false;
      await setTimeout(LOOK_AGAIN_MS * (0.5 + Math.random()), undefined, { signal });
    }
  }

  #isSpent({ budget }: RunStatus): boolean {
    if (budget?.at !== this.#driver.at) this.#driver = { at: budget?.at, heardAt: performance.now() };
    return (budget?.left ?? Infinity) <= DUST || performance.now() - this.#driver.heardAt > SILENT_DRIVER_MS;
  }
}

function unreserved({ budget, workers }: RunStatus): number {
  if (!budget) return -Infinity;
  const owed = [...workers].map(
    ([id, { spent, reserved }]) => Math.max(0, spent - (budget.charged[id] ?? 0)) + reserved,
  );
  return (budget.left ?? Infinity) - sum(owed);
}
