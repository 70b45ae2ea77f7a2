import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { git } from "../../corpus/git.ts";
import { isSecret } from "../../corpus/secret.ts";
import { innerPathSchema, isInside } from "../../domain/paths.ts";
import type { Host } from "../../domain/project.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { below, decodePath, nulSeparated } from "../names.ts";
import { pace } from "../pace.ts";
import { type Edit, EMPTY, edited, type Folder } from "../tree.ts";
import type { Contents } from "./contents.ts";

type Commit = NonNullable<PinnedTask["commit"]>;

interface Blob {
  path: string;
  mode: string;
  id: string;
  size: number;
}

const LINK = "120000";
const SUBMODULE = "160000";
const BATCH_BYTES = 32 * 2 ** 20;

/**
 * The commit's files, read from git's objects: nothing uncommitted, and nothing that `export-ignore` would drop.
 * A `repo` that is a subfolder gives that subfolder. Submodules become plain folders.
 */
export async function treeOfCommit(
  { host, contents }: { host: Host; contents: Contents },
  commit: Commit,
  wanted: (path: string, isLink: boolean) => boolean,
): Promise<Folder> {
  async function editsOf({ repo, id }: Commit, prefix: string): Promise<Edit[]> {
    const blobs: Blob[] = [];
    let edits: Edit[] = [];
    for (const line of nulSeparated(await git(host, repo, ["ls-tree", "-r", "-l", "-z", id]))) {
      await pace();
      const [, mode = "", id = "", size, inner = ""] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(line) ?? [];
      const path = below(prefix, inner);
      if (!innerPathSchema.safeParse(path).success || !wanted(path, mode === LINK)) continue;
      if (mode !== SUBMODULE) blobs.push({ path, mode, id, size: Number(size) });
      else edits = edits.concat(await editsOf(await submodule(host, { repo: join(repo, inner), id }, path), path));
    }
    const links = await fetchBlobs(host, repo, blobs, contents);
    for (const { path, mode, id, size } of blobs) {
      await pace();
      const target = mode === LINK ? links.get(id) : undefined;
      edits.push([path, target ? { kind: "link", target } : contents.file(id, size, mode === "100755")]);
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
    git(host, commit.repo, ["ls-tree", "-r", "-z", commit.id]),
  ]);
  const paths = hidden.flatMap((file) =>
    "from" in file && isInside(commit.repo, file.from) ? [relative(commit.repo, file.from)] : [],
  );
  const found = paths.filter((path) => listing.includes(`\t${path}\0`));
  for (const [index, id] of ids.toString().split("\n", files.length).entries()) {
    await pace();
    for (let at = listing.indexOf(`${id}\t`); at >= 0; at = listing.indexOf(`${id}\t`, at + 1)) {
      const path = decodePath(listing.subarray(at + id.length + 1, listing.indexOf(0, at)));
      if (`/${path}`.endsWith(`/${files[index]?.path}`)) found.push(path);
    }
  }
  return [...new Set(found)].sort();
}

async function submodule(host: Host, commit: Commit, path: string): Promise<Commit> {
  const isThere = () => git(host, commit.repo, ["cat-file", "-e", commit.id]).then(Boolean, () => false);
  if (existsSync(join(commit.repo, ".git")) && (await isThere())) return commit;
  throw new Error(
    `The submodule ${path} lacks its commit ${commit.id.slice(0, 12)} in ${commit.repo}. ` +
      "Run `git submodule update --init --recursive`, and `git fetch` in the submodule.",
  );
}

/** Stores the files that the cache lacks, and gives the targets of the links. */
async function fetchBlobs(host: Host, repo: string, blobs: Blob[], contents: Contents): Promise<Map<string, string>> {
  const batches: Blob[][] = [];
  let room = 0;
  for (const blob of blobs) {
    await pace();
    if (blob.mode !== LINK && contents.has(blob.id, blob.size)) continue;
    if (room <= 0) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(blob);
    room -= blob.size;
  }
  const links = new Map<string, string>();
  for (const batch of batches) {
    const output = await git(
      host,
      repo,
      ["cat-file", "--batch", "--buffer"],
      batch.map(({ id }) => `${id}\n`).join(""),
    );
    let at = 0;
    for (const { path, mode, id, size } of batch) {
      await pace();
      const header = `${id} blob ${size}\n`;
      const start = at + header.length;
      if (output.toString("latin1", at, start) !== header) throw new Error(`${repo} lacks the content of ${path}.`);
      const bytes = output.subarray(start, start + size);
      if (mode === LINK) links.set(id, decodePath(bytes));
      else await contents.put(id, bytes);
      at = start + size + 1;
    }
  }
  return links;
}
