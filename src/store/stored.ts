import { readFile } from "node:fs/promises";
import type { z } from "zod";
import { ifMissing } from "../domain/errors.ts";
import { parseInput } from "../domain/parse.ts";
import { parseJson } from "./documents.ts";

/** Reads a JSON file that evolve wrote, if it is there. */
export async function readStored<Schema extends z.ZodType>(
  file: string,
  schema: Schema,
): Promise<z.output<Schema> | undefined> {
  const text = await readFile(file, "utf8").catch(ifMissing);
  return text === undefined ? undefined : parseInput(schema, parseJson(text, file), file);
}
