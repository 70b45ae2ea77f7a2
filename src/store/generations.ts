import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import { z } from "zod";
import type { Candidate } from "../domain/candidate.ts";
import type { Digest } from "../domain/digest.ts";
import type { StagedEdit } from "../domain/edit.ts";
import { ifMissing } from "../domain/errors.ts";
import { type FrozenTest, type Generation, generationIdSchema, generationSchema } from "../domain/generation.ts";
import { type Overlay, REMOVED } from "../domain/overlay.ts";
import { recordSchema } from "../domain/record.ts";
import { type ChangeSize, sizeSchema } from "../domain/size.ts";
import type { Targets } from "../domain/targets.ts";
import { readJson, readStored, readTextFolder, writeTextFolder } from "./documents.ts";
import { writeDurably, writeJson } from "./durable.ts";
import { logFileOf, readJob } from "./job-log.ts";
import { layoutOf } from "./layout.ts";

/** Where a generation's folder keeps each thing. */
export function filesIn(folder: string) {
  return {
    folder,
    state: join(folder, "generation.json"),
    incumbent: join(folder, "incumbent.json"),
    bundle: join(folder, "bundle"),
    edit: join(folder, "edit.json"),
    dropped: join(folder, "dropped"),
    proposal: join(folder, "proposal.md"),
    tries: join(folder, "tries.json"),
    overlay: join(folder, "overlay"),
    trials: join(folder, "trials.jsonl"),
    record: join(folder, "promotion.json"),
    report: join(folder, "report.html"),
    summary: join(folder, "summary.md"),
    size: join(folder, "size.json"),
    ancestors: join(folder, "ancestors"),
  };
}
export type GenerationFiles = ReturnType<typeof filesIn>;

export const generationFiles = (home: string, id: string): GenerationFiles =>
  filesIn(join(layoutOf(home).generations, id));

/** Oldest first. A folder that was killed before its first file was written is left out. */
export async function listGenerations(home: string): Promise<Generation[]> {
  const read = async (id: string): Promise<Generation | undefined> => {
    const { folder, state } = generationFiles(home, id);
    const stored = await readStored(state, generationSchema);
    return stored?.outcome?.closed ? stored : (await readJob(folder, generationSchema))?.facts;
  };
  const ids = await generationIds(home);
  // A folder copied from another home may have been given another number here.
  const found = await pLimit(32).map(ids, async (id) => read(id).then((state) => (state ? [{ ...state, id }] : [])));
  return found.flat();
}

export async function nextGenerationId(home: string): Promise<string> {
  const last = (await generationIds(home)).at(-1) ?? "0";
  // A kill can leave the folder without any file, and its number is then still free.
  const unused = last !== "0" && !(await readdir(generationFiles(home, last).folder)).some(isFinishedFile);
  return String(Number(last) + (unused ? 0 : 1)).padStart(4, "0");
}

const isFinishedFile = (name: string): boolean => !/^(incumbent\.json|log\.jsonl\.)/.test(name);

/** Stores a closed generation. Its log has nothing more to resume, and its record holds the test. */
export async function saveGeneration(home: string, generation: Generation): Promise<Generation> {
  const { folder, state } = generationFiles(home, generation.id);
  await writeJson(state, generation);
  await rm(logFileOf(folder), { force: true });
  return generation;
}

/** Notes that a person turned these promotions down, so that no scheduled run waits for them. */
export async function markDismissed(home: string, ids: string[]): Promise<void> {
  for (const id of ids) {
    const generation = await readStored(generationFiles(home, id).state, generationSchema);
    if (generation?.outcome?.decision !== "promote") continue;
    await saveGeneration(home, { ...generation, id, dismissedAt: new Date().toISOString() });
  }
}

const incumbentSchema = z.object({ schemaVersion: z.literal(1), targets: z.record(z.string(), z.string()) });

const changeFileSchema = z.object({
  base: incumbentSchema.shape.targets,
  overlay: z.record(z.string(), z.string().nullable()),
});

/** A generation's own edit, with the text that each file of it had before. */
export const readEdit = (files: GenerationFiles): Promise<Candidate> => readJson(files.edit, changeFileSchema);

export function writeEdit(files: GenerationFiles, { base, overlay }: Candidate): Promise<void> {
  const before = Object.fromEntries(Object.entries(base).filter(([path]) => path in overlay));
  return writeJson(files.edit, { schemaVersion: 1, base: before, overlay });
}

/** A file marks a dropped edit, since its generation's own state may be held by a run. */
export const isDropped = (home: string, id: string): boolean => existsSync(generationFiles(home, id).dropped);
export const markDropped = (home: string, id: string): Promise<void> =>
  writeDurably(generationFiles(home, id).dropped, "");

/** An edit of the generation's candidate that has been dropped since. */
export const droppedIn = (home: string, generation?: Generation): StagedEdit | undefined =>
  generation?.candidate?.edits?.find(({ id }) => isDropped(home, id));

/** The text that a generation started from. */
export const readBase = async (files: GenerationFiles): Promise<Targets> =>
  (await readJson(files.incumbent, incumbentSchema)).targets;

/** Its overlay is empty until it has a candidate. */
export async function readCandidate(home: string, { id, candidate }: Generation): Promise<Candidate> {
  const files = generationFiles(home, id);
  return { base: await readBase(files), overlay: candidate ? await readOverlay(files.overlay) : {} };
}

export async function readTest(home: string, { id, outcome }: Generation): Promise<FrozenTest | undefined> {
  const { folder, record } = generationFiles(home, id);
  if (outcome?.closed) return (await readStored(record, recordSchema.pick({ test: true }).loose()))?.test;
  return (await readJob(folder, generationSchema))?.tests.get("test")?.frozen;
}

/** A record from another clone may share its number with a generation of this home, but not its digest. */
export const readRecordDigest = async (files: GenerationFiles): Promise<Digest | undefined> =>
  (await readStored(files.record, recordSchema.pick({ digest: true }).loose()))?.digest;

export const readSize = (files: GenerationFiles): Promise<ChangeSize | undefined> => readStored(files.size, sizeSchema);

export const writeBase = (files: GenerationFiles, targets: Targets): Promise<void> =>
  writeJson(files.incumbent, { schemaVersion: 1, targets });

async function generationIds(home: string): Promise<string[]> {
  const names = (await readdir(layoutOf(home).generations).catch(ifMissing)) ?? [];
  return names.filter((name) => generationIdSchema.safeParse(name).success).sort((a, b) => Number(a) - Number(b));
}

/** Reads a folder that mirrors the targets' paths. */
export async function readOverlay(folder: string): Promise<Overlay> {
  const files = Object.entries(await readTextFolder(folder));
  return Object.fromEntries(
    files.map(([path, text]) => (path.endsWith(REMOVED) ? [path.slice(0, -REMOVED.length), null] : [path, text])),
  );
}

export function writeOverlay(folder: string, overlay: Overlay): Promise<void> {
  const files = Object.entries(overlay).map(([path, text]) => (text === null ? [path + REMOVED, ""] : [path, text]));
  return writeTextFolder(folder, Object.fromEntries(files));
}
