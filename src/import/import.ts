import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { filePinner } from "../corpus/files.ts";
import { TASK_FILE, taskIdSchema } from "../corpus/task-file.ts";
import { corpusFolder, type NewFile, type NewTask, writeTask } from "../corpus/write.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import { parseInput } from "../domain/parse.ts";
import type { Project } from "../domain/project.ts";
import { plural, some } from "../domain/words.ts";
import { recordSources } from "../store/evals.ts";
import { removeTree } from "../store/scratch.ts";
import { type FoundSource, findSources, IMPORTERS } from "./formats/formats.ts";
import { cannotImport, exists, type ImportContext, type ImportEntry } from "./formats/importer.ts";

export interface ImportRequest extends Omit<ImportContext, "repo"> {
  project: Project;
  source: string;
  format?: string;
  /** Replaces tasks that are in the corpus and differ. */
  force?: boolean;
}

export interface ImportReport {
  corpus: string;
  tasks: { id: string; format: string; status: Placement; lost: string[] }[];
  skipped: { source: string; reason: string }[];
}

/** Maps each task of a foreign source onto the task schema and writes it into the project's corpus. */
export async function importTasks(request: ImportRequest): Promise<ImportReport> {
  const { project, source, format, force = false, host, signal } = request;
  const corpus = corpusFolder(project.config.corpus);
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

  async function importEntry({ where, map }: ImportEntry, found: FoundSource): Promise<void> {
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

type Placement = "added" | "unchanged" | "replaced" | "kept";

const folderIdSchema = taskIdSchema.refine(
  (id) => !/(^|\/)\./.test(id) && id.split("/").length <= 8,
  "expected at most 8 parts, none starting with a dot",
);

/** Writes a task into the corpus. One that is there and differs is kept, unless `force` is set. */
async function placeTask(
  { id, task, files = [] }: NewTask,
  { corpus, scratchDir, force }: { corpus: string; scratchDir: string; force: boolean },
): Promise<Placement> {
  parseInput(folderIdSchema, id, `the id "${id}"`);
  const fresh = { id, task, files: withoutLinksOut(files), inert: true };
  const folder = join(corpus, id);
  const owner = parentsOf(id).find((parent) => exists(join(corpus, parent, TASK_FILE)));
  if (owner) throw cannotImport(`"${id}" would lie inside the task "${owner}".`);
  if (!exists(folder)) return writeTask(corpus, fresh).then(() => "added");
  if (!exists(join(folder, TASK_FILE))) throw cannotImport(`${folder} is in the way, and is no task.`);

  const draft = dirname(await writeTask(join(scratchDir, "import"), fresh));
  const same = isDeepStrictEqual(contentOf(draft), contentOf(folder));
  await removeTree(draft);
  if (same) return "unchanged";
  return force ? writeTask(corpus, fresh).then(() => "replaced") : "kept";
}

/** A file written at or below a link would land wherever the link points. */
function withoutLinksOut(files: NewFile[]): NewFile[] {
  const byPath = new Map(files.map((file) => [file.path, file]));
  for (const path of byPath.keys()) {
    const parent = parentsOf(path).find((each) => byPath.has(each));
    if (parent) throw cannotImport(`${path} lies below ${parent}, which is no folder.`);
  }
  return [...byPath.values()];
}

const parentsOf = (path: string): string[] => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

const contentOf = (folder: string) =>
  filePinner()([{ from: folder, to: "" }], folder).map(({ path, digest, executable }) => [path, digest, executable]);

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
