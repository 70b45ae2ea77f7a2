import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { join, posix, relative } from "node:path";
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
