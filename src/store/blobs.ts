import { lstat, readFile } from "node:fs/promises";
import { join } from "node:path";
import { type Digest, digestOf } from "../domain/digest.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import { writeDurably } from "./durable.ts";

/** Content by its digest: transcripts, patches and answers. */
export interface Blobs {
  put(content: string | Buffer): Promise<Digest>;
  /** Refuses a blob that is missing, is a link, or does not match its digest. */
  get(digest: Digest): Promise<Buffer>;
  has(digest: Digest): Promise<boolean>;
}

export function openBlobs(folder: string): Blobs {
  const pathOf = (digest: Digest): string => join(folder, digest);
  const has = async (digest: Digest): Promise<boolean> => Boolean(await lstat(pathOf(digest)).catch(ifMissing));
  const damaged = (digest: Digest, problem: string): UserError =>
    new UserError({
      code: "damaged-evidence",
      message: `The stored artifact ${pathOf(digest)} ${problem}.`,
      hint: "Restore it from a backup, or remove the line that names it from its file in evidence/trials/.",
    });
  return {
    has,
    async put(content) {
      const digest = digestOf(content);
      if (!(await has(digest))) await writeDurably(pathOf(digest), content);
      return digest;
    },
    async get(digest) {
      const found = await lstat(pathOf(digest)).catch(ifMissing);
      if (!found?.isFile()) throw damaged(digest, found ? "is a link or a special file" : "is missing");
      const content = await readFile(pathOf(digest));
      if (digestOf(content) !== digest) throw damaged(digest, "does not match its digest");
      return content;
    },
  };
}
