import { randomUUID } from "node:crypto";
import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { chmod, copyFile, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { type Digest, digestOf } from "../../domain/digest.ts";
import type { PinnedFile } from "../../domain/task.ts";
import { FaultError } from "../../domain/trial.ts";
import { publish } from "../../store/blobs.ts";
import { digestOfFile, SMALL_BYTES, yieldIfBusy } from "../files.ts";
import type { Slot } from "../slot.ts";
import { type Folder, type KnownFile, mapLeaves, type TreeEdit } from "../tree.ts";

const FIRST_MTIME = Date.UTC(2020, 0, 1) / 1000;

/** The files of all start states, each kept once under a hash of its content. Any number of processes may share it. */
export class Contents {
  constructor(readonly folder: string) {}

  pathOf(key: string): string {
    return `${this.folder}/${key}`;
  }

  /** A power cut can leave a file short, so its size is checked. */
  has(key: string, size: number): boolean {
    return statSync(this.pathOf(key), { throwIfNoEntry: false })?.size === size;
  }

  async put(key: string, bytes: Buffer): Promise<void> {
    if (this.has(key, bytes.length)) return;
    if (bytes.length > SMALL_BYTES) return publish(this.folder, key, (draft) => writeFile(draft, bytes));
    // A tree has thousands of small files, for which a trip through the thread pool costs more than the write.
    const draft = this.pathOf(randomUUID());
    writeFileSync(draft, bytes);
    renameSync(draft, this.pathOf(key));
  }

  /**
   * The time follows from the content. So it is the same in every slot, and one git index serves them all; yet git,
   * Python and make still see a change when a file is replaced by another of its size.
   */
  file(key: string, size: number, executable: boolean): KnownFile {
    const mtime = FIRST_MTIME + Number.parseInt(key.slice(0, 6), 16);
    return { kind: "file", source: this.pathOf(key), size, mode: executable ? 0o755 : 0o644, mtime };
  }

  async text(text: string, executable = false): Promise<KnownFile> {
    const bytes = Buffer.from(text);
    await this.put(digestOf(bytes), bytes);
    return this.file(digestOf(bytes), bytes.length, executable);
  }

  /** Takes in a task's files, and refuses one that is no longer what was pinned. */
  async pinned(files: readonly PinnedFile[]): Promise<TreeEdit[]> {
    const edits: TreeEdit[] = [];
    for (const file of files) {
      await yieldIfBusy();
      if ("link" in file) edits.push([file.path, { kind: "link", target: file.link }]);
      else if ("text" in file) edits.push([file.path, await this.text(file.text, file.executable)]);
      else edits.push([file.path, this.file(file.digest, await this.#pin(file.from, file.digest), file.executable)]);
    }
    return edits;
  }

  /** Takes in what a trusted command left in the slot. Sockets and pipes are dropped. */
  adopt(slot: Slot, tree: Folder): Promise<Folder> {
    return mapLeaves(tree, async (leaf, path) => {
      if (leaf.kind !== "found") return leaf;
      if (!leaf.regular) return undefined;
      const source = this.pathOf(await this.#copy(slot.onDisk(path), leaf.size));
      return { kind: "file", source, size: leaf.size, mode: leaf.mode, mtime: leaf.mtime };
    });
  }

  holds(file: KnownFile): boolean {
    return this.has(basename(file.source), file.size);
  }

  async #pin(from: string, digest: Digest): Promise<number> {
    const size = statSync(from, { throwIfNoEntry: false })?.size;
    if (size !== undefined && (this.has(digest, size) || (await this.#copy(from, size)) === digest)) return size;
    const message = `${from} has changed since its task was pinned. Restore it, or start a new run.`;
    throw new FaultError({ cause: "harness", message });
  }

  async #copy(from: string | Buffer, size: number): Promise<Digest> {
    if (size <= SMALL_BYTES) {
      const bytes = readFileSync(from);
      const digest = digestOf(bytes);
      await this.put(digest, bytes);
      return digest;
    }
    const digest = await digestOfFile(from, size);
    if (this.has(digest, size)) return digest;
    await publish(this.folder, digest, (draft) => copyFile(from, draft).then(() => chmod(draft, 0o600)));
    return digest;
  }
}
