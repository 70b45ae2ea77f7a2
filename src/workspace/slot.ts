import { copyFile, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { removeTree, temporaryFolder } from "../store/scratch.ts";
import { below, encodePath } from "./files.ts";
import { reconcile } from "./reconcile.ts";
import { type DiskFolder, type ListChanges, scan, watchChanges } from "./scan.ts";
import { type Folder, mapLeaves } from "./tree.ts";

const MOST_SAVED_BYTES = 2 ** 30;

/** A plain folder that trials use in turn. It knows what it holds, so it becomes another tree by changing the rest. */
export class Slot {
  readonly path: string;
  readonly #folder: string;
  readonly #place: DiskFolder;
  /** Missing at first, and after a failure half way: the folder is then made anew. */
  #held: Folder | undefined;
  /** Set while others may have written since `#held` was true. */
  #changes: ListChanges | undefined;

  static async open(parent: string): Promise<Slot> {
    return new Slot(await temporaryFolder(parent, "slot"));
  }

  private constructor(folder: string) {
    this.#folder = folder;
    this.path = join(folder, "workspace");
    this.#place = { root: this.path, inodes: new Map() };
  }

  /** Lets other programs write. They must all be gone when `use` ends. */
  async lend<T>(use: (path: string) => Promise<T>): Promise<T> {
    this.#changes ??= await watchChanges(this.path, join(this.#folder, "mark"));
    return use(this.path);
  }

  /** What the folder holds now. */
  async look(): Promise<Folder> {
    const [held, changes] = [this.#held, this.#changes];
    if (!held) throw new Error("The workspace is in no known state.");
    if (!changes) return held;
    this.#held = this.#changes = undefined;
    this.#held = await scan(this.#place, held, await changes());
    return this.#held;
  }

  async become(tree: Folder): Promise<void> {
    const held = await this.look().catch(() => undefined);
    this.#held = this.#changes = undefined;
    if (!held) await this.#clear();
    await reconcile(this.#place, held, tree);
    this.#held = tree;
  }

  /** Runs `use`, and then undoes what it wrote. */
  async undoing<T>(use: () => Promise<T>): Promise<T> {
    const saved = await temporaryFolder(this.#folder, "saved");
    let [count, bytes] = [0, 0];
    const before = await mapLeaves(await this.look(), async (leaf, path) => {
      if (leaf.kind !== "found" || !leaf.regular || bytes + leaf.size > MOST_SAVED_BYTES) return leaf;
      bytes += leaf.size;
      const source = join(saved, String(count++));
      await copyFile(this.onDisk(path), source);
      return { kind: "file", source, size: leaf.size, mode: leaf.mode, mtime: leaf.mtime };
    });
    this.#held = before;
    try {
      const result = await use();
      await this.look();
      await this.become(before);
      return result;
    } finally {
      // Files that still name these copies are the agent's, and a later call must copy them again.
      this.#held &&= await mapLeaves(this.#held, (leaf) =>
        leaf.kind === "file" && leaf.source.startsWith(saved) ? { ...leaf, kind: "found", regular: true } : leaf,
      );
      await rm(saved, { recursive: true });
    }
  }

  onDisk(path: string): Buffer {
    return encodePath(below(this.path, path));
  }

  close(): Promise<void> {
    return removeTree(this.#folder);
  }

  async #clear(): Promise<void> {
    if (this.#place.inodes.size > 0) await removeTree(this.#folder);
    this.#place.inodes.clear();
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
  }
}
