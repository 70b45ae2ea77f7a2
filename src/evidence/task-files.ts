import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { git } from "../corpus/git.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile, Task } from "../domain/task.ts";
import { MOST_FILE_BYTES } from "../workspace/capture.ts";

/** A task with its files listed. Unlike a pinned task it has its solution, and needs no commit to exist. */
export interface TaskFiles {
  task: Task;
  workspace: PinnedFile[];
  hidden: PinnedFile[];
  solution: PinnedFile[];
}

/** The text of each file that has one, by path. A link, a binary and a large file have none. */
export async function textsOf(files: PinnedFile[]): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  for (const file of files) {
    if ("text" in file) texts.set(file.path, file.text);
    if (!("from" in file) || (await stat(file.from)).size > MOST_FILE_BYTES) continue;
    const bytes = await readFile(file.from);
    if (isText(bytes)) texts.set(file.path, bytes.toString());
  }
  return texts;
}

/** The texts that a task has at these paths before its `setup`. */
export async function startTexts(host: Host, files: TaskFiles, paths: string[]): Promise<Map<string, string>> {
  const [texts = new Map()] = await startTextsOfEach(host, [{ files, paths }]);
  return texts;
}

/** This bounds what is held in memory at once. */
const BLOBS_AT_ONCE = 500;

/** The same for many tasks, without starting git for each. */
export async function startTextsOfEach(
  host: Host,
  asked: { files: TaskFiles; paths: string[] }[],
): Promise<Map<string, string>[]> {
  const all: Map<string, string>[] = [];
  const byRepo = new Map<string, { name: string; path: string; texts: Map<string, string> }[]>();
  for (const { files, paths } of asked) {
    const { commit } = files.task;
    const wanted = new Set(paths.filter((path) => !/^\/|\n/.test(path)));
    const texts = await textsOf(files.workspace.filter(({ path }) => wanted.delete(path)));
    all.push(texts);
    if (!commit || commit.ref.includes("\n")) continue;
    const blobs = byRepo.get(commit.repo) ?? [];
    for (const path of wanted) blobs.push({ name: `${commit.ref}:./${path}\n`, path, texts });
    byRepo.set(commit.repo, blobs);
  }
  for (const [repo, blobs] of byRepo) {
    while (blobs.length > 0) {
      const some = blobs.splice(0, BLOBS_AT_ONCE);
      const output = await git(host, repo, ["cat-file", "--batch"], some.map(({ name }) => name).join(""));
      let at = 0;
      for (const { path, texts } of some) {
        const start = output.indexOf("\n", at) + 1;
        const [, type, size] = /^[0-9a-f]+ (\w+) (\d+)\n$/.exec(output.toString("utf8", at, start)) ?? [];
        at = size ? start + Number(size) + 1 : start;
        const bytes = output.subarray(start, at - 1);
        if (type === "blob" && isText(bytes)) texts.set(path, bytes.toString());
      }
    }
  }
  return all;
}

const isText = (bytes: Buffer): boolean => !bytes.includes(0) && isUtf8(bytes);

/** The lines that a unified diff adds, by path. One that was cut or written by hand is read as far as it goes. */
export function addedBy(patch: string): Map<string, string> {
  const added = new Map<string, string>();
  let path = "";
  for (const line of patch.split("\n")) {
    const header = /^\+\+\+ "?(?:b\/)?([^\t"\r]+)/.exec(line);
    if (header?.[1]) path = header[1];
    else if (line.startsWith("+")) added.set(path, `${added.get(path) ?? ""}${line.slice(1)}\n`);
  }
  return added;
}

/** What a solution writes, by path: its whole files, and the lines that its patch adds. */
export async function solvedTexts({ task, solution }: TaskFiles): Promise<Map<string, string>> {
  const texts = await textsOf(solution);
  for (const [path, added] of addedBy(task.solution?.patch ?? ""))
    texts.set(path, `${texts.get(path) ?? ""}\n${added}`);
  return texts;
}
