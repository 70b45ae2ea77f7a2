import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { folderMatcher } from "../domain/targets.ts";
import type { Change } from "../domain/trial.ts";
import { below, encodePath, haveSameBytes, yieldIfBusy } from "./files.ts";
import { withoutIgnored } from "./ignore.ts";
import { type FileDifference, type FileVersion, unifiedDiff } from "./patch.ts";
import { WorkspaceTooLarge } from "./scan.ts";
import { asFolder, EMPTY, entryAt, type Folder, type Leaf, type TreeEntry } from "./tree.ts";
import type { Workspace } from "./workspaces.ts";

export const MOST_FILE_BYTES = 2 ** 20;
const MOST_TEXT_BYTES = 64 * 2 ** 20;
const MOST_CHANGES = 50_000;
const CACHES = /(^|\/)(node_modules|\.?venv|__pycache__|\.\w*cache)(\/|$)/;

/** What the agent did to its workspace. */
export interface Capture {
  /** Its work, with all that git ignores as it was at the start. */
  result: Folder;
  changes: Change[];
  /** What it wrote among those, less the caches that any test run writes. */
  ignored: string[];
  patch: string;
  linesChanged: number;
}

/** Reads the workspace without trusting it: no git, no link followed, no special file opened. Throws `WorkspaceTooLarge`. */
export async function capture(workspace: Workspace, outputs: string[]): Promise<Capture> {
  const { slot, files, tracked } = workspace;
  const keep = outputs.length > 0 ? folderMatcher(outputs) : undefined;
  const ignored: string[] = [];
  const onUndone = (path: string) => CACHES.test(path) || ignored.push(path);
  const result = await withoutIgnored(files, await slot.look(), { rules: files, tracked, keep, onUndone });
  const read = versionReader(workspace);
  const changed: FileDifference[] = [];
  for await (const [path, before, after] of differences("", files, result)) {
    if (!after && !entryAt(tracked, path) && !keep?.(path)) continue;
    if (before && after && (await isUnchanged(before, after, slot.onDisk(path)))) continue;
    if (changed.length === MOST_CHANGES) throw new WorkspaceTooLarge("The agent changed over 50,000 files.");
    changed.push({ path, after: after && (await read(path, after)), before: before && (await read(path, before)) });
  }
  return { result, ignored, changes: changed.map(changeOf), ...(await unifiedDiff(changed)) };
}

type Difference = [path: string, before: Leaf | undefined, after: Leaf | undefined];

async function* differences(at: string, before: Folder, after: Folder): AsyncGenerator<Difference> {
  const names = [...new Set([...before.entries.keys(), ...after.entries.keys()])];
  for (const name of names.filter((name) => before.entries.get(name) !== after.entries.get(name)).sort()) {
    if (name === ".git") continue;
    await yieldIfBusy();
    const [old, now, path] = [before.entries.get(name), after.entries.get(name), below(at, name)];
    if (asLeaf(old) || asLeaf(now)) yield [path, asLeaf(old), asLeaf(now)];
    if (asFolder(old) || asFolder(now)) yield* differences(path, asFolder(old) ?? EMPTY, asFolder(now) ?? EMPTY);
  }
}

const asLeaf = (entry: TreeEntry | undefined): Leaf | undefined => (entry?.kind === "folder" ? undefined : entry);

async function isUnchanged(before: Leaf, after: Leaf, onDisk: Buffer): Promise<boolean> {
  if (before.kind === "link") return after.kind === "link" && after.target === before.target;
  if (before.kind !== "file" || after.kind === "link" || (after.kind === "found" && !after.regular)) return false;
  if (before.size !== after.size || (before.mode ^ after.mode) & 0o100) return false;
  return haveSameBytes(before.source, onDisk, before.size);
}

function versionReader({ slot }: Workspace): (path: string, leaf: Leaf) => Promise<FileVersion> {
  let room = MOST_TEXT_BYTES;
  return async (path, leaf) => {
    if (leaf.kind === "link") return { kind: "link", mode: "120000", text: encodePath(leaf.target).toString() };
    const mode = leaf.mode & 0o100 ? "100755" : "100644";
    if (leaf.kind === "found" && !leaf.regular) return { kind: "special", mode };
    if (leaf.size > Math.min(MOST_FILE_BYTES, room)) return { kind: "oversized", mode };
    const bytes = await readFile(leaf.kind === "file" ? leaf.source : slot.onDisk(path));
    if (bytes.includes(0) || !isUtf8(bytes)) return { kind: "binary", mode };
    room -= leaf.size;
    return { kind: "text", mode, text: bytes.toString() };
  };
}

function changeOf({ path, before, after }: FileDifference): Change {
  if (!after) return { path, status: "deleted", kind: before?.kind ?? "special" };
  const status = before ? "modified" : "added";
  return { path, status, kind: after.kind, ...(after.kind === "text" && { text: after.text }) };
}
