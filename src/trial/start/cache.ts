import { opendir, readdir, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { lock } from "proper-lockfile";
import { z } from "zod";
import { type Digest, digestSchema } from "../../domain/digest.ts";
import { ifMissing } from "../../domain/errors.ts";
import { DAY } from "../../domain/time.ts";
import { readJson } from "../../store/documents.ts";
import { makePrivateFolder, writeJson } from "../../store/durable.ts";
import { type Folder, leavesOf } from "../workspace/tree.ts";
import { Contents } from "./contents.ts";
import { Listings } from "./listings.ts";

const KEPT_UNUSED_MS = 14 * DAY;
const LOCK_STALE_MS = 5000;
const LOCK_POLL_MS = 20;

const recordSchema = z.object({ schemaVersion: z.literal(1), tree: digestSchema });

/** Trees that took work to make, by a digest of all that went into them. A record is written last, and whole. */
export class TreeCache {
  readonly contents: Contents;
  readonly listings: Listings;
  readonly #records: string;
  readonly #swept: string;

  constructor(cacheDir: string) {
    const folder = join(cacheDir, "start-states");
    this.contents = new Contents(join(folder, "contents"));
    this.listings = new Listings(this.contents);
    this.#records = join(folder, "records");
    this.#swept = join(folder, "swept");
  }

  /** The cache may be deleted at any time, so each trial begins with this. */
  async prepare(): Promise<void> {
    await Promise.all([makePrivateFolder(this.contents.folder), makePrivateFolder(this.#records)]);
  }

  /** Of all trials and processes that ask for one key, one builds and the others wait. `verify` checks each file. */
  async get(key: Digest, build: () => Promise<Folder>, verify: boolean, signal: AbortSignal): Promise<Folder> {
    const file = join(this.#records, `${key}.json`);
    const read = () => this.#read(file, verify).catch(() => undefined);
    for (;;) {
      const known = await read();
      if (known) return known;
      const release = await tryLock(file);
      if (!release) {
        await setTimeout(LOCK_POLL_MS, undefined, { signal });
        continue;
      }
      try {
        return (await read()) ?? (await this.#write(file, await build()));
      } finally {
        await release().catch(() => undefined);
      }
    }
  }

  /** Once a day, removes the records that no trial has used lately, and the contents that only they needed. */
  async evict(): Promise<void> {
    if (!(await isOlder(this.#swept, DAY))) return;
    await this.prepare();
    await writeFile(this.#swept, "\n");
    const keys = { listings: new Set<string>(), files: new Set<string>() };
    for (const name of await readdir(this.#records)) {
      const file = join(this.#records, name);
      if (await isOlder(file, KEPT_UNUSED_MS)) await rm(file, { recursive: true, force: true });
      else {
        // A lock or a damaged record holds on to nothing.
        await readJson(file, recordSchema)
          .then(({ tree }) => this.listings.collectKeys(tree, keys))
          .catch(() => undefined);
      }
    }
    for await (const { name } of await opendir(this.contents.folder)) {
      if (keys.listings.has(name) || keys.files.has(name)) continue;
      const file = this.contents.pathOf(name);
      if (await isOlder(file, KEPT_UNUSED_MS)) await rm(file, { force: true });
    }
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

/** Losing the lock costs only a second build, so that is not an error. */
function tryLock(file: string): Promise<(() => Promise<void>) | undefined> {
  return lock(file, { realpath: false, stale: LOCK_STALE_MS, onCompromised() {} }).catch((error) => {
    if (error.code !== "ELOCKED") throw error;
    return undefined;
  });
}

async function isOlder(file: string, ms: number): Promise<boolean> {
  return ((await stat(file).catch(ifMissing))?.mtimeMs ?? 0) < Date.now() - ms;
}
