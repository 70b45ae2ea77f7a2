import { isAbsolute, relative } from "node:path";
import { z } from "zod";

/** Where a sandbox shows the workspace. */
export const WORKSPACE = "/workspace";

/** A path that stays inside the folder it is joined to, and out of git's own files. */
export const innerPathSchema = z
  .string()
  .refine(
    (path) => !path.includes("\0") && path.split("/").every((part) => !["", ".", "..", ".git"].includes(part)),
    'expected a relative path without ".", ".." or ".git" in it',
  );

export function isInside(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return steps !== ".." && !steps.startsWith("../") && !isAbsolute(steps);
}
