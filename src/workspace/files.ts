import { isUtf8 } from "node:buffer";
import { createHash } from "node:crypto";
import { createReadStream, readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { type Digest, digestOf } from "../domain/digest.ts";

// A file name is any bytes. Those of a name that is not UTF-8 are kept as lone surrogates, which no UTF-8 decodes to.
const ESCAPE = 0xdc00;
const ESCAPED = /([\udc80-\udcff])/u;

export function decodePath(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const decodeName = (name: string): string => {
    const raw = Buffer.from(name, "latin1");
    if (isUtf8(raw)) return raw.toString();
    return name.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(ESCAPE + byte.charCodeAt(0)));
  };
  return bytes.toString("latin1").split("/").map(decodeName).join("/");
}

export function encodePath(path: string): Buffer {
  const encode = (part: string, at: number) => (at % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE) : Buffer.from(part));
  return ESCAPED.test(path) ? Buffer.concat(path.split(ESCAPED).map(encode)) : Buffer.from(path);
}

export const below = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

/** The records of output that a program ends with NUL bytes. */
export function* nulSeparated(output: Buffer): Generator<string> {
  for (let start = 0, end = output.indexOf(0); end >= 0; start = end + 1, end = output.indexOf(0, start)) {
    yield decodePath(output.subarray(start, end));
  }
}

/** A path as git writes it in a diff and reads it in a stream. */
export function gitQuoted(path: string): string {
  if (!/["\\\p{Cc}\p{Cs}]/u.test(path)) return path;
  const octal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const bytes = encodePath(path).toString("latin1");
  return `"${bytes.replace(/[^ -~]|["\\]/g, octal)}"`;
}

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

const SLICE_MS = 2;
let due = 0;

/**
 * Call this in each round of a long loop. Blocking calls are several times quicker than promises for many small
 * files, but the gateway shares the event loop.
 */
export async function yieldIfBusy(): Promise<void> {
  if (performance.now() < due) return;
  await setImmediate();
  due = performance.now() + SLICE_MS;
}
