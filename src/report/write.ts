import type { Project } from "../domain/project.ts";
import type { Redact } from "../domain/redact.ts";
import { writeDurably } from "../store/durable.ts";
import { generationFiles } from "../store/generations.ts";
import { type Placed, readSubject } from "./subject.ts";
import { summaryOf } from "./summary.ts";

/** Writes a generation's summary.md and report.html, from what its folder holds. */
export async function writeGenerationReport(project: Project, placed: Placed, redact: Redact): Promise<void> {
  const files = generationFiles(project.home, placed.generation.id);
  const subject = await readSubject(project, placed, redact);
  await writeDurably(files.summary, summaryOf(subject));
}
