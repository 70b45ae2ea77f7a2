import { lstat, readdir, readFile, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { UserError } from "../domain/errors.ts";
import { writeDurably } from "./durable.ts";

const MOST_BYTES = 8 * 2 ** 20;
const MOST_FILES = 2000;

/** Text that gives back the file's exact bytes: line ends and a byte-order mark are kept. */
export async function readExactly(file: string): Promise<string> {
  const found = await lstat(file);
  if (!found.isFile()) throw unusable(`${file} is a link or a special file.`, "Put a regular text file there.");
  if (found.size > MOST_BYTES) throw unusable(`${file} is larger than 8 MiB.`, "Targets are small text files.");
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
