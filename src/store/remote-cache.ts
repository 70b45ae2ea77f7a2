import { randomUUID } from "node:crypto";
import { readdir, rename, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import { DAY } from "../domain/time.ts";
import { makePrivateFolder } from "./durable.ts";

const KEPT_UNUSED_MS = 14 * DAY;

/** The files and folders that a worker has fetched, by name. Any number of processes may share it. */
export class RemoteCache {
  readonly #folder: string;
  readonly #arriving = new Map<string, Promise<string>>();

  constructor(cacheDir: string) {
    this.#folder = join(cacheDir, "fetched");
  }

  /** Its path. If it is missing, `make` writes it to a draft, which takes its name only once it is whole. */
  get(name: string, make: (draft: string) => Promise<unknown>): Promise<string> {
    const path = this.#arriving.get(name) ?? this.#find(name, make).finally(() => this.#arriving.delete(name));
    this.#arriving.set(name, path);
    return path;
  }

  async evict(): Promise<void> {
    for (const name of (await readdir(this.#folder).catch(ifMissing)) ?? []) {
      const path = join(this.#folder, name);
      const found = await stat(path).catch(ifMissing);
      if (found && found.ctimeMs < Date.now() - KEPT_UNUSED_MS) await rm(path, { recursive: true, force: true });
    }
  }

  async #find(name: string, make: (draft: string) => Promise<unknown>): Promise<string> {
    const path = join(this.#folder, name);
    // Asking counts as a use, which holds off eviction.
    const isThere = () => utimes(path, new Date(), new Date()).then(() => true, ifMissing);
    if (await isThere()) return path;
    await makePrivateFolder(this.#folder);
    const draft = join(this.#folder, `draft-${randomUUID()}`);
    try {
      await make(draft);
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { recursive: true, force: true });
      if (!(await isThere())) throw error;
    }
    return path;
  }
}
