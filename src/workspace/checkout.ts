import { existsSync } from "node:fs";
import { join } from "node:path";
import { filePinner, LITTER } from "../corpus/files.ts";
import { reconcile } from "./reconcile.ts";
import { asFolder, EMPTY, edited, entryAt, type Folder, justWritten, leavesOf, type TreeEdit } from "./tree.ts";
import type { Workspace } from "./workspaces.ts";

/** Where a checkout holds the task's prompt. It is no part of the work. */
export const PROMPT_FILE = "EVOLVE_TASK.md";

/** Writes a start state and its prompt to an empty folder. */
export async function writeCheckout({ files, contents }: Workspace, prompt: string, folder: string): Promise<void> {
  const added: TreeEdit[] = [
    [PROMPT_FILE, await contents.text(prompt)],
    [".git/info/exclude", await contents.text(`/${PROMPT_FILE}\n`)],
  ];
  await reconcile({ root: folder, inodes: new Map() }, { ...EMPTY, mode: files.mode }, await edited(files, added));
}

/** Makes the workspace hold the work in a checkout. A target that the checkout lacks was not deleted, but left out. */
export async function takeCheckout(
  workspace: Workspace,
  folder: string,
  isTarget: (path: string) => boolean,
): Promise<void> {
  const { slot, contents, files, tracked } = workspace;
  // What setup installed is large, and edits to it would be undone anyway.
  const installed = untrackedIn(files, tracked).filter((path) => path !== ".git");
  const without = [PROMPT_FILE, ...installed].map((path) => join(folder, path));
  // Commits and branches are work.
  const litter = new Set([...LITTER].filter((name) => name !== ".git"));
  const found = filePinner(litter)([{ to: "", from: folder, without }], folder);
  const paths = new Set(found.map(({ path }) => path));
  const deleted = (await leavesOf(tracked))
    .filter(([path]) => !paths.has(path) && !isTarget(path) && !existsSync(join(folder, path)))
    .map(([path]): TreeEdit => [path, undefined]);
  await slot.become(await edited(files, [...deleted, ...justWritten(await contents.pinned(found))]));
}

function untrackedIn(files: Folder, tracked: Folder): string[] {
  return [...files.entries].flatMap(([name, entry]) => {
    const known = entryAt(tracked, name);
    if (!known) return [name];
    return untrackedIn(asFolder(entry) ?? EMPTY, asFolder(known) ?? EMPTY).map((path) => `${name}/${path}`);
  });
}
