import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { isSecret } from "../../corpus/files.ts";
import { GIT_MODE, type GitEntry, git, listTree } from "../../corpus/git.ts";
import { innerPathSchema } from "../../domain/paths.ts";
import type { Host } from "../../domain/project.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { below, decodePath, yieldIfBusy } from "../files.ts";
import { EMPTY, edited, type Folder, type TreeEdit } from "../tree.ts";
import type { Contents } from "./contents.ts";

type TaskCommit = NonNullable<PinnedTask["commit"]>;

const BATCH_BYTES = 32 * 2 ** 20;

/**
 * The commit's files, read from git's objects: nothing uncommitted, and nothing that `export-ignore` would drop.
 * A `repo` that is a subfolder gives that subfolder. Submodules become plain folders.
 */
export async function treeOfCommit(
  { host, contents }: { host: Host; contents: Contents },
  commit: TaskCommit,
  wanted: (path: string, isLink: boolean) => boolean,
): Promise<Folder> {
  async function editsOf({ repo, id }: TaskCommit, prefix: string): Promise<TreeEdit[]> {
    const blobs: GitEntry[] = [];
    let edits: TreeEdit[] = [];
    for (const entry of await listTree(host, repo, id, { sizes: true, decode: decodePath })) {
      await yieldIfBusy();
      const path = below(prefix, entry.path);
      if (!innerPathSchema.safeParse(path).success || !wanted(path, entry.mode === GIT_MODE.link)) continue;
      if (entry.mode !== GIT_MODE.submodule) blobs.push({ ...entry, path });
      else edits = edits.concat(await editsOf(await submodule(host, repo, entry, path), path));
    }
    const links = await fetchBlobs(host, repo, blobs, contents);
    for (const { path, mode, id, size } of blobs) {
      await yieldIfBusy();
      const target = mode === GIT_MODE.link ? links.get(id) : undefined;
      edits.push([path, target ? { kind: "link", target } : contents.file(id, size, mode === GIT_MODE.executable)]);
    }
    return edits;
  }
  return edited(EMPTY, await editsOf(commit, ""));
}

/** The commit's paths that would give a hidden file away: the file's own source, and copies of it under its path. */
export async function hiddenInCommit(host: Host, contents: Contents, task: PinnedTask): Promise<string[]> {
  const [commit, hidden] = [task.commit, task.hidden.filter(isSecret)];
  if (!commit || hidden.length === 0) return [];
  const files = (await contents.pinned(hidden)).flatMap(([path, entry]) =>
    entry?.kind === "file" ? [{ path, source: entry.source }] : [],
  );
  const sources = files.map(({ source }) => `${source}\n`).join("");
  const [ids, listing] = await Promise.all([
    git(host, commit.repo, ["hash-object", "--no-filters", "--stdin-paths"], sources),
    listTree(host, commit.repo, commit.id, { decode: decodePath }),
  ]);
  const origins = new Set(hidden.flatMap((file) => ("from" in file ? [relative(commit.repo, file.from)] : [])));
  const idsOfFiles = ids.toString().split("\n");
  const hiddenIds = new Set(idsOfFiles);
  const found: string[] = [];
  for (const { path, id } of listing) {
    await yieldIfBusy();
    const isCopy =
      hiddenIds.has(id) && files.some((file, at) => idsOfFiles[at] === id && `/${path}`.endsWith(`/${file.path}`));
    if (isCopy || origins.has(path)) found.push(path);
  }
  return found.sort();
}

async function submodule(host: Host, parent: string, entry: GitEntry, path: string): Promise<TaskCommit> {
  const commit = { repo: join(parent, entry.path), id: entry.id };
  const isThere = () => git(host, commit.repo, ["cat-file", "-e", commit.id]).then(Boolean, () => false);
  if (existsSync(join(commit.repo, ".git")) && (await isThere())) return commit;
  throw new Error(
    `The submodule ${path} lacks its commit ${commit.id.slice(0, 12)} in ${commit.repo}. ` +
      "Run `git submodule update --init --recursive`, and `git fetch` in the submodule.",
  );
}

/** Stores the files that the cache lacks, and gives the targets of the links. */
async function fetchBlobs(
  host: Host,
  repo: string,
  blobs: GitEntry[],
  contents: Contents,
): Promise<Map<string, string>> {
  const batches: GitEntry[][] = [];
  let room = 0;
  for (const blob of blobs) {
    await yieldIfBusy();
    if (blob.mode !== GIT_MODE.link && contents.has(blob.id, blob.size)) continue;
    if (room <= 0) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(blob);
    room -= blob.size;
  }
  const links = new Map<string, string>();
  for (const batch of batches) {
    const ids = batch.map(({ id }) => `${id}\n`).join("");
    const output = await git(host, repo, ["cat-file", "--batch", "--buffer"], ids);
    let at = 0;
    for (const { path, mode, id, size } of batch) {
      await yieldIfBusy();
      const header = `${id} blob ${size}\n`;
      const start = at + header.length;
      if (output.toString("latin1", at, start) !== header) throw new Error(`${repo} lacks the content of ${path}.`);
      const bytes = output.subarray(start, start + size);
      if (mode === GIT_MODE.link) links.set(id, decodePath(bytes));
      else await contents.put(id, bytes);
      at = start + size + 1;
    }
  }
  return links;
}
