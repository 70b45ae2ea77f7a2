import { existsSync } from "node:fs";
import { parseJson, readText } from "./documents.ts";
import { layoutOf } from "./layout.ts";

/** The notes from real use, oldest first, each as one line of JSON. People write this file too, in any shape. */
export async function readLearnings(home: string): Promise<string[]> {
  const file = layoutOf(home).learnings;
  if (!existsSync(file)) return [];
  return (await readText(file))
    .split(/\r\n|\r|\n/)
    .flatMap((line, index) => (line.trim() ? [JSON.stringify(parseJson(line.trim(), `${file}:${index + 1}`))] : []));
}
