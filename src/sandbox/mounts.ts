import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmdirSync,
  statSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, posix, relative } from "node:path";
import { dirSync } from "tmp-promise";
import type { Environment } from "../domain/environment.ts";
import { UserError } from "../domain/errors.ts";
import { isInside, WORKSPACE } from "../domain/paths.ts";
import type { SandboxCommand } from "./sandbox.ts";

/** A path of this machine, shown at an absolute path of the sandbox. */
export interface Bind {
  from: string;
  to: string;
  writable?: boolean;
}

/** A command's mounts, each after those that it lies in. */
export function bindsOf({ environment, mounts = [] }: Pick<SandboxCommand, "environment" | "mounts">): Bind[] {
  return [...(environment.mounts ?? []), ...mounts]
    .map((mount) => ({ ...mount, from: sourceOf(mount), to: posix.resolve(WORKSPACE, mount.to) }))
    .sort((a, b) => a.to.length - b.to.length);
}

function sourceOf({ from, to }: Bind): string {
  if (existsSync(from)) return realpathSync.native(from);
  throw new UserError({
    code: "mount-missing",
    message: `${from}, to be mounted at ${to}, does not exist.`,
    hint: "Create it, or correct `environment.mounts`.",
  });
}

/** Empty files and folders, kept in `parent`, to cover whatever is concealed and would show through `binds`. */
export function masksOf(binds: Bind[], concealed: string[], parent: string): Bind[] {
  return binds.flatMap(({ from, to }) => {
    const inside = concealed.filter((path) => path !== from && isInside(from, path));
    return inside
      .filter((path) => !inside.some((other) => other !== path && isInside(other, path)))
      .map((path) => ({ from: emptyLike(path, parent), to: posix.join(to, relative(from, path)) }));
  });
}

function emptyLike(path: string, parent: string): string {
  const folder = statSync(path).isDirectory();
  const empty = join(parent, folder ? "empty-folder" : "empty-file");
  if (folder) mkdirSync(empty, { recursive: true });
  else writeFileSync(empty, "");
  return empty;
}

export function checkMounts(environment: Environment, concealed: string[]): void {
  for (const { from, to } of bindsOf({ environment })) {
    if (concealed.includes(from) || from === "/") {
      throw new UserError({
        code: "mount-reveals",
        message: `The mount of ${from} would show an agent your home, the repository's history or the hidden checks.`,
        hint: "In `environment.mounts`, name only the folder inside it that trials need, such as node_modules.",
      });
    }
    if (isInside(to, WORKSPACE)) {
      throw new UserError({
        code: "mount-covers-workspace",
        message: `The mount of ${from} at ${to} would cover the workspace.`,
        hint: "In `environment.mounts`, set `to` to a folder in the workspace or beside it.",
      });
    }
  }
}

/**
 * Makes the mount points that lie in the workspace, and afterwards takes them away, so that they are in no diff.
 * An earlier program may have left a link or a locked folder on the way. Left to the engine, the first would be
 * followed out of the workspace, and the second would turn a failed task into a fault.
 */
export async function withMountPoints<T>(
  workspace: string,
  binds: Bind[],
  use: (isNew: (to: string) => boolean) => Promise<T>,
): Promise<T> {
  const root = realpathSync.native(workspace);
  const made: MadePoint[] = [];
  try {
    makePlain(root, true, made);
    for (const { from, to } of binds.filter((bind) => isInside(WORKSPACE, bind.to))) {
      const parts = relative(WORKSPACE, to).split("/");
      for (let depth = 1; depth <= parts.length; depth++) {
        const folder = depth < parts.length || statSync(from).isDirectory();
        makePlain(join(root, ...parts.slice(0, depth)), folder, made);
      }
    }
    return await use((to) => made.some(({ path }) => path === join(root, relative(WORKSPACE, to))));
  } finally {
    made.reverse().forEach(removePoint);
  }
}

interface MadePoint {
  path: string;
  link?: string;
}

function makePlain(path: string, folder: boolean, made: MadePoint[]): void {
  const found = lstatSync(path, { throwIfNoEntry: false });
  if (found?.isDirectory() && (found.mode & 0o700) !== 0o700) chmodSync(path, found.mode | 0o700);
  if (folder ? found?.isDirectory() : found?.isFile()) return;

  const link = found?.isSymbolicLink() ? readlinkSync(path) : undefined;
  if (found?.isDirectory())
    renameSync(path, join(dirSync({ tmpdir: dirname(path), prefix: "moved", keep: true }).name, "displaced"));
  else if (found) unlinkSync(path);
  if (folder) mkdirSync(path);
  else writeFileSync(path, "", { flag: "wx" });
  made.push({ path, link });
}

function removePoint({ path, link }: MadePoint): void {
  try {
    if (realpathSync.native(dirname(path)) !== dirname(path)) return;
    const found = lstatSync(path);
    if (found.isDirectory()) rmdirSync(path);
    else if (found.isSymbolicLink() || found.size === 0) unlinkSync(path);
    if (link) symlinkSync(link, path);
  } catch {
    // The program has moved the path or put files in it, which makes it part of its work.
  }
}
