import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import { openBlobs } from "../store/blobs.ts";
import { writeDurably } from "../store/durable.ts";
import { generationFiles } from "../store/generations.ts";
import { layoutOf } from "../store/layout.ts";
import { generationPage } from "./generation-page.ts";
import { lineagePage } from "./lineage-page.ts";
import type { Standings } from "./standing.ts";
import { type Concluded, isConcluded, readSubject, type Subject } from "./subject.ts";
import { summaryOf } from "./summary.ts";

/** Writes a generation's summary.md and report.html, from what its folder holds. `task` has its pairs embedded first. */
export async function writeGenerationReport(generation: Concluded, standings: Standings, task?: string) {
  return writeSubject(standings.lineage.project.home, await readSubject(generation, standings), task);
}

/** Writes the lineage, and again each report whose promotion or edits have met another fate since it was written. */
export async function refreshReports(standings: Standings, justWritten?: string): Promise<void> {
  const { project, history } = standings.lineage;
  const refresh = async (generation: Concluded): Promise<void> => {
    const files = generationFiles(project.home, generation.id);
    if (!existsSync(files.report)) return;
    const subject = await readSubject(generation, standings);
    // The summary tells all that can change, and is far cheaper to make than the page.
    const stored = await readFile(files.summary, "utf8").catch(ifMissing);
    if (summaryOf(subject) !== stored) await writeSubject(project.home, subject);
  };
  for (const generation of [...history.values()].filter(isConcluded)) {
    const canChange = generation.candidate || generation.edit?.screening?.fate === "kept";
    // A damaged folder must not hold up the others. `evolve report NUMBER` says what is wrong with it.
    if (canChange && generation.id !== justWritten) await refresh(generation).catch(() => {});
  }
  const { generations, lineage } = layoutOf(project.home);
  const rules = join(generations, ".gitignore");
  if (!existsSync(rules)) await writeDurably(rules, `/.gitignore\n/${basename(lineage)}\n`);
  await writeDurably(lineage, await lineagePage(standings));
}

async function writeSubject(home: string, subject: Subject, task?: string) {
  const files = generationFiles(home, subject.generation.id);
  // A record may be committed. Transcripts of held-out tasks must not go along with it, and an apply that updates the
  // summary must leave a diff of the targets alone.
  await writeDurably(join(files.folder, ".gitignore"), `${basename(files.report)}\n${basename(files.summary)}\n`);
  try {
    const proposal = (await readFile(files.proposal, "utf8").catch(ifMissing)) ?? "";
    const page = await generationPage(subject, proposal.trim(), { task, blobs: openBlobs(layoutOf(home).blobs) });
    await writeDurably(files.report, page);
  } finally {
    // Last, so that a kill cannot leave an old page behind a summary that looks current.
    await writeDurably(files.summary, summaryOf(subject));
  }
  return { report: files.report, summary: files.summary };
}
