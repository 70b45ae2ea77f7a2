import { join } from "node:path";
import type { Digest } from "../domain/digest.ts";
import { type TrialResult, trialResultSchema } from "../domain/trial.ts";
import { type Journal, openJournal, readJournal } from "./journal.ts";
import { layoutOf } from "./layout.ts";

/** Every trial that a home has finished, in one journal for each arm, so that a reader opens only what it needs. */
export interface TrialStore {
  /** Resolves once the result is on disk. */
  add(result: TrialResult): Promise<void>;
  /** By trial id, oldest first. */
  ofArm(arm: Digest): Promise<ReadonlyMap<string, TrialResult>>;
  close(): Promise<void>;
}

export function openTrialStore(home: string): TrialStore {
  const arms = new Map<Digest, Promise<Map<string, TrialResult>>>();
  const journals = new Map<Digest, Promise<Journal<TrialResult>>>();
  const ofArm = (arm: Digest) =>
    kept(arms, arm, async () => new Map((await readTrials(home, arm)).map((trial) => [trial.id, trial])));
  return {
    ofArm,
    async add(result) {
      const known = await ofArm(result.armDigest);
      const journal = await kept(journals, result.armDigest, () => openJournal(journalOf(home, result.armDigest)));
      await journal.append(result);
      known.set(result.id, result);
    },
    async close() {
      await Promise.allSettled([...journals.values()].map(async (journal) => (await journal).close()));
    },
  };
}

/** An arm's trials, oldest first. Those that finished before `since` are not even parsed. */
export function readTrials(home: string, arm: Digest, since = ""): Promise<TrialResult[]> {
  const recent = (line: string): boolean => (/"finishedAt":"([^"]+)"/.exec(line)?.[1] ?? since) >= since;
  return readJournal(journalOf(home, arm), trialResultSchema, recent);
}

const journalOf = (home: string, arm: Digest): string => join(layoutOf(home).trials, `${arm}.jsonl`);

function kept<Value>(values: Map<Digest, Value>, key: Digest, make: () => Value): Value {
  const value = values.get(key) ?? make();
  values.set(key, value);
  return value;
}
