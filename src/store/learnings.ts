import { existsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { readText } from "./documents.ts";
import { writeDurably } from "./durable.ts";
import { protectEvidence } from "./evidence.ts";
import { layoutOf } from "./layout.ts";

/** The notes from real use, oldest first, each as one line of JSON. People write this file too, in any shape. */
export async function readLearnings(home: string): Promise<string[]> {
  const lines = (await textOf(layoutOf(home).learnings)).split(/[\r\n]/);
  return lines.filter((line) => line.trim()).map(asJson);
}

export async function addLearning(home: string, note: string): Promise<void> {
  const file = layoutOf(home).learnings;
  await protectEvidence(home);
  const text = await textOf(file);
  const ended = Math.max(text.lastIndexOf("\n"), text.lastIndexOf("\r")) + 1;
  const last = text.slice(ended);
  if (last.trim()) await writeDurably(file, `${text.slice(0, ended)}${asJson(last)}\n`);
  const line = JSON.stringify({ schemaVersion: 1, at: new Date().toISOString(), note });
  await appendFile(file, `${line}\n`, { mode: 0o600 });
}

const textOf = async (file: string): Promise<string> => (existsSync(file) ? readText(file) : "");

/** A line that is no JSON, typed by hand or torn by a crash, is a note in plain text and no reason to stop a run. */
function asJson(line: string): string {
  try {
    return JSON.stringify(JSON.parse(line));
  } catch {
    return JSON.stringify(line.trim());
  }
}
