import { readFileSync, statSync } from "node:fs";
import { lstat, readdir, readFile, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import type { z } from "zod";
import { ifMissing, messageOf, UserError } from "../domain/errors.ts";
import { parseInput } from "../domain/parse.ts";
import { writeDurably } from "./durable.ts";

const MOST_BYTES = 256 * 2 ** 20;

/** Reads a file that a person wrote. It must be UTF-8; a byte-order mark is dropped. */
export const readText = async (file: string): Promise<string> => readTextSync(file);

/** For thousands of small files, where promises would take most of the time. */
export function readTextSync(file: string): string {
  const found = statSync(file, { throwIfNoEntry: false });
  if (!found?.isFile()) throw unreadable(`${file} ${found ? "is not a file" : "does not exist"}.`, "Check the path.");
  if (found.size > MOST_BYTES) throw unreadable(`${file} is larger than 256 MiB.`, "Split it into smaller files.");
  const bytes = readFileSync(file);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw unreadable(`${file} is not UTF-8 text.`, "Save it as UTF-8.");
  }
}

export async function readJson<Schema extends z.ZodType>(file: string, schema: Schema): Promise<z.output<Schema>> {
  return parseInput(schema, parseJson(await readText(file), file), file);
}

export function parseJson(text: string, where: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // V8 counts characters, which is no help in a file of many lines.
    const position = text.includes("\n") && /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? `:${text.slice(0, Number(position)).split("\n").length}` : "";
    throw unreadable(`${where}${line}: ${messageOf(error)}`, "Correct the JSON.");
  }
}

export const unreadable = (message: string, hint: string): UserError =>
  new UserError({ code: "unreadable", message, hint });

/** Reads a JSON file that evolve wrote, if it is there. */
export async function readStored<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  const text = await readFile(file, "utf8").catch(ifMissing);
  return text === undefined ? undefined : parseInput(schema, parseJson(text, file), file);
}

const MOST_TARGET_BYTES = 8 * 2 ** 20;
const MOST_FILES = 2000;

/** Text that gives back the file's exact bytes: line ends and a byte-order mark are kept. */
export async function readExactly(file: string): Promise<string> {
  const found = await lstat(file);
  if (!found.isFile()) throw unusable(`${file} is a link or a special file.`, "Put a regular text file there.");
  if (found.size > MOST_TARGET_BYTES) throw unusable(`${file} is larger than 8 MiB.`, "Targets are small text files.");
  const bytes = await readFile(file);
  const text = bytes.toString();
  if (text.includes("\0") || !Buffer.from(text).equals(bytes)) {
    throw unusable(`${file} is not UTF-8 text.`, 'Save it as UTF-8, or leave it out of `targets` with a "!" glob.');
  }
  return text;
}

/** The exact text of every file under `folder`, by relative path. Links are refused, not followed. */
export async function readTextFolder(folder: string): Promise<Record<string, string>> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => !entry.isDirectory()).map((entry) => join(entry.parentPath, entry.name));
  if (files.length > MOST_FILES) throw unusable(`${folder} holds over ${MOST_FILES} files.`, "Check the path.");
  const texts: [string, string][] = [];
  for (const file of files.sort()) texts.push([relative(folder, file), await readExactly(file)]);
  return Object.fromEntries(texts);
}

export async function writeTextFolder(folder: string, files: Readonly<Record<string, string>>): Promise<void> {
  await rm(folder, { recursive: true, force: true });
  await Promise.all(Object.entries(files).map(([path, text]) => writeDurably(join(folder, path), text)));
}

const unusable = (message: string, hint: string): UserError => new UserError({ code: "not-text", message, hint });
