import { statSync } from "node:fs";
import { cp, mkdir, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { z } from "zod";
import { UserError } from "../domain/errors.ts";
import { parseInput } from "../domain/parse.ts";
import { innerPathSchema } from "../domain/paths.ts";
import { temporaryFolder } from "../store/scratch.ts";
import { isCorpusFile } from "./corpus-file.ts";
import { INERT } from "./files.ts";
import { TASK_FOLDERS } from "./task.ts";
import { TASK_FILE, type TaskFileInput, taskFileSchema, taskIdSchema } from "./task-file.ts";

/** `path` is relative to the task's folder, as in "hidden/check.sh". `from` is a file or folder to copy. */
export type NewFile = { path: string } & (
  | { content: string | Uint8Array; executable?: boolean }
  | { from: string }
  | { link: string }
);

export interface NewTask {
  id: string;
  task: TaskFileInput;
  files?: NewFile[];
  /** Gives the files of hidden/, solution/ and workspace/ an ending under which the repository's own tools pass over it. */
  inert?: boolean;
}

const placesSchema = z.object({ id: taskIdSchema, paths: z.array(innerPathSchema) });

/** Writes `<corpus>/<id>/`, in place of any task there, and gives its task.yaml. No reader sees half a task. */
export async function writeTask(corpus: string, { id, task, files = [], inert }: NewTask): Promise<string> {
  parseInput(placesSchema, { id, paths: files.map(({ path }) => path) }, `task ${id}`);
  parseInput(taskFileSchema, task, `task ${id}`);
  const folder = join(corpus, id);
  await mkdir(dirname(folder), { recursive: true });
  // Loading passes over folders that start with a dot.
  const staging = await temporaryFolder(corpus, ".new");
  try {
    const draft = join(staging, "task");
    const text = stringify({ schemaVersion: 1, ...task }, { lineWidth: 0, aliasDuplicateObjects: false });
    for (const file of files) await place(file, join(draft, file.path + (inert && isLaid(file) ? INERT : "")));
    await place({ path: TASK_FILE, content: text }, join(draft, TASK_FILE));
    await rm(folder, { recursive: true, force: true });
    await rename(draft, folder);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
  return join(folder, TASK_FILE);
}

/** Refuses a corpus that is one file, since `writeTask` writes folders. */
export function corpusFolder(corpus: string): string {
  if (statSync(corpus, { throwIfNoEntry: false })?.isDirectory() ?? !isCorpusFile(corpus)) return corpus;
  const message = `The corpus ${corpus} is one file, and mined, generated or imported tasks are folders.`;
  const hint = "Set `corpus` in evolve.yaml to a folder, and move the file into it.";
  throw new UserError({ code: "corpus-is-file", message, hint });
}

const isLaid = (file: NewFile): boolean =>
  TASK_FOLDERS.includes(file.path.split("/")[0] ?? "") && !("from" in file && statSync(file.from).isDirectory());

async function place(file: NewFile, to: string): Promise<void> {
  await mkdir(dirname(to), { recursive: true });
  if ("from" in file) await cp(file.from, to, { recursive: true, verbatimSymlinks: true });
  else if ("link" in file) await symlink(file.link, to);
  else await writeFile(to, file.content, { mode: file.executable ? 0o777 : 0o666 });
}
