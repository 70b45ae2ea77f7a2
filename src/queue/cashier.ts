import type { Ledger } from "../store/ledger.ts";
import type { Accounts } from "./board.ts";
import type { Books, Tab } from "./wire.ts";

/** Charges the workers' tabs to the ledger. A tab is a running total, so reading one twice charges it once. */
export class Cashier {
  readonly #tabs = new Map<string, Tab>();
  #booksMissingSince?: number;

  constructor(
    private readonly ledger: Ledger,
    private readonly graceMs: number,
  ) {}

  async charge({ tabs }: Accounts): Promise<void> {
    for (const [id, tab] of tabs) if (tab.spent >= (this.#tabs.get(id)?.spent ?? 0)) this.#tabs.set(id, tab);
    await Promise.all([...this.#tabs].map(([id, { spent }]) => this.ledger.chargeTab(id, spent)));
  }

  /** Charges the requests that a lost worker had under way, as interrupted work. */
  async writeOff(id: string): Promise<void> {
    const tab = this.#tabs.get(id);
    if (tab) await this.ledger.chargeTab(id, tab.spent + tab.held, { interrupted: true });
    this.#tabs.delete(id);
  }

  /** Where Redis has lost the books it has lost the tabs too, so nothing is offered until they have had time to return. */
  books(found: Accounts, now: number): Books | undefined {
    this.#booksMissingSince = found.books ? undefined : (this.#booksMissingSince ?? now);
    if (now - (this.#booksMissingSince ?? -Infinity) < this.graceMs) return undefined;
    const { ledger } = this;
    const charged = Object.fromEntries([...this.#tabs.keys()].map((id) => [id, ledger.chargedTo(id)]));
    return { at: Date.now(), left: ledger.capped ? ledger.usdLeft() : null, charged };
  }
}
