import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import type { Redact } from "../domain/redact.ts";
import type { Lineage } from "../promotion/lineage.ts";
import { openBlobs } from "../store/blobs.ts";
import { writeDurably } from "../store/durable.ts";
import { generationFiles } from "../store/generations.ts";
import { layoutOf } from "../store/layout.ts";
import { generationPage } from "./generation-page.ts";
import { type Concluded, readSubject } from "./subject.ts";
import { summaryOf } from "./summary.ts";

/** Writes a generation's summary.md and report.html, from what its folder holds. `task` has its pairs embedded first. */
export async function writeGenerationReport(generation: Concluded, lineage: Lineage, redact: Redact, task?: string) {
  const { home } = lineage.project;
  const files = generationFiles(home, generation.id);
  const subject = await readSubject(generation, lineage, redact);
  await writeDurably(files.summary, summaryOf(subject));

  const proposal = (await readFile(files.proposal, "utf8").catch(ifMissing)) ?? "";
  const page = await generationPage(subject, proposal.trim(), { task, blobs: openBlobs(layoutOf(home).blobs) });
  // A record may be committed. Transcripts of held-out tasks must not go along with it.
  await writeDurably(join(files.folder, ".gitignore"), `${basename(files.report)}\n`);
  await writeDurably(files.report, page);
  return { report: files.report, summary: files.summary };
}
