import { existsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { parseJson, readText } from "./documents.ts";
import { writeDurably } from "./durable.ts";
import { protectEvidence } from "./evidence.ts";
import { layoutOf } from "./layout.ts";

/** The notes from real use, oldest first, each as one line of JSON. People write this file too, in any shape. */
export async function readLearnings(home: string): Promise<string[]> {
  const file = layoutOf(home).learnings;
  return mended(await textOf(file))
    .split(/\r\n|\r|\n/)
    .flatMap((line, index) => (line.trim() ? [JSON.stringify(parseJson(line.trim(), `${file}:${index + 1}`))] : []));
}

export async function addLearning(home: string, note: string): Promise<void> {
  const file = layoutOf(home).learnings;
  await protectEvidence(home);
  const text = await textOf(file);
  if (mended(text) !== text) await writeDurably(file, mended(text));
  await appendFile(file, `${JSON.stringify({ schemaVersion: 1, at: new Date().toISOString(), note })}\n`, {
    mode: 0o600,
  });
}

const textOf = async (file: string): Promise<string> => (existsSync(file) ? readText(file) : "");

/** Ends the last line. One that a crash tore is no JSON, and is kept as plain text. */
function mended(text: string): string {
  const start = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
  const last = text.slice(start).trim();
  if (!last) return text;
  try {
    JSON.parse(last);
    return `${text}\n`;
  } catch {
    return `${text.slice(0, start)}${JSON.stringify(last)}\n`;
  }
}
