import { dirname, join } from "node:path";
import { filePinner } from "../../corpus/files.ts";
import { TASK_FILE, taskIdSchema } from "../../corpus/task-file.ts";
import { type NewFile, type NewTask, writeTask } from "../../corpus/write.ts";
import { digestOf } from "../../domain/digest.ts";
import { parseInput } from "../../domain/parse.ts";
import { removeTree } from "../../store/scratch.ts";
import { cannotImport, exists } from "./importer.ts";

export type Placement = "added" | "unchanged" | "replaced" | "kept";

const folderIdSchema = taskIdSchema.refine(
  (id) => !/(^|\/)\./.test(id) && id.split("/").length <= 8,
  "expected at most 8 parts, none starting with a dot",
);

/** Writes a task into the corpus. One that is there and differs is kept, unless `force` is set. */
export async function placeTask(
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
  const same = contentOf(draft) === contentOf(folder);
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

function contentOf(folder: string): string {
  const files = filePinner()([{ from: folder, to: "" }], folder);
  return digestOf(JSON.stringify(files.map(({ path, digest, executable }) => [path, digest, executable])));
}
