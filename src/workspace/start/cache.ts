import { readFileSync, rmSync } from "node:fs";
import { opendir, readdir, rm, stat, statfs, utimes, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { sum } from "simple-statistics";
import { z } from "zod";
import { type Digest, digestOf, digestSchema } from "../../domain/digest.ts";
import { ifMissing, UserError } from "../../domain/errors.ts";
import type { Host } from "../../domain/project.ts";
import { DAY } from "../../domain/time.ts";
import { MB } from "../../sandbox/limits.ts";
import { readJson } from "../../store/documents.ts";
import { makePrivateFolder, writeJson } from "../../store/durable.ts";
import { type Release, tryLock, waitForLock } from "../../store/lock.ts";
import { yieldIfBusy } from "../files.ts";
import { type Folder, leavesOf, type TreeEntry } from "../tree.ts";
import { Contents } from "./contents.ts";

const KEPT_UNUSED_MS = 14 * DAY;
const DEFAULT_MB = 10_240;
const MOST_SHARE_OF_DISK = 1 / 4;

const recordSchema = z.object({ schemaVersion: z.literal(1), tree: digestSchema });

/** Trees that took work to make, by a digest of all that went into them. A record is written last, and whole. */
export class TreeCache {
  readonly contents: Contents;
  readonly listings: Listings;
  readonly #folder: string;
  readonly #records: string;
  /** A file that is written after an eviction, and removed when the cache grows. */
  readonly #swept: string;
  readonly #limit?: number;
  /** Every user shares a lock on the folder, so that nothing is evicted under a trial. */
  #inUse?: Promise<Release>;

  constructor({ cacheDir, env }: Host) {
    this.#folder = join(cacheDir, "start-states");
    this.contents = new Contents(join(this.#folder, "contents"));
    this.listings = new Listings(this.contents);
    this.#records = join(this.#folder, "records");
    this.#swept = join(this.#folder, "swept");
    this.#limit = cacheLimit(env);
  }

  /** The cache may be deleted at any time, so each trial begins with this. */
  async prepare(): Promise<void> {
    await Promise.all([makePrivateFolder(this.contents.folder), makePrivateFolder(this.#records)]);
    this.#inUse ??= waitForLock(this.#folder, { shared: true });
    await this.#inUse;
  }

  /** Of all trials and processes that ask for one key, one builds and the others wait. `verify` checks each file. */
  async get(key: Digest, build: () => Promise<Folder>, { verify, signal }: { verify: boolean; signal: AbortSignal }) {
    const file = join(this.#records, `${key}.json`);
    const read = () => this.#read(file, verify).catch(() => undefined);
    const known = await read();
    if (known) return known;
    const lock = join(this.#records, `${key}.building`);
    await Promise.all([writeFile(lock, ""), rm(this.#swept, { force: true })]);
    const release = await waitForLock(lock, { signal });
    return read()
      .then(async (built) => built ?? this.#write(file, await build()))
      .finally(release);
  }

  /** The last user to leave cuts the cache down to its limit, if it has grown or a day has passed. */
  async close(): Promise<void> {
    if (!this.#inUse) return;
    await (await this.#inUse)();
    this.#inUse = undefined;
    const release = (await ageOf(this.#swept)) > DAY && (await tryLock(this.#folder, 0));
    if (release) await this.#evict().finally(release);
  }

  async #read(file: string, verify: boolean): Promise<Folder | undefined> {
    await utimes(file, new Date(), new Date());
    const tree = await this.listings.load((await readJson(file, recordSchema)).tree);
    const leaves = verify ? await leavesOf(tree) : [];
    return leaves.every(([, leaf]) => leaf.kind !== "file" || this.contents.holds(leaf)) ? tree : undefined;
  }

  async #write(file: string, built: Folder): Promise<Folder> {
    const tree = await this.listings.save(built);
    await writeJson(file, { schemaVersion: 1, tree });
    return this.listings.load(tree);
  }

  /** Keeps the most recently used records that fit, and the contents that they need. No one else may be using the cache. */
  async #evict(): Promise<void> {
    const { blocks, bsize } = await statfs(this.#records);
    let room = this.#limit ?? Math.min(DEFAULT_MB * MB, blocks * bsize * MOST_SHARE_OF_DISK || Infinity);
    const files = (await readdir(this.#records)).map((name) => join(this.#records, name));
    const aged = await Promise.all(files.map(async (file) => ({ file, age: await ageOf(file) })));
    const kept = new Set<string>();
    for (const { file, age } of aged.sort((a, b) => a.age - b.age)) {
      // A lock or a damaged record holds on to nothing.
      const needed = await readJson(file, recordSchema)
        .then(({ tree }) => this.listings.sizesOf(tree, kept))
        .catch(() => undefined);
      const bytes = sum([...(needed?.values() ?? [])].map((size) => Math.ceil(size / bsize) * bsize));
      if (!needed || age > KEPT_UNUSED_MS || bytes > room) await rm(file, { recursive: true, force: true });
      else {
        room -= bytes;
        for (const key of needed.keys()) kept.add(key);
      }
    }
    for await (const { name } of await opendir(this.contents.folder)) {
      await yieldIfBusy();
      if (!kept.has(name)) rmSync(this.contents.pathOf(name), { force: true });
    }
    await writeFile(this.#swept, "\n");
  }
}

/** In bytes, if the user has stated one. */
function cacheLimit({ EVOLVE_CACHE_MB: stated }: Host["env"]): number | undefined {
  if (!stated) return undefined;
  if (Number(stated) >= 0) return Number(stated) * MB;
  const hint = `Set it to a number of megabytes, such as ${DEFAULT_MB}.`;
  throw new UserError({ code: "invalid-input", message: `EVOLVE_CACHE_MB is "${stated}".`, hint });
}

/** A time in the future comes from a wrong clock, and must not keep a file new until then. */
async function ageOf(file: string): Promise<number> {
  return Math.abs(Date.now() - ((await stat(file).catch(ifMissing))?.mtimeMs ?? -Infinity));
}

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
      await yieldIfBusy();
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
      await yieldIfBusy();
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
    await yieldIfBusy();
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
