import { open, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { z } from "zod";
import { ifMissing } from "../domain/errors.ts";
import { parseInput } from "../domain/parse.ts";
import { parseJson } from "./documents.ts";
import { makePrivateFolder, syncFolder } from "./durable.ts";

/** An append-only file of JSON lines, with one writer. */
export interface Journal<Entry> {
  /** Resolves once the entries are on disk. Appends land in the order of the calls. */
  append(...entries: Entry[]): Promise<void>;
  close(): Promise<void>;
}

const NEWLINE = 10;

export async function openJournal<Entry>(file: string): Promise<Journal<Entry>> {
  await makePrivateFolder(dirname(file));
  const handle = await open(file, "a+", 0o600);
  await syncFolder(dirname(file));
  // A torn last line was never acknowledged, and would spoil the next entry.
  await handle.truncate((await readFile(file)).lastIndexOf(NEWLINE) + 1);

  let waiting: Entry[] = [];
  // Once a write has failed the chain stays rejected, so nothing lands behind a torn line.
  let written = Promise.resolve();
  const flush = async (): Promise<void> => {
    const lines = waiting.map((entry) => `${JSON.stringify(entry)}\n`).join("");
    waiting = [];
    if (!lines) return;
    await handle.appendFile(lines);
    await handle.datasync();
  };
  return {
    append(...entries) {
      waiting.push(...entries);
      written = written.then(flush);
      return written;
    },
    close: () => Promise.allSettled([written]).then(() => handle.close()),
  };
}

/** Reads the whole lines. `wanted` sees a line's raw text, so that most of a large journal is never parsed. */
export async function readJournal<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
  wanted: (line: string) => boolean = () => true,
): Promise<z.output<Schema>[]> {
  const bytes = (await readFile(file).catch(ifMissing)) ?? Buffer.alloc(0);
  const entries: z.output<Schema>[] = [];
  for (let start = 0, number = 1, end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
    const line = bytes.toString("utf8", start, end);
    const where = `${file}:${number++}`;
    if (line.trim() && wanted(line)) entries.push(parseInput(schema, parseJson(line, where), where));
    start = end + 1;
  }
  return entries;
}
