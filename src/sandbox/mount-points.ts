import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import type { Bind } from "./mounts.ts";

/**
 * Makes the mount points that lie in the workspace, and afterwards takes them away, so that they are in no diff.
 * An earlier program may have left a link or a locked folder on the way. Left to the engine, the first would be
 * followed out of the workspace, and the second would turn a failed task into a fault.
 */
export async function withMountPoints<T>(
  workspace: string,
  binds: Bind[],
  use: (made: (to: string) => boolean) => Promise<T>,
): Promise<T> {
  const root = fs.realpathSync.native(workspace);
  const undo: Undo[] = [];
  try {
    makePlain(root, true, undo);
    for (const { from, to } of binds.filter((bind) => isInside(WORKSPACE, bind.to))) {
      const parts = relative(WORKSPACE, to).split("/");
      for (let depth = 1; depth <= parts.length; depth++) {
        const folder = depth < parts.length || fs.statSync(from).isDirectory();
        makePlain(join(root, ...parts.slice(0, depth)), folder, undo);
      }
    }
    return await use((to) => undo.some(({ path }) => path === join(root, relative(WORKSPACE, to))));
  } finally {
    undo.reverse().forEach(takeAway);
  }
}

interface Undo {
  path: string;
  link?: string;
}

function makePlain(path: string, folder: boolean, undo: Undo[]): void {
  const found = fs.lstatSync(path, { throwIfNoEntry: false });
  if (found?.isDirectory() && (found.mode & 0o700) !== 0o700) fs.chmodSync(path, found.mode | 0o700);
  if (folder ? found?.isDirectory() : found?.isFile()) return;

  const link = found?.isSymbolicLink() ? fs.readlinkSync(path) : undefined;
  if (found?.isDirectory()) fs.renameSync(path, join(fs.mkdtempSync(`${path}-`), "displaced"));
  else if (found) fs.unlinkSync(path);
  if (folder) fs.mkdirSync(path);
  else fs.writeFileSync(path, "", { flag: "wx" });
  undo.push({ path, link });
}

function takeAway({ path, link }: Undo): void {
  try {
    if (fs.realpathSync.native(dirname(path)) !== dirname(path)) return;
    const found = fs.lstatSync(path);
    if (found.isDirectory()) fs.rmdirSync(path);
    else if (found.isSymbolicLink() || found.size === 0) fs.unlinkSync(path);
    if (link) fs.symlinkSync(link, path);
  } catch {
    // The program has moved the path or put files in it, which makes it part of its work.
  }
}
