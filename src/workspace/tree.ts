import { posix } from "node:path";
import { below, yieldIfBusy } from "./files.ts";

/** A tree is never changed. Trees share what they have in common, so comparing two costs only what differs. */
export type TreeEntry = Folder | Leaf;
export type Leaf = KnownFile | Link | UncachedFile;

export interface Folder {
  kind: "folder";
  mode: number;
  entries: ReadonlyMap<string, TreeEntry>;
  /** A sandbox has changed the folder itself, perhaps in ways that no listing shows. */
  used?: boolean;
}

interface FileFacts {
  size: number;
  mode: number;
  /** In seconds. */
  mtime: number;
}

/** A file with a copy at `source`, where no sandbox reaches. */
export interface KnownFile extends FileFacts {
  kind: "file";
  source: string;
}

export interface Link {
  kind: "link";
  target: string;
}

/** What a sandbox left in a slot. It exists only there. */
export interface UncachedFile extends FileFacts {
  kind: "found";
  regular: boolean;
}

/** An entry to put at a path; without one, the path is removed. */
export type TreeEdit = [path: string, entry: TreeEntry | undefined];

export const EMPTY: Folder = { kind: "folder", mode: 0o755, entries: new Map() };

export const asFolder = (entry: TreeEntry | undefined): Folder | undefined =>
  entry?.kind === "folder" ? entry : undefined;

export function entryAt(tree: Folder, path: string): TreeEntry | undefined {
  return path.split("/").reduce<TreeEntry | undefined>((entry, name) => asFolder(entry)?.entries.get(name), tree);
}

/** Whatever lies where an edit needs a folder, a link included, gives way to one. */
export async function edited(tree: Folder, edits: Iterable<TreeEdit>): Promise<Folder> {
  type Draft = Folder & { entries: Map<string, TreeEntry> };
  const drafts = new Set<Folder>();
  const draftOf = (folder: Folder): Draft => {
    const draft = drafts.has(folder) ? folder : { ...folder, entries: new Map(folder.entries) };
    drafts.add(draft);
    return draft as Draft;
  };
  const root = draftOf(tree);
  for (const [path, entry] of edits) {
    await yieldIfBusy();
    if (!entry && !entryAt(root, path)) continue;
    let folder = root;
    for (const name of path.split("/").slice(0, -1)) {
      const inner = draftOf(asFolder(folder.entries.get(name)) ?? EMPTY);
      folder.entries.set(name, inner);
      folder = inner;
    }
    if (entry) folder.entries.set(posix.basename(path), entry);
    else folder.entries.delete(posix.basename(path));
  }
  return root;
}

/** Makes the files look newer than whatever was built from their earlier versions. */
export function justWritten(edits: TreeEdit[]): TreeEdit[] {
  const mtime = Date.now() / 1000;
  return edits.map(([path, entry]) => [path, entry?.kind === "file" ? { ...entry, mtime } : entry]);
}

/** Replaces each leaf by what `change` gives. A folder that loses all its entries goes too. */
export async function mapLeaves(
  tree: Folder,
  change: (leaf: Leaf, path: string) => Leaf | undefined | Promise<Leaf | undefined>,
  at = "",
): Promise<Folder> {
  const entries = new Map<string, TreeEntry>();
  for (const [name, entry] of tree.entries) {
    await yieldIfBusy();
    const path = below(at, name);
    const next = await (entry.kind === "folder" ? mapLeaves(entry, change, path) : change(entry, path));
    const emptied = asFolder(next)?.entries.size === 0 && asFolder(entry)?.entries.size !== 0;
    if (next && !emptied) entries.set(name, next);
  }
  return { ...tree, entries };
}

export async function leavesOf(tree: Folder): Promise<[path: string, leaf: Leaf][]> {
  const leaves: [string, Leaf][] = [];
  await mapLeaves(tree, (leaf, path) => void leaves.push([path, leaf]));
  return leaves;
}

const MOST_LINKS = 40;

/** Where a path leads once the tree's links are followed. Nowhere, if one leads out of the tree. */
export function followLinks(tree: Folder, path: string, links = 0): string | undefined {
  const names = posix.normalize(path).split("/");
  if (names[0] === "" || names[0] === ".." || links > MOST_LINKS) return undefined;
  for (let depth = 1; depth <= names.length; depth++) {
    const entry = entryAt(tree, names.slice(0, depth).join("/"));
    if (entry?.kind !== "link") continue;
    if (entry.target.startsWith("/")) return undefined;
    return followLinks(tree, posix.join(...names.slice(0, depth - 1), entry.target, ...names.slice(depth)), links + 1);
  }
  return names.join("/");
}
