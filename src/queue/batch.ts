import { z } from "zod";
import { type Outcome, type TrialResult, trialResultSchema } from "../domain/trial.ts";
import { ticketsSchema } from "./wire.ts";

/** A line of evidence/queue/batches.jsonl. The last one for an id stands. */
export const batchRecordSchema = z.object({
  schemaVersion: z.literal(1),
  id: z.string(),
  tickets: ticketsSchema,
  /** For each trial, its result if it never runs. */
  blanks: z.array(trialResultSchema),
  /** How often it has been put in the line. */
  turn: z.int(),
  /** The seat that one of its results came from. The others count only if they come from there too. */
  boundTo: z.string().optional(),
  cancelled: z.boolean(),
});
export type BatchRecord = z.infer<typeof batchRecordSchema>;

interface Awaited {
  blank: TrialResult;
  resolve(result: TrialResult): void;
  reject(error: unknown): void;
}

/** The trials of one call, until each has its one result. */
export class Batch {
  readonly results = new Map<string, Promise<TrialResult>>();
  readonly awaited = new Map<string, Awaited>();
  /** Trials whose results are on their way from the store. */
  readonly arriving = new Set<string>();
  /** The seat that was first seen with this turn. */
  owner?: string;
  /** Since when it has been neither in the line nor with a worker. */
  missingSince?: number;
  /** Workers that went silent while they held it. */
  losses = 0;

  constructor(
    readonly record: BatchRecord,
    blanks = record.blanks,
  ) {
    this.owner = record.boundTo;
    for (const blank of blanks) {
      const result = new Promise<TrialResult>((resolve, reject) =>
        this.awaited.set(blank.id, { blank, resolve, reject }),
      );
      // An earlier driver's trial may never be asked for.
      result.catch(() => {});
      this.results.set(blank.id, result);
    }
  }

  /** The id of its job in the line. */
  get take(): string {
    return `${this.record.id}-${this.record.turn}`;
  }

  settle(result: TrialResult): void {
    this.awaited.get(result.id)?.resolve(result);
    this.awaited.delete(result.id);
  }

  /** Ends the trials that have no result, or only the one named. */
  end(outcome: Outcome, only?: string): void {
    for (const { blank } of this.awaited.values()) {
      if (!only || only === blank.id) this.settle({ ...blank, outcome, finishedAt: new Date().toISOString() });
    }
  }

  fail(error: unknown): void {
    for (const { reject } of this.awaited.values()) reject(error);
    this.awaited.clear();
  }
}
