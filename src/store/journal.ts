import { appendFileSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { z } from "zod";
import { ifMissing } from "../domain/errors.ts";
import { parseInput } from "../domain/parse.ts";
import { parseJson } from "./documents.ts";
import { makePrivateFolder, syncFolder } from "./durable.ts";

/** An append-only file of JSON lines, with one writer. */
export interface Journal<Entry> {
  /** Once this returns, the entries survive a SIGKILL. They survive a power cut a moment later. */
  write(...entries: Entry[]): void;
  /** Writes, and resolves once all entries so far are on disk. */
  append(...entries: Entry[]): Promise<void>;
  close(): Promise<void>;
}

const NEWLINE = 10;

export const jsonLines = (entries: readonly unknown[]): string =>
  entries.map((entry) => `${JSON.stringify(entry)}\n`).join("");

export async function openJournal<Entry>(file: string): Promise<Journal<Entry>> {
  await makePrivateFolder(dirname(file));
  const handle = await open(file, "a+", 0o600);
  await syncFolder(dirname(file));
  // A torn last line was never acknowledged, and would corrupt the next entry.
  await handle.truncate((await readFile(file)).lastIndexOf(NEWLINE) + 1);

  // The first failure is final, so nothing lands behind a torn line.
  let failure: unknown;
  let syncing = Promise.resolve();
  let queued = false;
  const sync = (): Promise<void> => {
    queued = false;
    return handle.datasync().catch((error) => {
      failure ??= error;
    });
  };
  const write = (...entries: Entry[]): void => {
    if (failure) throw failure;
    try {
      appendFileSync(handle.fd, jsonLines(entries));
    } catch (error) {
      failure = error;
      throw error;
    }
    if (!queued) syncing = syncing.then(sync);
    queued = true;
  };
  return {
    write,
    async append(...entries) {
      write(...entries);
      await syncing;
      if (failure) throw failure;
    },
    close: () => syncing.then(() => handle.close()),
  };
}

/** Reads the whole lines. `wanted` sees a line's raw text, so that most of a large journal is never parsed. */
export async function readJournal<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
  wanted: (line: string) => boolean = () => true,
): Promise<z.output<Schema>[]> {
  const entries: z.output<Schema>[] = [];
  for (const line of await journalLines(file)) if (wanted(line.text)) entries.push(parseLine(line, schema));
  return entries;
}

export interface JournalLine {
  text: string;
  file: string;
  number: number;
}

/** The whole lines that are not blank, as text. */
export async function journalLines(file: string): Promise<Iterable<JournalLine>> {
  const bytes = (await readFile(file).catch(ifMissing)) ?? Buffer.alloc(0);
  return (function* () {
    for (
      let start = 0, number = 1, end = bytes.indexOf(NEWLINE);
      end >= 0;
      end = bytes.indexOf(NEWLINE, start), number++
    ) {
      const text = bytes.toString("utf8", start, end);
      if (text.trim()) yield { text, file, number };
      start = end + 1;
    }
  })();
}

export function parseLine<Schema extends z.ZodType>(
  { text, file, number }: JournalLine,
  schema: Schema,
): z.output<Schema> {
  const where = `${file}:${number}`;
  return parseInput(schema, parseJson(text, where), where);
}
