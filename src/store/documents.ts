import { readFileSync, statSync } from "node:fs";
import type { z } from "zod";
import { messageOf, UserError } from "../domain/errors.ts";
import { parseInput } from "../domain/parse.ts";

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
