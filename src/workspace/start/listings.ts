import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { type Digest, digestOf } from "../../domain/digest.ts";
import { pace } from "../pace.ts";
import type { Folder, TreeEntry } from "../tree.ts";
import type { Contents } from "./contents.ts";

type Line =
  | [name: string, kind: "folder", listing: Digest]
  | [name: string, kind: "link", target: string]
  | [name: string, kind: "file", key: string, size: number, mode: number, mtime: number];

const MOST_REMEMBERED_ENTRIES = 1_000_000;

/** Keeps trees as one listing for each folder, under its digest. Trees loaded here share their equal folders. */
export class Listings {
  readonly #loaded = new Map<Digest, Folder>();
  #remembered = 0;

  constructor(private readonly contents: Contents) {}

  async save(folder: Folder): Promise<Digest> {
    const lines: Line[] = [];
    for (const name of [...folder.entries.keys()].sort()) {
      await pace();
      const entry = folder.entries.get(name);
      if (entry?.kind === "folder") lines.push([name, "folder", await this.save(entry)]);
      if (entry?.kind === "link") lines.push([name, "link", entry.target]);
      if (entry?.kind === "file")
        lines.push([name, "file", basename(entry.source), entry.size, entry.mode, entry.mtime]);
    }
    const bytes = Buffer.from(JSON.stringify({ mode: folder.mode, lines }));
    const digest = digestOf(bytes);
    await this.contents.put(digest, bytes);
    return digest;
  }

  async load(digest: Digest): Promise<Folder> {
    const known = this.#loaded.get(digest);
    if (known) return known;
    const { mode, lines } = this.#read(digest);
    const entries = new Map<string, TreeEntry>();
    for (const line of lines) {
      await pace();
      entries.set(line[0], await this.#entryOf(line));
    }
    this.#remembered += lines.length;
    if (this.#remembered > MOST_REMEMBERED_ENTRIES) {
      this.#loaded.clear();
      this.#remembered = 0;
    }
    const folder: Folder = { kind: "folder", mode, entries };
    this.#loaded.set(digest, folder);
    return folder;
  }

  /** The size of each of the contents that a saved tree needs, but for those that are `known` with all that they need. */
  async sizesOf(digest: Digest, known: Set<string>, sizes = new Map<string, number>()): Promise<Map<string, number>> {
    if (known.has(digest) || sizes.has(digest)) return sizes;
    await pace();
    const { lines, size } = this.#read(digest);
    sizes.set(digest, size);
    for (const line of lines) {
      if (line[1] === "folder") await this.sizesOf(line[2], known, sizes);
      if (line[1] === "file" && !known.has(line[2])) sizes.set(line[2], line[3]);
    }
    return sizes;
  }

  /** Bytes that match their digest are what `save` wrote, so they need no schema. */
  #read(digest: Digest): { mode: number; lines: Line[]; size: number } {
    const bytes = readFileSync(this.contents.pathOf(digest));
    if (digestOf(bytes) !== digest) throw new Error(`The cached listing ${digest} is damaged.`);
    return { ...JSON.parse(bytes.toString()), size: bytes.length };
  }

  #entryOf(line: Line): TreeEntry | Promise<TreeEntry> {
    if (line[1] === "folder") return this.load(line[2]);
    if (line[1] === "link") return { kind: "link", target: line[2] };
    const [, kind, key, size, mode, mtime] = line;
    return { kind, source: this.contents.pathOf(key), size, mode, mtime };
  }
}
