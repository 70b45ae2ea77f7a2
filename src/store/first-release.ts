import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { frozenTestSchema, testLineSchema } from "../domain/generation.ts";
import { parseInput } from "../domain/parse.ts";
import type { TrialResult } from "../domain/trial.ts";
import { readJson, readStored } from "./documents.ts";
import { readJournal } from "./journal.ts";
import { layoutOf } from "./layout.ts";

// Release 0.1.0 kept a job's progress in several files. These read them as today's formats.

const FACTS_FILES = ["generation.json", "plan.json"];
const TEST_FOLDERS = { test: ".", helps: "helps", harms: "harms" };

/** The log that a generation, a bench or a recheck would have. */
export async function readFirstReleaseJob(folder: string) {
  const tests = Object.entries(TEST_FOLDERS).map(async ([stage, name]) => {
    const test = await readStored(join(folder, name, "test.json"), frozenTestSchema);
    if (!test) return [];
    const lines = await readJournal(join(folder, name, "trials.jsonl"), testLineSchema);
    return [{ type: "frozen", stage, test } as const, ...lines.map((line) => ({ type: "gate", stage, line }) as const)];
  });
  const file = FACTS_FILES.map((name) => join(folder, name)).find((path) => existsSync(path));
  const facts = file ? [await readJson(file, z.record(z.string(), z.unknown()))] : [];
  return [...facts.map((facts) => ({ type: "facts", at: "", facts }) as const), ...(await Promise.all(tests)).flat()];
}

/** run.json has the latest run, and in `setAside` the unfinished runs of other commands. */
export async function readFirstReleaseRuns<Run>(home: string, schema: z.ZodType<Run>): Promise<Run[]> {
  const file = join(layoutOf(home).evidence, "run.json");
  const stored = await readStored(file, z.looseObject({ setAside: z.array(schema).default([]) }));
  return stored ? [...stored.setAside, parseInput(schema, stored, file)] : [];
}

/** A trial's owner and stage were the start of its id. */
export function withOrigin(trial: TrialResult): TrialResult {
  if (trial.owner) return trial;
  const [, owner, stage = "bench"] = /^(bench-\w+|\w+)-(train|propose|race|test)?/.exec(trial.id) ?? [];
  return { ...trial, owner, stage };
}
