import { createHash } from "node:crypto";
import { createWriteStream, openAsBlob } from "node:fs";
import type { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { setTimeout } from "node:timers/promises";
import pLimit from "p-limit";
import { type Digest, digestOf } from "../domain/digest.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import { openFolderShelf } from "./remote-folder.ts";
import { openS3Shelf } from "./remote-s3.ts";

/** Content by its digest, where a driver and its workers can all reach it. What arrives is verified. */
export interface RemoteStore {
  /** It holds no credentials. */
  address: string;
  put(content: string | Buffer): Promise<Digest>;
  putFile(path: string): Promise<Digest>;
  get(digest: Digest): Promise<Buffer>;
  getFile(digest: Digest, path: string): Promise<void>;
}

/** One kind of storage. It throws a `UserError` where trying again cannot help. */
export interface Shelf {
  address: string;
  has(digest: Digest): Promise<boolean>;
  write(digest: Digest, content: Blob): Promise<void>;
  read(digest: Digest): Promise<Readable | undefined>;
}

/** The store may answer later. Any other error of the store stands. */
export class StoreUnreachable extends UserError {}

const MOST_TRANSFERS = 16;
const PAUSES_MS = [200, 1000, 4000];

/** `address` is s3://bucket/prefix, or a folder. */
export async function openRemoteStore(address: string, env: Host["env"]): Promise<RemoteStore> {
  const shelf = /^\w+:\/\//.test(address) ? await openS3Shelf(address, env) : openFolderShelf(address);
  const limit = pLimit(MOST_TRANSFERS);
  const transfer = <T>(work: () => Promise<T>): Promise<T> => limit(retried, shelf, work) as Promise<T>;
  const write = (digest: Digest, content: Blob): Promise<Digest> =>
    transfer(async () => {
      if (!(await shelf.has(digest))) await shelf.write(digest, content);
      return digest;
    });
  return {
    address: shelf.address,
    put: (content) => write(digestOf(content), new Blob([content])),
    async putFile(path) {
      const [content, hash] = [await openAsBlob(path), createHash("sha256")];
      for await (const chunk of content.stream()) hash.update(chunk);
      return write(hash.digest("hex"), content);
    },
    get: (digest) => transfer(() => buffer(verified(shelf, digest))),
    getFile: (digest, path) => transfer(() => pipeline(verified(shelf, digest), createWriteStream(path))),
  };
}

async function* verified(shelf: Shelf, digest: Digest): AsyncGenerator<Buffer> {
  const [content, hash] = [await shelf.read(digest), createHash("sha256")];
  if (!content) {
    throw new UserError({
      code: "store-lacks",
      message: `The store ${shelf.address} lacks ${digest}.`,
      hint: "Give the driver a --store that every machine reaches: s3://bucket/prefix, or a shared folder.",
    });
  }
  for await (const chunk of content) {
    hash.update(chunk);
    yield chunk;
  }
  if (hash.digest("hex") === digest) return;
  throw new UserError({
    code: "store-damaged",
    message: `${shelf.address}/${digest} does not match its digest.`,
    hint: "Delete it from the store, and run the same command.",
  });
}

async function retried<T>({ address }: Shelf, work: () => Promise<T>): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (error instanceof UserError) throw error;
      if (attempt < PAUSES_MS.length) await setTimeout(PAUSES_MS[attempt]);
      else {
        throw new StoreUnreachable({
          code: "store-unreachable",
          message: `Could not use the store ${address}: ${messageOf((error as Error).cause ?? error)}.`,
          hint: "Check its address, and that this machine can read and write it.",
        });
      }
    }
  }
}
