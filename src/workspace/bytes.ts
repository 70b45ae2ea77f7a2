import { createHash } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { type Digest, digestOf } from "../domain/digest.ts";

/** A larger file takes long enough to read, copy or delete that it must not block. */
export const SMALL_BYTES = 256 * 1024;

export async function digestOfFile(path: string | Buffer, size: number): Promise<Digest> {
  if (size <= SMALL_BYTES) return digestOf(readFileSync(path));
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

/** For two files of this size. */
export async function haveSameBytes(one: string, other: Buffer, size: number): Promise<boolean> {
  if (size <= SMALL_BYTES) return readFileSync(one).equals(readFileSync(other));
  return (await digestOfFile(one, size)) === (await digestOfFile(other, size));
}
