import { rm } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { digestOfJson } from "../domain/digest.ts";
import type { TrialResult } from "../domain/trial.ts";
import { readStored } from "../store/documents.ts";
import { writeJson } from "../store/durable.ts";
import { openJournal, readJournal } from "../store/journal.ts";
import { shortId } from "../store/run.ts";
import type { TrialStore } from "../store/trials.ts";
import { Batch, type BatchRecord, batchRecordSchema } from "./batch.ts";

const identitySchema = z.object({ schemaVersion: z.literal(1), id: z.string() });

/** What a driver keeps in its home, so that the next one can carry on even if Redis has forgotten everything. */
export async function openDesk(folder: string, trials: TrialStore) {
  const file = join(folder, "batches.jsonl");
  const isStored = async ({ id, armDigest }: TrialResult): Promise<boolean> => (await trials.ofArm(armDigest)).has(id);
  const records = new Map((await readJournal(file, batchRecordSchema)).map((record) => [record.id, record]));
  const inherited: Batch[] = [];
  for (const record of records.values()) {
    const stored = await Promise.all(record.blanks.map(isStored));
    const open = record.blanks.filter((_, at) => !stored[at]);
    if (open.length > 0) inherited.push(new Batch(record, open));
  }
  const home = await nameOf(folder);
  const journal = await openJournal<BatchRecord>(file);
  return {
    home,
    /** The batches that an earlier driver left open. */
    inherited,
    journal,
    /** For when every batch has ended and is stored. */
    clear: () => rm(file, { force: true }),
  };
}

/** The home's name on the queue. A copy of a home in another folder gets another. */
async function nameOf(folder: string): Promise<string> {
  const file = join(folder, "identity.json");
  const known = await readStored(file, identitySchema);
  const identity = known ?? { schemaVersion: 1, id: shortId() };
  if (!known) await writeJson(file, identity);
  return digestOfJson([identity.id, folder]).slice(0, 12);
}
