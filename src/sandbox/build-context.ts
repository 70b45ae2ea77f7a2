import { existsSync } from "node:fs";
import { cp, lstat, readdir, readFile, readlink } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { type Digest, digestOf, digestOfJson } from "../domain/digest.ts";
import { CONFIG_NAME, DATA_FOLDERS } from "../store/layout.ts";

/** Beside each of these files, the names that hold answers. */
const ANSWERS_BESIDE = { "task.yaml": ["hidden", "solution"], [CONFIG_NAME]: DATA_FOLDERS };

/**
 * Copies a Dockerfile's folder without hidden checks, solutions or history, which a `COPY . .` would otherwise
 * put before the agent. Gives the digest of the copy.
 */
export async function copyContext(from: string, to: string, concealed: string[]): Promise<Digest> {
  const isAnswer = (path: string) =>
    path === join(from, ".git") ||
    concealed.includes(path) ||
    Object.entries(ANSWERS_BESIDE).some(
      ([marker, names]) => [marker, ...names].includes(basename(path)) && existsSync(join(dirname(path), marker)),
    );
  await cp(from, to, { recursive: true, verbatimSymlinks: true, filter: (path) => path === from || !isAnswer(path) });
  return digestOfTree(to);
}

async function digestOfTree(path: string): Promise<Digest> {
  const stats = await lstat(path);
  if (stats.isSymbolicLink()) return digestOfJson({ link: await readlink(path) });
  if (stats.isFile()) return digestOfJson({ file: digestOf(await readFile(path)), runs: (stats.mode & 0o100) > 0 });
  const entries: [string, Digest][] = [];
  for (const name of (await readdir(path)).sort()) entries.push([name, await digestOfTree(join(path, name))]);
  return digestOfJson({ entries });
}
