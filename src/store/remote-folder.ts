import { randomUUID } from "node:crypto";
import { open, rename, rm, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import { makePrivateFolder } from "./durable.ts";
import type { Shelf } from "./remote.ts";

/** The folder alone says who may read: one that evolve makes is owner-only, and one that exists keeps its mode. */
export function openFolderShelf(path: string): Shelf {
  const folder = resolve(path);
  return {
    address: folder,
    has: async (digest) => Boolean(await stat(join(folder, digest)).catch(ifMissing)),
    async write(digest, content) {
      await makePrivateFolder(folder);
      // Process ids repeat across machines, so the draft's name is random.
      const draft = join(folder, `draft-${randomUUID()}`);
      try {
        await writeFile(draft, content.stream(), { flush: true });
        await rename(draft, join(folder, digest));
      } finally {
        await rm(draft, { force: true });
      }
    },
    read: async (digest) => (await open(join(folder, digest)).catch(ifMissing))?.createReadStream(),
  };
}
