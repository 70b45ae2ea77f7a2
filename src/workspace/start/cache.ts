import { rm, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Digest } from "../../domain/digest.ts";
import type { Host } from "../../domain/project.ts";
import { readJson } from "../../store/documents.ts";
import { makePrivateFolder, writeJson } from "../../store/durable.ts";
import { type Release, tryLock } from "../../store/lock.ts";
import { type Folder, leavesOf } from "../tree.ts";
import { Contents } from "./contents.ts";
import { cacheLimit, evict, isEvictionDue, type Places, recordSchema } from "./evict.ts";
import { Listings } from "./listings.ts";

const LOCK_WAIT_SECONDS = 0.5;

/** Trees that took work to make, by a digest of all that went into them. A record is written last, and whole. */
export class TreeCache {
  readonly contents: Contents;
  readonly listings: Listings;
  readonly #folder: string;
  readonly #places: Places;
  readonly #limit?: number;
  /** Every user shares a lock on the folder, so that nothing is evicted under a trial. */
  #inUse?: Promise<Release>;

  constructor({ cacheDir, env }: Host) {
    this.#folder = join(cacheDir, "start-states");
    this.contents = new Contents(join(this.#folder, "contents"));
    this.listings = new Listings(this.contents);
    this.#places = { records: join(this.#folder, "records"), swept: join(this.#folder, "swept") };
    this.#limit = cacheLimit(env);
  }

  /** The cache may be deleted at any time, so each trial begins with this. */
  async prepare(): Promise<void> {
    await Promise.all([makePrivateFolder(this.contents.folder), makePrivateFolder(this.#places.records)]);
    this.#inUse ??= waitForLock(this.#folder, { shared: true });
    await this.#inUse;
  }

  /** Of all trials and processes that ask for one key, one builds and the others wait. `verify` checks each file. */
  async get(key: Digest, build: () => Promise<Folder>, verify: boolean, signal: AbortSignal): Promise<Folder> {
    const file = join(this.#places.records, `${key}.json`);
    const read = () => this.#read(file, verify).catch(() => undefined);
    const known = await read();
    if (known) return known;
    const lock = join(this.#places.records, `${key}.building`);
    await Promise.all([writeFile(lock, ""), rm(this.#places.swept, { force: true })]);
    const release = await waitForLock(lock, { signal });
    try {
      return (await read()) ?? (await this.#write(file, await build()));
    } finally {
      await release();
    }
  }

  /** The last user to leave cuts the cache down to its limit, if it has grown or a day has passed. */
  async close(): Promise<void> {
    if (!this.#inUse) return;
    await (await this.#inUse)();
    this.#inUse = undefined;
    const release = (await isEvictionDue(this.#places)) && (await tryLock(this.#folder, 0));
    if (release) await evict(this, this.#places, this.#limit).finally(release);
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
}

async function waitForLock(
  path: string,
  { shared, signal }: { shared?: true; signal?: AbortSignal },
): Promise<Release> {
  for (;;) {
    signal?.throwIfAborted();
    const release = await tryLock(path, LOCK_WAIT_SECONDS, { shared });
    if (release) return release;
  }
}
