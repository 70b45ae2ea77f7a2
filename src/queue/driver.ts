import type { Queue } from "bullmq";
import { messageOf } from "../domain/errors.ts";
import type { Ledger } from "../store/ledger.ts";
import type { Board } from "./board.ts";
import { Cashier } from "./cashier.ts";
import { Dispatcher, type DispatcherParts } from "./dispatcher.ts";
import { Roster } from "./roster.ts";
import { pause, unlessAborted, within } from "./waiting.ts";
import { type Notice, VERSION } from "./wire.ts";

export interface DriverParts extends Pick<DispatcherParts, "journal" | "store" | "blobs" | "say"> {
  board: Board;
  home: string;
  terms: Notice["terms"];
  ledger: Ledger;
  /** How long a worker may be silent. */
  leaseMs: number;
  afterRound(): void;
}

const ROUND_MS = 100;
/** A round that took longer was held up by Redis or by this machine, which says nothing about a worker. */
const LONGEST_ROUND_MS = 1000;
const GOODBYE_MS = 5000;

/** The driver's rounds: read the board, charge the ledger, look after the batches, and post what follows. */
export class Driver {
  readonly roster: Roster;
  readonly dispatcher: Dispatcher;
  /** The time for which the board has been watched. */
  now = 0;
  readonly #line: Queue;
  readonly #cashier: Cashier;
  readonly #stop = new AbortController();
  #running?: Promise<void>;

  constructor(private readonly parts: DriverParts) {
    const { board, home, terms, ledger, leaseMs, say } = parts;
    this.#line = board.line(home);
    this.roster = new Roster(terms, leaseMs, say);
    this.dispatcher = new Dispatcher({ ...parts, line: this.#line, roster: this.roster, graceMs: leaseMs / 3 });
    this.#cashier = new Cashier(ledger, leaseMs / 15);
  }

  start(): void {
    this.#running = this.#run();
  }

  /** Tells the workers to stop all that they hold. */
  async close(): Promise<void> {
    const { board, home } = this.parts;
    this.#stop.abort();
    await this.#running;
    const goodbye = async (): Promise<void> => {
      await board.post(home, this.#notice({ closed: true, cancel: [], drop: {} }));
      await this.#cashier.charge(await board.read(home));
      await this.#line.obliterate({ force: true });
    };
    await within(GOODBYE_MS, goodbye());
    for (const [id] of this.roster.seats) await this.#cashier.writeOff(id);
    await within(GOODBYE_MS, this.#line.close());
  }

  async #run(): Promise<void> {
    const { signal } = this.#stop;
    let complaint = "";
    while (!signal.aborted) {
      const started = performance.now();
      try {
        await unlessAborted(this.#round(), signal);
        await pause(ROUND_MS, signal);
        this.now += Math.min(performance.now() - started, LONGEST_ROUND_MS);
      } catch (error) {
        if (!signal.aborted && messageOf(error) !== complaint) this.parts.say(`The queue: ${messageOf(error)}`);
        complaint = messageOf(error);
        await pause(LONGEST_ROUND_MS, signal);
      }
      this.parts.afterRound();
    }
  }

  async #round(): Promise<void> {
    const { board, home } = this.parts;
    const { roster, dispatcher, now } = this;
    const waiting = new Set(await this.#line.getRanges(["wait"], 0, -1));
    const found = await board.read(home);
    this.#stop.signal.throwIfAborted();
    roster.update(found.seats, now);
    await this.#cashier.charge(found);
    const orders = await dispatcher.reconcile(waiting, now);
    for (const [id] of roster.seats) if (roster.isLost(id)) await this.#dismiss(id);
    this.#stop.signal.throwIfAborted();
    const books = this.#cashier.books(found, now);
    await Promise.all([
      board.post(home, this.#notice({ closed: false, ...orders })),
      books && board.writeBooks(home, books),
    ]);
  }

  /** Its seat stays while a result is still being fetched from it. */
  async #dismiss(id: string): Promise<void> {
    if ([...this.dispatcher.batches].some(({ owner, arriving }) => owner === id && arriving.size > 0)) return;
    await this.#cashier.writeOff(id);
    await this.parts.board.removeSeat(this.parts.home, id);
    this.roster.forget(id);
  }

  #notice(orders: Pick<Notice, "closed" | "cancel" | "drop">): Notice {
    const { store, terms } = this.parts;
    return { schemaVersion: 1, version: VERSION, store: store.address, terms, at: Date.now(), ...orders };
  }
}
