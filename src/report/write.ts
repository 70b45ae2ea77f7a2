import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import { type Generation, testLineSchema } from "../domain/generation.ts";
import type { Project } from "../domain/project.ts";
import type { Redact } from "../domain/redact.ts";
import { openBlobs } from "../store/blobs.ts";
import { writeDurably } from "../store/durable.ts";
import { generationFiles } from "../store/generations.ts";
import { readJournal } from "../store/journal.ts";
import { layoutOf } from "../store/layout.ts";
import { generationPage } from "./generation-page.ts";
import { lineagePage } from "./lineage-page.ts";
import { type Fate, type Placed, readSubject } from "./subject.ts";
import { summaryOf } from "./summary.ts";

/** Writes a generation's summary.md and report.html, from what its folder holds. `task` has its pairs embedded first. */
export async function writeGenerationReport(
  project: Project,
  placed: Placed,
  redact: Redact,
  task?: string,
): Promise<void> {
  const files = generationFiles(project.home, placed.generation.id);
  const subject = await readSubject(project, placed, redact);
  await writeDurably(files.summary, summaryOf(subject));

  const proposal = await readFile(files.proposal, "utf8").catch(ifMissing);
  const lines = await readJournal(files.trials, testLineSchema);
  const page = await generationPage(subject, { proposal, lines, task, blobs: blobsIn(project.home) });
  // A record may be committed. Transcripts of held-out tasks must not go along with it.
  await writeDurably(join(files.folder, ".gitignore"), `${basename(files.report)}\n`);
  await writeDurably(files.report, page);
}

export async function writeLineage(home: string, generations: Generation[], fates: Map<string, Fate>): Promise<void> {
  const reported = new Set(
    generations.map(({ id }) => id).filter((id) => existsSync(generationFiles(home, id).report)),
  );
  await writeDurably(layoutOf(home).lineage, await lineagePage({ generations, fates, reported }));
}

const blobsIn = (home: string) => openBlobs(layoutOf(home).blobs);
