import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { type FrozenTest, frozenTestSchema, type TestLine, testLineSchema } from "../domain/generation.ts";
import { parseInput } from "../domain/parse.ts";
import { writeDurably } from "./durable.ts";
import { readFirstReleaseJob } from "./first-release.ts";
import { jsonLines, openJournal, readJournal } from "./journal.ts";

const entrySchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("facts"), at: z.string(), facts: z.record(z.string(), z.unknown()) }),
  z.object({ type: z.literal("frozen"), stage: z.string(), test: frozenTestSchema }),
  z.object({ type: z.literal("gate"), stage: z.string(), line: testLineSchema }),
  z.object({ type: z.literal("rewound"), stage: z.string(), kept: z.int() }),
]);
export type JobEntry = z.infer<typeof entrySchema>;

/** How far a run, a generation, a bench or a recheck has come. With the stored trials, it is all that resuming needs. */
export interface JobState<Facts> {
  facts: Facts;
  notedAt: string;
  /** Its paired tests, by stage. */
  tests: Map<string, { frozen: FrozenTest; lines: TestLine[] }>;
}

/** A job's one checkpoint: log.jsonl in its folder. Each call changes the state at once, and resolves once that is on disk. */
export interface JobLog<Facts> extends JobState<Facts> {
  note(facts: Partial<Facts>): Promise<void>;
  freeze(stage: string, test: FrozenTest): Promise<void>;
  /** The lines survive a kill as soon as this returns. */
  addLines(stage: string, lines: TestLine[]): void;
  /** Forgets all but the first lines of a test. */
  rewind(stage: string, kept: number): Promise<void>;
}

export const logFileOf = (folder: string): string => join(folder, "log.jsonl");

/** Starts a log, in place of any that the folder has. */
export const beginJob = <Facts extends object>(folder: string, facts: Facts): Promise<void> =>
  writeDurably(logFileOf(folder), jsonLines([versioned(noted(facts))]));

export async function readJob<Facts>(folder: string, schema: z.ZodType<Facts>): Promise<JobState<Facts> | undefined> {
  const file = logFileOf(folder);
  const entries = existsSync(file) ? await readJournal(file, entrySchema) : await readFirstReleaseJob(folder);
  if (entries.length === 0) return undefined;
  const state: JobState<unknown> = { facts: {}, notedAt: "", tests: new Map() };
  for (const entry of entries) play(state, entry);
  return { ...state, facts: parseInput(schema, state.facts, file) };
}

/** Opens the log of a job that has begun. The caller holds the home's lock. */
export async function withJobLog<Facts extends object, Result>(
  folder: string,
  schema: z.ZodType<Facts>,
  work: (log: JobLog<Facts>) => Promise<Result>,
): Promise<Result> {
  const file = logFileOf(folder);
  if (!existsSync(file)) await writeDurably(file, jsonLines((await readFirstReleaseJob(folder)).map(versioned)));
  const journal = await openJournal<JobEntry>(file);
  const played = (entry: JobEntry): JobEntry => {
    play(log, entry);
    return versioned(entry);
  };
  const log: JobLog<Facts> = {
    ...((await readJob(folder, schema)) as JobState<Facts>),
    note: (facts) => journal.append(played(noted(facts))),
    freeze: (stage, test) => journal.append(played({ type: "frozen", stage, test })),
    addLines: (stage, lines) => journal.write(...lines.map((line) => played({ type: "gate", stage, line }))),
    rewind: (stage, kept) => journal.append(played({ type: "rewound", stage, kept })),
  };
  return work(log).finally(journal.close);
}

const noted = (facts: object): JobEntry => ({ type: "facts", at: new Date().toISOString(), facts: { ...facts } });
const versioned = (entry: JobEntry) => ({ schemaVersion: 1, ...entry });

function play(state: JobState<unknown>, entry: JobEntry): void {
  if (entry.type === "facts")
    Object.assign(state, { facts: { ...Object(state.facts), ...entry.facts }, notedAt: entry.at });
  if (entry.type === "frozen") state.tests.set(entry.stage, { frozen: entry.test, lines: [] });
  if (entry.type === "gate") state.tests.get(entry.stage)?.lines.push(entry.line);
  if (entry.type === "rewound") state.tests.get(entry.stage)?.lines.splice(entry.kept);
}
