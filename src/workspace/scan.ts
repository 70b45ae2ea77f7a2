import { chmodSync, lstatSync, readlinkSync, type Stats, statfsSync, statSync, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { execa } from "execa";
import { below, decodePath, encodePath, haveSameBytes, nulSeparated, yieldIfBusy } from "./files.ts";
import { asFolder, type Folder, type TreeEntry, type UncachedFile } from "./tree.ts";

/** A folder on disk. `inodes` has each folder in it, to tell it from another that was moved to its path. */
export interface DiskFolder {
  root: string;
  inodes: Map<string, bigint>;
}

/** A sandbox left more than evolve is willing to look at. That is the work of what ran in it, and no fault. */
export class WorkspaceTooLarge extends Error {}

const MOST_ENTRIES = 1_000_000;
const MOST_PATH_BYTES = 3800;
/** tmpfs and ramfs, where a write through a memory map changes none of a file's times. */
const IN_MEMORY = [0x01021994, 0x858458f6];

/**
 * What the place holds now, given that it held `held` and that only `changed` paths were touched (any, if missing).
 * It follows no link and opens no file that was touched. What its owner could not read is made readable.
 */
export async function scan(place: DiskFolder, held: Folder, changed: Set<string> | undefined): Promise<Folder> {
  const affected = changed && (await withAncestors(changed));
  const inMemory = IN_MEMORY.includes(statfsSync(place.root).type);
  let seen = 0;

  async function look(path: string, known: TreeEntry | undefined): Promise<TreeEntry> {
    if (known && affected && !affected.has(path)) return inMemory ? compared(place, path, known) : known;
    await yieldIfBusy();
    if (++seen > MOST_ENTRIES) throw new WorkspaceTooLarge("The workspace holds over 1,000,000 new files.");
    const onDisk = encodePath(below(place.root, path));
    if (onDisk.length > MOST_PATH_BYTES) throw new WorkspaceTooLarge(`The path ${path.slice(0, 100)}... is too long.`);
    const stats = lstatSync(onDisk);
    if (stats.isSymbolicLink()) return { kind: "link", target: decodePath(readlinkSync(onDisk, "buffer")) };
    if (!stats.isDirectory()) return found(onDisk, stats);

    const mode = (stats.mode & 0o7777) | 0o700;
    if ((stats.mode & 0o700) !== 0o700) chmodSync(onDisk, mode);
    // Moving a folder leaves the times of its contents alone.
    const inode = inodeOf(onDisk);
    const before = place.inodes.get(path) === inode ? asFolder(known) : undefined;
    place.inodes.set(path, inode);
    const used = !before || !changed || changed.has(path);
    const names = used ? (await readdir(onDisk, "buffer")).map(decodePath) : before.entries.keys();
    const entries = new Map<string, TreeEntry>();
    for (const name of names) {
      await yieldIfBusy();
      entries.set(name, await look(below(path, name), before?.entries.get(name)));
    }
    return { kind: "folder", mode, entries, used: used || before.used };
  }
  return (await look("", held)) as Folder;
}

/** An entry that seems untouched, with each file that differs from its source as it is now. */
async function compared(place: DiskFolder, path: string, known: TreeEntry): Promise<TreeEntry> {
  await yieldIfBusy();
  if (known.kind === "file") {
    const onDisk = encodePath(below(place.root, path));
    return (await haveSameBytes(known.source, onDisk, known.size)) ? known : found(onDisk, lstatSync(onDisk));
  }
  if (known.kind !== "folder") return known;
  let differing: Map<string, TreeEntry> | undefined;
  for (const [name, entry] of known.entries) {
    const now = await compared(place, below(path, name), entry);
    if (now !== entry) differing = (differing ?? new Map(known.entries)).set(name, now);
  }
  return differing ? { ...known, entries: differing } : known;
}

export const inodeOf = (path: Buffer): bigint => lstatSync(path, { bigint: true }).ino;

function found(onDisk: Buffer, stats: Stats): UncachedFile {
  const mode = stats.mode & 0o777;
  if (stats.isFile() && !(mode & 0o400)) chmodSync(onDisk, mode | 0o400);
  return { kind: "found", regular: stats.isFile(), size: stats.size, mode, mtime: Math.floor(stats.mtimeMs / 1000) };
}

async function withAncestors(paths: Set<string>): Promise<Set<string>> {
  const all = new Set(paths);
  // A set's iterator also visits what is added on the way.
  for (const path of all) {
    await yieldIfBusy();
    all.add(path.slice(0, Math.max(0, path.lastIndexOf("/"))));
  }
  return all;
}

/** `find` stops here. No trial that prints more could be captured anyway. */
const MOST_LISTING_BYTES = 64 * 2 ** 20;
/** The two clocks of `clockOffset` differ by this much through rounding alone. */
const CLOCK_NOISE_MS = 3;

/** Lists the paths that have changed since; "" is the root. Gives nothing when that cannot be told. */
export type ListChanges = () => Promise<Set<string> | undefined>;

/**
 * Marks this moment by the ctime of `file`. No program can set a ctime, so all that it touches later is newer.
 * Resolves once the clock has ticked, since a change within the mark's own tick would not be newer than it.
 */
export async function watchChanges(root: string, file: string): Promise<ListChanges> {
  const clockOffset = Date.now() - performance.now();
  // After the clock is set back, as WSL2 does, a later change can look older than the mark. The monotonic clock is
  // read first, so that a pause between the two readings cannot look like that.
  const wasSetBack = () => performance.now() + clockOffset - CLOCK_NOISE_MS > Date.now();
  const marked = stamp(file);
  while (stamp(`${file}.probe`) <= marked && !wasSetBack()) await setTimeout(1);
  return async () => {
    const { failed, stdout } = await execa("find", [root, "-cnewer", file, "-printf", "%P\\0"], {
      encoding: "buffer",
      stdin: "ignore",
      stderr: "ignore",
      maxBuffer: MOST_LISTING_BYTES,
      reject: false,
    });
    if (failed || wasSetBack()) return undefined;
    const changed = new Set<string>();
    for (const path of nulSeparated(Buffer.from(stdout))) {
      await yieldIfBusy();
      changed.add(path);
    }
    return changed;
  };
}

function stamp(file: string): bigint {
  writeFileSync(file, ".", { flag: "a" });
  return statSync(file, { bigint: true }).ctimeNs;
}
