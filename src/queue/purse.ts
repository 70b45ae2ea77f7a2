import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";
import { sum } from "simple-statistics";
import type { Reservation, SpendLimiter } from "../domain/budget.ts";
import { DUST } from "../store/ledger.ts";
import type { Accounts } from "./board.ts";
import { unlessAborted } from "./waiting.ts";
import type { Tab } from "./wire.ts";

const LOOK_AGAIN_MS = 200;
/** A request that only the driver could let start waits this long for one that has gone silent. */
const PATIENCE_MS = 10 * 60_000;

/**
 * A worker's view of the driver's ledger, in which only the last request to start can cross the cap. It needs Redis but not the driver: what the
 * ledger had left, less all that workers have spent since and may yet spend, is what remains.
 */
export class TabPurse implements SpendLimiter {
  readonly #holds = new Set<{ usd: number }>();
  readonly #inTurn = pLimit(1);
  #spent = 0;
  #driver: { at?: number; heardAt: number } = { heardAt: performance.now() };

  constructor(private readonly write: (tab: Tab) => Promise<Accounts>) {}

  get tab(): Tab {
    return { spent: this.#spent, held: sum([...this.#holds].map(({ usd }) => usd)) };
  }

  async hold(_trial: string, usd: number, signal: AbortSignal): Promise<Reservation | undefined> {
    const hold = { usd };
    let granted = usd === 0;
    try {
      granted ||= await unlessAborted(
        this.#inTurn(() => this.#ask(hold, signal)),
        signal,
      );
    } finally {
      if (!granted) this.#holds.delete(hold);
    }
    if (!granted) return undefined;
    return {
      // The seat's next beat carries the cost, so a trial can end while Redis is away.
      settle: async (cost) => {
        this.#holds.delete(hold);
        this.#spent += cost;
      },
    };
  }

  /** The hold is written before the room is judged, so two workers never both take the last of it. */
  async #ask(hold: { usd: number }, signal: AbortSignal): Promise<boolean> {
    for (;;) {
      signal.throwIfAborted();
      this.#holds.add(hold);
      const accounts = await this.write(this.tab).catch(() => undefined);
      if (accounts && this.#room(accounts) + hold.usd > DUST) return true;
      this.#holds.delete(hold);
      await this.write(this.tab).catch(() => undefined);
      if (accounts && this.#isHopeless(accounts)) return false;
      await setTimeout(LOOK_AGAIN_MS * (0.5 + Math.random()), undefined, { signal });
    }
  }

  #room({ books, tabs }: Accounts): number {
    if (!books) return -Infinity;
    const owed = [...tabs].map(([id, { spent, held }]) => Math.max(0, spent - (books.charged[id] ?? 0)) + held);
    return (books.left ?? Infinity) - sum(owed);
  }

  #isHopeless({ books }: Accounts): boolean {
    if (books?.at !== this.#driver.at) this.#driver = { at: books?.at, heardAt: performance.now() };
    return (books?.left ?? Infinity) <= DUST || performance.now() - this.#driver.heardAt > PATIENCE_MS;
  }
}
