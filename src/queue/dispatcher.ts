import type { Queue } from "bullmq";
import type { Digest } from "../domain/digest.ts";
import { parseInput } from "../domain/parse.ts";
import { type Outcome, type TrialResult, trialResultSchema } from "../domain/trial.ts";
import type { Blobs } from "../store/blobs.ts";
import type { Journal } from "../store/journal.ts";
import { type RemoteStore, StoreUnreachable } from "../store/remote.ts";
import { explained } from "../trial/run.ts";
import type { Batch, BatchRecord } from "./batch.ts";
import type { Roster } from "./roster.ts";
import type { Notice, Report, Seat } from "./wire.ts";

export interface DispatcherParts {
  line: Queue;
  roster: Roster;
  journal: Journal<BatchRecord>;
  store: RemoteStore;
  blobs: Blobs;
  /** How long a batch may be nowhere to be seen before it is put in the line again. */
  graceMs: number;
  say(line: string): void;
}

/** A trial that takes down this many workers may be the cause. */
const MOST_LOSSES = 4;

export const CANCELLED: Outcome = { kind: "stopped", cause: "cancelled" };
const fault = (message: string): Outcome => ({ kind: "fault", cause: "harness", message });

/** Sees to it that each open batch is in the line or with one live worker, and collects its results. */
export class Dispatcher {
  readonly batches = new Set<Batch>();

  constructor(private readonly parts: DispatcherParts) {}

  /** `waiting` is the takes in the line. Gives the orders for the workers. */
  async reconcile(waiting: Set<string>, now: number): Promise<Pick<Notice, "cancel" | "drop">> {
    const { roster, line } = this.parts;
    const seats = new Map(roster.seats);
    const holders = new Map([...seats].flatMap(([id, { takes }]) => Object.keys(takes).map((take) => [take, id])));
    const again: Batch[] = [];
    for (const batch of this.batches) {
      batch.owner ??= holders.get(batch.take);
      if (batch.awaited.size === 0) this.batches.delete(batch);
      else if (this.#needsTurn(batch, seats.get(batch.owner ?? ""), waiting, now)) again.push(batch);
    }
    await this.#putInLine(again);

    const open = new Map([...this.batches].map((batch) => [batch.take, batch]));
    await Promise.all([...waiting].filter((take) => !open.has(take)).map((take) => line.remove(take)));
    const unwanted = (id: string, { takes }: Seat) => Object.keys(takes).filter((take) => open.get(take)?.owner !== id);
    return {
      cancel: [...open].filter(([, { record }]) => record.cancelled).map(([take]) => take),
      drop: Object.fromEntries([...seats].map(([id, seat]) => [id, unwanted(id, seat)])),
    };
  }

  #needsTurn(batch: Batch, seat: Seat | undefined, waiting: Set<string>, now: number): boolean {
    const { roster, graceMs } = this.parts;
    const { record, owner = "" } = batch;
    const report = seat?.takes[batch.take];
    if (seat && report) {
      this.#collect(batch, owner, seat, report);
      if (!roster.isLost(owner) || batch.arriving.size > 0) return false;
      if (!seat.gone) batch.losses++;
    } else if (!record.cancelled && record.turn > 0) {
      if (waiting.has(batch.take)) batch.missingSince = undefined;
      else batch.missingSince ??= now;
      if (now - (batch.missingSince ?? now) < graceMs) return false;
    }
    if (record.cancelled) batch.end(CANCELLED);
    // Half of a pair is never matched with a trial on another machine.
    else if (record.boundTo) batch.end({ kind: "stopped", cause: "lost" });
    else if (batch.losses >= MOST_LOSSES) batch.end(fault(`${MOST_LOSSES} workers went silent while they ran this.`));
    return batch.awaited.size > 0;
  }

  /** The turn is on disk first, so the next driver knows the take that a worker shows it. */
  async #putInLine(batches: Batch[]): Promise<void> {
    if (batches.length === 0) return;
    for (const batch of batches) {
      batch.record.turn++;
      batch.owner = undefined;
      batch.missingSince = undefined;
    }
    await this.#save(batches);
    const jobs = batches.map(({ take, record }) => ({ name: "trials", data: record.tickets, opts: { jobId: take } }));
    await this.parts.line.addBulk(jobs);
  }

  #collect(batch: Batch, owner: string, { name }: Seat, { results, error }: Report): void {
    if (error) batch.end(fault(`Worker ${name} could not start it. ${error}`));
    for (const [id, digest] of Object.entries(results)) {
      const blank = batch.awaited.get(id)?.blank;
      if (!blank || batch.arriving.has(id)) continue;
      batch.arriving.add(id);
      void this.#fetch(digest, blank)
        .then(async (result) => {
          if (batch.record.tickets.length > 1 && !batch.record.boundTo) {
            batch.record.boundTo = owner;
            await this.#save([batch]);
          }
          const { outcome } = result;
          const named = outcome.kind === "fault" && { ...outcome, message: `On worker ${name}: ${outcome.message}` };
          batch.settle({ ...result, outcome: named || outcome });
        })
        .catch((error) => {
          if (error instanceof StoreUnreachable) this.parts.say(`${error.message} Trying again.`);
          else batch.end(fault(`The result from worker ${name} is unusable. ${explained(error)}`), id);
        })
        .finally(() => batch.arriving.delete(id));
    }
  }

  async #fetch(digest: Digest, blank: TrialResult): Promise<TrialResult> {
    const { store, blobs } = this.parts;
    const text = String(await store.get(digest));
    const result = parseInput(trialResultSchema, JSON.parse(text), `${store.address}/${digest}`);
    const other = (["id", "taskDigest", "armDigest"] as const).find((key) => result[key] !== blank[key]);
    if (other) throw new Error(`Its ${other} is not the trial's.`);
    for (const artifact of Object.values(result.artifacts)) {
      if (!(await blobs.has(artifact))) await blobs.put(await store.get(artifact));
    }
    return result;
  }

  /** A driver that cannot write its journal cannot go on. */
  async #save(batches: Batch[]): Promise<void> {
    await this.parts.journal.append(...batches.map(({ record }) => record)).catch((error) => {
      for (const batch of batches) batch.fail(error);
      throw error;
    });
  }
}
