import * as fs from "node:fs";
import { chmod, copyFile, stat, utimes } from "node:fs/promises";
import { FaultError } from "../domain/trial.ts";
import { removeTree } from "../store/scratch.ts";
import { below, encodePath, SMALL_BYTES, yieldIfBusy } from "./files.ts";
import { type DiskFolder, inodeOf } from "./scan.ts";
import { asFolder, type Folder, type KnownFile, type TreeEntry } from "./tree.ts";

/**
 * Turns a place that holds `held` into `wanted`, touching only what differs. It writes only into folders that both
 * trees agree are folders, and never into a file that exists, so no link is followed.
 */
export async function reconcile(place: DiskFolder, held: Folder | undefined, wanted: Folder): Promise<void> {
  const trash = `${place.root}.trash`;
  const onDisk = (path: string): Buffer => encodePath(below(place.root, path));
  let trashed = 0;
  let bulky = false;

  function moveToTrash(from: Buffer): string {
    if (trashed === 0) fs.mkdirSync(trash, { recursive: true });
    const to = `${trash}/${trashed++}`;
    fs.renameSync(from, to);
    return to;
  }

  function remove(at: Buffer, entry: TreeEntry): void {
    if (entry.kind === "link" || (entry.kind !== "folder" && entry.size <= SMALL_BYTES)) fs.unlinkSync(at);
    else {
      moveToTrash(at);
      bulky = true;
    }
  }

  function makeFolder(path: string, mode: number): void {
    fs.mkdirSync(onDisk(path));
    fs.chmodSync(onDisk(path), mode);
    place.inodes.set(path, inodeOf(onDisk(path)));
  }

  /** A new folder with the old one's entries leaves behind its attributes and access lists. */
  async function renew(path: string, old: Folder, mode: number): Promise<void> {
    const aside = moveToTrash(onDisk(path));
    makeFolder(path, mode);
    for (const name of old.entries.keys()) {
      await yieldIfBusy();
      fs.renameSync(encodePath(below(aside, name)), onDisk(below(path, name)));
    }
    fs.rmdirSync(aside);
  }

  async function fill(path: string, old: Folder | undefined, folder: Folder): Promise<void> {
    if (!old) makeFolder(path, folder.mode);
    else if (old.mode !== folder.mode || (old.used && !folder.used)) await renew(path, old, folder.mode);
    for (const [name, entry] of old?.entries ?? []) {
      if (folder.entries.has(name)) continue;
      await yieldIfBusy();
      remove(onDisk(below(path, name)), entry);
    }
    for (const [name, entry] of folder.entries) {
      const before = old?.entries.get(name);
      if (before !== entry) await put(below(path, name), before, entry);
    }
  }

  async function put(path: string, old: TreeEntry | undefined, entry: TreeEntry): Promise<void> {
    await yieldIfBusy();
    if (old?.kind === "link" && entry.kind === "link" && old.target === entry.target) return;
    if (old?.kind === "file" && entry.kind === "file" && old.source === entry.source && old.mode === entry.mode) {
      if (old.mtime !== entry.mtime) fs.utimesSync(onDisk(path), entry.mtime, entry.mtime);
      return;
    }
    if (old && !(old.kind === "folder" && entry.kind === "folder")) remove(onDisk(path), old);
    if (entry.kind === "folder") await fill(path, asFolder(old), entry);
    else if (entry.kind === "link") fs.symlinkSync(encodePath(entry.target), onDisk(path));
    else if (entry.kind === "file") await layFile(entry, onDisk(path));
  }

  if (held !== wanted) await fill("", held, wanted);
  if (bulky) await removeTree(trash);
}

async function layFile({ source, size, mode, mtime }: KnownFile, to: Buffer): Promise<void> {
  const damaged = () => new FaultError({ cause: "harness", message: `The cached file ${source} is damaged.` });
  if (size > SMALL_BYTES) {
    if ((await stat(source)).size !== size) throw damaged();
    await copyFile(source, to, fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE);
    await Promise.all([chmod(to, mode), utimes(to, mtime, mtime)]);
    return;
  }
  const bytes = fs.readFileSync(source);
  if (bytes.length !== size) throw damaged();
  const file = fs.openSync(to, "wx");
  try {
    fs.writeFileSync(file, bytes);
    fs.fchmodSync(file, mode);
    fs.futimesSync(file, mtime, mtime);
  } finally {
    fs.closeSync(file);
  }
}
