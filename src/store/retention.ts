import { readdir, rm, stat } from "node:fs/promises";
import { basename, join } from "node:path";
import pLimit from "p-limit";
import { ifMissing } from "../domain/errors.ts";
import { type Generation, isLive, testLineSchema } from "../domain/generation.ts";
import type { Project } from "../domain/project.ts";
import { daysAfter } from "../domain/time.ts";
import type { TrialResult } from "../domain/trial.ts";
import { benchFiles, benchIds } from "./benches.ts";
import { bundleFolder } from "./bundles.ts";
import { filesIn, type GenerationFiles, generationFiles } from "./generations.ts";
import { readJournal } from "./journal.ts";
import { layoutOf } from "./layout.ts";
import { readTrials } from "./trials.ts";

/** Removes old transcripts and patches, except those of a live record or an unfinished generation. Scores stay. */
export async function prune(project: Project, generations: Generation[]): Promise<void> {
  const { home } = project;
  const layout = layoutOf(home);
  const before = daysAfter(new Date().toISOString(), -project.config.evidence.keepDays);
  const needed = generations.filter((generation) => !generation.outcome || isLive(generation));
  const spent = generations.filter((generation) => generation.startedAt < before && !needed.includes(generation));
  await pLimit(16).map(
    spent.flatMap((generation) => transcriptCopies(home, generation, generations)),
    remove,
  );
  await pruneBenchReports(home, before);

  const old = (await listFiles(layout.blobs)).filter(({ modified }) => modified < before);
  if (old.length === 0) return;
  const kept = new Set((await trialsToKeep(home, before, needed)).flatMap(({ artifacts }) => Object.values(artifacts)));
  await pLimit(16).map(
    old.filter(({ name }) => !kept.has(name)),
    ({ name }) => remove(join(layout.blobs, name)),
  );
}

/** Its report holds transcripts too, and so do its copies of its ancestors. */
function transcriptCopies(home: string, generation: Generation, all: Generation[]): string[] {
  const own = generationFiles(home, generation.id);
  const carried = generation.ancestors.flatMap((ancestor) =>
    bundleFolders(
      filesIn(join(own.ancestors, ancestor)),
      all.find(({ id }) => id === ancestor),
    ),
  );
  const bundles = [...bundleFolders(own, generation), ...carried];
  return [own.report, ...bundles.flatMap((folder) => [join(folder, "trials"), join(folder, "edits")])];
}

const bundleFolders = (files: GenerationFiles, generation?: Generation): string[] =>
  Array.from({ length: 1 + (generation?.laterBundles?.length ?? 0) }, (_folder, at) => bundleFolder(files, at + 1));

async function pruneBenchReports(home: string, before: string): Promise<void> {
  await pLimit(16).map(await benchIds(home), async (id) => {
    const { report } = benchFiles(home, id);
    const written = (await stat(report).catch(ifMissing))?.mtime.toISOString();
    if (written && written < before) await remove(report);
  });
}

/** Blobs are shared by content, so an old one may belong to a recent trial. */
async function trialsToKeep(home: string, before: string, needed: Generation[]): Promise<TrialResult[]> {
  const open = needed.filter(({ outcome }) => !outcome?.closed);
  const [since = before] = [before, ...open.map(({ startedAt }) => startedAt)].sort();
  const trials: TrialResult[][] = [];
  for (const { name, modified } of await listFiles(layoutOf(home).trials)) {
    if (modified < since) continue;
    const recent = await readTrials(home, basename(name, ".jsonl"), since);
    trials.push(
      recent.filter(({ owner, finishedAt }) => finishedAt >= before || open.some(({ uid }) => uid === owner)),
    );
  }
  for (const { id } of needed) {
    const lines = await readJournal(generationFiles(home, id).trials, testLineSchema);
    trials.push(lines.flatMap(({ result }) => result ?? []));
  }
  return trials.flat();
}

async function listFiles(folder: string): Promise<{ name: string; modified: string }[]> {
  const names = (await readdir(folder).catch(ifMissing)) ?? [];
  return pLimit(32).map(names, async (name) => ({
    name,
    modified: (await stat(join(folder, name))).mtime.toISOString(),
  }));
}

const remove = (path: string): Promise<void> => rm(path, { recursive: true, force: true });
