import { join } from "node:path";
import { z } from "zod";
import { readStored } from "../store/documents.ts";
import { replaceFile } from "../store/durable.ts";
import type { Reason } from "./dropped.ts";

const seenSchema = z.object({
  schemaVersion: z.literal(1),
  /** A digest of the options under which commits were dropped. */
  options: z.string(),
  /** By commit: "kept", or why it was dropped. */
  commits: z.record(z.string(), z.string()),
  /** The tags of the house rules that mining has written to evolve.yaml. */
  rules: z.array(z.string()).default([]),
});

/** These may be the fault of the network or the model that night. */
const PASSING: Reason[] = ["setup-failed", "no-prompt"];

/**
 * The commits that earlier runs have judged. One that was kept stays known when its task is deleted, so that the task
 * does not come back, and so does a house rule. One that was dropped gets another chance under other options, or with `retry`.
 */
export async function openSeen(corpus: string, options: string, retry: boolean) {
  const file = join(corpus, ".mined.json");
  const stored = await readStored(file, seenSchema);
  const holds = !retry && stored?.options === options;
  const commits = new Map(Object.entries(stored?.commits ?? {}).filter(([, outcome]) => holds || outcome === "kept"));
  const rules = new Set(stored?.rules);
  return {
    rules,
    has: (commit: string): boolean => commits.has(commit),
    add(commit: string, outcome: Reason | "kept"): void {
      if (outcome === "kept" || !PASSING.includes(outcome)) commits.set(commit, outcome);
    },
    forget: (commit: string): boolean => commits.delete(commit),
    save: (): Promise<void> =>
      replaceFile(
        file,
        `${JSON.stringify({ schemaVersion: 1, options, commits: Object.fromEntries(commits), rules: [...rules] }, null, 1)}\n`,
      ),
  };
}
