import { setMaxListeners } from "node:events";
import type { Worker } from "bullmq";
import type { Digest } from "../domain/digest.ts";
import { DAY } from "../domain/time.ts";
import type { TrialResult } from "../domain/trial.ts";
import { shortId } from "../store/run.ts";
import { explained } from "../trial/run.ts";
import type { Board } from "./board.ts";
import { TabPurse } from "./purse.ts";
import type { Room } from "./room.ts";
import { pause, within } from "./waiting.ts";
import { type Notice, type Report, type Ticket, ticketsSchema } from "./wire.ts";
import { type House, openWorkshop, type Workshop } from "./workshop.ts";

const VET_AGAIN_MS = 15_000;
const DELIVER_AGAIN_MS = 5000;
const GOODBYE_MS = 5000;

/** A worker's part in one run, under one set of terms. Its seat says what it holds. */
export class Shift {
  readonly terms: Digest;
  /** Trials that it has finished. */
  trials = 0;
  readonly #id = shortId();
  readonly #takes = new Map<string, { report: Report; cancel: AbortController }>();
  readonly #limiter: TabPurse;
  readonly #retiring = new AbortController();
  readonly #leaving = new AbortController();
  readonly #opened: Promise<Workshop | undefined>;
  #notice: Notice;
  #line?: Worker;
  #refusal?: string;
  #beat = 0;
  #gone = false;

  constructor(
    private readonly house: House,
    private readonly board: Board,
    private readonly room: Room,
    readonly home: string,
    notice: Notice,
  ) {
    this.terms = notice.terms;
    this.#notice = notice;
    this.#limiter = new TabPurse((tab) => board.writeTab(home, this.#id, tab));
    setMaxListeners(0, this.#leaving.signal);
    this.#opened = this.#open();
  }

  /** Whether its run has ended, or it takes no more and has nothing left to hand in. */
  get isOver(): boolean {
    return !isOpen(this.#notice) || (this.#retiring.signal.aborted && this.#takes.size === 0);
  }

  obey(notice: Notice): void {
    this.#notice = notice;
    for (const id of notice.cancel) this.#takes.get(id)?.cancel.abort();
    for (const id of notice.drop[this.#id] ?? []) {
      this.#takes.get(id)?.cancel.abort();
      this.#takes.delete(id);
    }
    if (notice.terms !== this.terms) this.#retire();
  }

  beat(): Promise<void> {
    const takes = Object.fromEntries([...this.#takes].map(([id, { report }]) => [id, report]));
    const slots = this.#line && !this.#retiring.signal.aborted ? this.house.slots : 0;
    const seat = { name: this.house.name, beat: ++this.#beat, terms: this.terms, refusal: this.#refusal };
    return this.board.writeSeat(this.home, this.#id, { ...seat, slots, gone: this.#gone, takes }, this.#limiter.tab);
  }

  /** Trials that this cuts short get no result, so the driver gives them to another worker. */
  async close(): Promise<void> {
    this.#retire();
    this.#leaving.abort();
    await (await this.#opened)?.close();
    this.#gone = true;
    await within(GOODBYE_MS, this.beat());
  }

  #retire(): void {
    this.#retiring.abort();
    void this.#line?.close(true);
  }

  /** A cause can be mended while the run waits, so a refusal is not final. */
  async #open(): Promise<Workshop | undefined> {
    const { house, board, home } = this;
    const { signal } = this.#retiring;
    while (!signal.aborted) {
      try {
        const workshop = await openWorkshop(house, this.#notice, this.#limiter);
        this.#refusal = undefined;
        if (signal.aborted) return workshop;
        this.#line = board.serveLine(home, (id, data) => this.#take(workshop, id, ticketsSchema.parse(data)));
        house.say(`Working for ${home}.`);
        return workshop;
      } catch (error) {
        const refusal = house.host.redact(explained(error));
        if (refusal !== this.#refusal) house.say(`This worker cannot work for ${home}. ${refusal}`);
        this.#refusal = refusal;
        await pause(VET_AGAIN_MS, signal);
      }
    }
  }

  /** The line gives the next batch when this resolves. */
  async #take(workshop: Workshop, id: string, tickets: Ticket[]): Promise<void> {
    if (this.#takes.has(id) || this.#retiring.signal.aborted) return;
    const take = { report: { results: {} }, cancel: new AbortController() };
    this.#takes.set(id, take);
    void this.#work(workshop, id, tickets, take.report, take.cancel.signal);
    await this.beat();
    await this.room.free();
  }

  async #work(workshop: Workshop, id: string, tickets: Ticket[], report: Report, cancel: AbortSignal): Promise<void> {
    const { room, house } = this;
    room.enter(tickets.length);
    const jobs = await Promise.all(tickets.map((ticket) => workshop.unpack(ticket))).catch((error) => {
      report.error = house.host.redact(explained(error));
      house.say(`Could not start a trial. ${report.error}`);
    });
    if (!jobs || this.#leaving.signal.aborted) return room.leave(tickets.length);
    const running = workshop.run(jobs, cancel).map((result) => result.finally(() => room.leave(1)));
    await Promise.all(running.map(async (result) => this.#handIn(workshop, id, report, await result)));
  }

  /** A finished trial has been paid for, so it outwaits a store that is down. */
  async #handIn(workshop: Workshop, id: string, report: Report, result: TrialResult): Promise<void> {
    const { signal } = this.#leaving;
    while (!signal.aborted && this.#takes.has(id)) {
      try {
        report.results[result.id] = await workshop.deliver(result);
        this.trials++;
        return void this.beat().catch(() => {});
      } catch (error) {
        this.house.say(`Could not hand in a trial, and will try again. ${explained(error)}`);
        await pause(DELIVER_AGAIN_MS, signal);
      }
    }
  }
}

/** A driver that has been silent for a day is not coming back for its trials. */
export const isOpen = ({ closed, at }: Notice): boolean => !closed && at > Date.now() - DAY;
