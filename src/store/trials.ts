import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Digest } from "../domain/digest.ts";
import { ifMissing } from "../domain/errors.ts";
import type { PinnedTask } from "../domain/task.ts";
import { daysAfter } from "../domain/time.ts";
import { isScored, type ScoredTrial, type TrialResult, trialResultSchema } from "../domain/trial.ts";
import { withOrigin } from "./first-release.ts";
import { type Journal, type JournalLine, journalLines, openJournal, parseLine, readJournal } from "./journal.ts";
import { layoutOf } from "./layout.ts";

/** Every trial that a home has finished, in one journal for each arm, so that a reader opens only what it needs. */
export interface TrialStore {
  /** Resolves once the result is on disk. */
  add(result: TrialResult): Promise<void>;
  ofArm(arm: Digest): Promise<ArmTrials>;
  /** The trials of one generation, bench or recheck. */
  ownedBy(owner: string): Promise<TrialResult[]>;
  close(): Promise<void>;
}

export function openTrialStore(home: string): TrialStore {
  const arms = new Map<Digest, Promise<ArmTrials>>();
  const journals = new Map<Digest, Promise<Journal<TrialResult>>>();
  const ofArm = (arm: Digest) => kept(arms, arm, async () => new ArmTrials(await journalLines(journalOf(home, arm))));
  return {
    ofArm,
    async add(result) {
      const known = await ofArm(result.armDigest);
      const journal = await kept(journals, result.armDigest, () => openJournal(journalOf(home, result.armDigest)));
      await journal.append(result);
      known.add(result);
    },
    async ownedBy(owner) {
      const trials = new Map<string, TrialResult>();
      for await (const trial of readAllTrials(home, (line) => line.includes(owner))) {
        if (trial.owner === owner) trials.set(trial.id, trial);
      }
      return [...trials.values()];
    },
    async close() {
      await Promise.allSettled([...journals.values()].map(async (journal) => (await journal).close()));
    },
  };
}

/** One arm's trials by id. A run needs few of a year's trials, so each stays a line of text until it is asked for. */
export class ArmTrials {
  readonly #byId = new Map<string, JournalLine | TrialResult>();

  constructor(lines: Iterable<JournalLine>) {
    for (const line of lines) {
      this.#byId.set(/"id":"([^"\\]+)"/.exec(line.text)?.[1] ?? parseLine(line, storedTrialSchema).id, line);
    }
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  get(id: string): TrialResult | undefined {
    const found = this.#byId.get(id);
    return found && "text" in found ? this.add(parseLine(found, storedTrialSchema)) : found;
  }

  add(trial: TrialResult): TrialResult {
    this.#byId.set(trial.id, trial);
    return trial;
  }

  /** Oldest first. */
  ofLastDays(days: number): TrialResult[] {
    const since = daysAgo(days);
    return [...this.#byId].flatMap(([id, found]) => {
      const isRecent = "text" in found ? finishedSince(since, found.text) : found.finishedAt >= since;
      return (isRecent && this.get(id)) || [];
    });
  }
}

export const daysAgo = (days: number): string => daysAfter(new Date().toISOString(), -days);

const finishedSince = (since: string, line: string): boolean =>
  (/"finishedAt":"([^"]+)"/.exec(line)?.[1] ?? since) >= since;

/** An arm's trials, oldest first. Those that finished before `since` are not even parsed. */
export function readTrials(home: string, arm: Digest, since = ""): Promise<TrialResult[]> {
  return readJournal(journalOf(home, arm), storedTrialSchema, (line) => finishedSince(since, line));
}

/** The trials of all arms, an arm at a time. `wanted` sees a trial's line before it is parsed. */
export async function* readAllTrials(home: string, wanted: (line: string) => boolean): AsyncGenerator<TrialResult> {
  const folder = layoutOf(home).trials;
  for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
    if (name.endsWith(".jsonl")) yield* await readJournal(join(folder, name), storedTrialSchema, wanted);
  }
}

const storedTrialSchema = trialResultSchema.transform(withOrigin);

/** The scored trials of each task as it now stands, oldest first, leaving out those over `days` old. */
export function scoredByTask(
  trials: Iterable<TrialResult>,
  tasks: readonly PinnedTask[],
  days: number,
): Map<string, ScoredTrial[]> {
  const since = daysAgo(days);
  const digests = new Map(tasks.map(({ id, digest }) => [id, digest]));
  const byTask = new Map<string, ScoredTrial[]>();
  for (const trial of trials) {
    if (!isScored(trial) || trial.role !== "agent" || trial.finishedAt < since) continue;
    if (digests.get(trial.task) === trial.taskDigest) kept(byTask, trial.task, () => []).push(trial);
  }
  return byTask;
}

const journalOf = (home: string, arm: Digest): string => join(layoutOf(home).trials, `${arm}.jsonl`);

function kept<Value>(values: Map<string, Value>, key: string, make: () => Value): Value {
  const value = values.get(key) ?? make();
  values.set(key, value);
  return value;
}
