// The one content store. Artifacts, the store that workers share, their cache and the start states' files all use it.
import { createHash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, openAsBlob } from "node:fs";
import { lstat, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { type Digest, digestOf } from "../domain/digest.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import { makePrivateFolder, syncFolder } from "./durable.ts";

/** A folder or a bucket. */
export interface BlobBackend {
  /** It holds no credentials. */
  readonly address: string;
  has(key: string): Promise<boolean>;
  write(key: string, content: Blob, digest: Digest): Promise<void>;
  read(key: string): Promise<Readable | undefined>;
}

export type Blobs = ReturnType<typeof contentStore>;

/** A home's transcripts, patches and answers. */
export function openBlobs(folder: string): Blobs {
  const hint = "Restore it from a backup, or remove the line that names it from its file in evidence/trials/.";
  return contentStore(folderBackend(folder, 0o600), hint);
}

/** Content by its digest, verified when it is read. `hint` is the fix for a bad blob. `transfer` wraps each access. */
export function contentStore(backend: BlobBackend, hint: string, transfer = <T>(work: () => Promise<T>) => work()) {
  async function* verified(digest: Digest): AsyncGenerator<Buffer> {
    const [content, hash] = [await backend.read(digest), createHash("sha256")];
    for await (const chunk of content ?? []) {
      hash.update(chunk);
      yield chunk;
    }
    if (content && hash.digest("hex") === digest) return;
    const absence = (await backend.has(digest)) ? "is a link or a special file" : "is missing";
    const message = `The stored file ${backend.address}/${digest} ${content ? "does not match its digest" : absence}.`;
    throw new UserError({ code: "damaged-evidence", message, hint });
  }
  const add = (digest: Digest, content: Blob): Promise<Digest> =>
    transfer(async () => {
      if (!(await backend.has(digest))) await backend.write(digest, content, digest);
      return digest;
    });
  const keyOf = (name: string): string => `named-${digestOf(name)}`;
  return {
    address: backend.address,
    has: (digest: Digest) => transfer(() => backend.has(digest)),
    put: (content: string | Buffer) => add(digestOf(content), new Blob([content])),
    get: (digest: Digest) => transfer(() => buffer(verified(digest))),
    async putFile(path: string) {
      const [content, hash] = [await openAsBlob(path), createHash("sha256")];
      for await (const chunk of content.stream()) hash.update(chunk);
      return add(hash.digest("hex"), content);
    },
    getFile: (digest: Digest, path: string) => transfer(() => pipeline(verified(digest), createWriteStream(path))),
    /** For a reader that cannot know the digest. It replaces what had this name. */
    putNamed: (name: string, text: string) =>
      transfer(() => backend.write(keyOf(name), new Blob([text]), digestOf(text))),
    getNamed: (name: string) =>
      transfer(async () => {
        const content = (await backend.has(keyOf(name))) && (await backend.read(keyOf(name)));
        return content ? String(await buffer(content)) : undefined;
      }),
  };
}

/** Without `mode`, the folder alone says who may read. It follows no link, and what it writes survives a reboot. */
export function folderBackend(folder: string, mode?: number): BlobBackend {
  const find = (key: string) => lstat(join(folder, key)).catch(ifMissing);
  return {
    address: folder,
    has: async (key) => Boolean(await find(key)),
    async write(key, content) {
      await publish(folder, key, (draft) => writeFile(draft, content.stream(), { flush: true, mode }));
      await syncFolder(folder);
    },
    read: async (key) => ((await find(key))?.isFile() ? createReadStream(join(folder, key)) : undefined),
  };
}

/** `make` writes a draft, which takes its name once it is whole. So any number of machines may share the folder. */
export async function publish(folder: string, name: string, make: (draft: string) => Promise<unknown>): Promise<void> {
  await makePrivateFolder(folder);
  const draft = join(folder, `draft-${randomUUID()}`);
  try {
    await make(draft);
    await rename(draft, join(folder, name));
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    throw error;
  }
}
