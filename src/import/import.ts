import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isCorpusFile } from "../corpus/corpus-file.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Project } from "../domain/project.ts";
import { plural, some } from "../domain/words.ts";
import { recordSources } from "../store/evals.ts";
import { type FoundSource, findSources, IMPORTERS } from "./formats/formats.ts";
import { cannotImport, type Entry, exists, type ImportContext } from "./formats/importer.ts";
import { type Placement, placeTask } from "./formats/place.ts";

export interface ImportRequest extends Omit<ImportContext, "repo"> {
  project: Project;
  source: string;
  format?: string | undefined;
  /** Replaces tasks that are in the corpus and differ. */
  force?: boolean | undefined;
}

export interface ImportReport {
  corpus: string;
  tasks: { id: string; format: string; status: Placement; lost: string[] }[];
  skipped: { source: string; reason: string }[];
}

/** Maps each task of a foreign source onto the task schema and writes it into the project's corpus. */
export async function importTasks(request: ImportRequest): Promise<ImportReport> {
  const { project, source, format, force = false, host, signal } = request;
  const corpus = corpusFolder(project);
  const context = { ...request, repo: project.config.repo };
  const report: ImportReport = { corpus, tasks: [], skipped: [] };
  const origins = new Map<string, string>();
  const skip =
    (where: string, { format }: FoundSource) =>
    (error: unknown) => {
      // Any error of a module's is its author's to fix, as a `UserError` is the user's.
      if (!(error instanceof UserError) && !IMPORTERS.digestOf(format)) throw error;
      report.skipped.push({ source: where, reason: messageOf(error) });
      return [];
    };

  async function importEntry({ where, map }: Entry, found: FoundSource): Promise<void> {
    const { id: written, task, files, lost } = await map();
    const id = written.normalize();
    if (origins.has(id)) throw cannotImport(`Its id "${id}" is also that of ${origins.get(id)}.`);
    const mapped = { id, files, task: { ...task, provenance: { ...task.provenance, source: found.format } } };
    // First, so that no task is ever in the corpus while trials can read its source.
    await recordSources(project.config, answersOf(found));
    const status = await placeTask(mapped, { corpus, scratchDir: host.scratchDir, force });
    origins.set(id, where);
    report.tasks.push({ id, format: found.format, status, lost: [...new Set(lost)] });
  }

  for (const found of await findSources(source, corpus, format)) {
    for (const entry of await found.importer.read(found.file, context).catch(skip(found.file, found))) {
      signal.throwIfAborted();
      await importEntry(entry, found).catch(skip(entry.where, found));
    }
  }
  if (report.tasks.length > 0) return report;
  throw cannotImport([`No task of ${source} could be imported.`, ...skippedLines(report)].join("\n"));
}

const answersOf = ({ file, importer: { answers = [] } }: FoundSource): string[] =>
  [file, ...answers.map((name) => join(dirname(file), name))].filter(exists);

export function describeImport(report: ImportReport): string {
  const { corpus, tasks, skipped } = report;
  const idsOf = (status: Placement): string[] => tasks.filter((task) => task.status === status).map(({ id }) => id);
  const counts = (["added", "replaced", "unchanged", "kept"] as const)
    .filter((status) => idsOf(status).length > 0)
    .map((status) => `${idsOf(status).length} ${status}`);
  const formats = [...new Set(tasks.map(({ format }) => format))].join(", ");
  const notes = [...new Set(tasks.flatMap(({ lost }) => lost))].map((note) => {
    const ids = tasks.filter(({ lost }) => lost.includes(note)).map(({ id }) => id);
    return `  ${note} (${ids.length > 2 ? plural(ids.length, "task") : some(ids)})`;
  });
  const kept = idsOf("kept");
  return [
    ...(skipped.length > 0
      ? [`Of ${tasks.length + skipped.length} entries, ${skipped.length} could not be imported.`]
      : []),
    `${plural(tasks.length, "task")} (${formats}) in ${corpus}: ${counts.join(", ")}.`,
    ...(notes.length > 0 ? ["", "Not carried over as it was:", ...notes] : []),
    ...(skipped.length > 0 ? ["", `Skipped ${skipped.length}:`, ...skippedLines(report)] : []),
    ...(kept.length > 0 ? ["", `The corpus has other versions of ${some(kept)}. Pass --force to replace them.`] : []),
    "",
    "Next: evolve corpus check",
  ].join("\n");
}

const skippedLines = ({ skipped }: ImportReport): string[] =>
  skipped.map(({ source, reason }) =>
    `  ${reason.includes(source) ? "" : `${source}: `}${reason}`.replaceAll("\n", "\n  "),
  );

function corpusFolder({ config: { corpus } }: Project): string {
  const found = statSync(corpus, { throwIfNoEntry: false });
  if (found ? found.isDirectory() : !isCorpusFile(corpus)) return corpus;
  const hint = "Set `corpus` in evolve.yaml to a folder, and move the file into it.";
  throw new UserError({
    code: "import",
    message: `The corpus ${corpus} is one file, and imported tasks are folders.`,
    hint,
  });
}
