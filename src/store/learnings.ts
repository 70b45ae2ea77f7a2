import { existsSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { readText } from "./documents.ts";
import { writeDurably } from "./durable.ts";
import { layoutOf, protectEvidence } from "./layout.ts";

/** The notes from real use, oldest first, each as one line of JSON. People write this file too, in any shape. */
export async function readLearnings(home: string): Promise<string[]> {
  const text = await textOf(layoutOf(home).learnings);
  const whole = noteOf(text);
  const lines = text.split(/[\r\n]/).filter((line) => line.trim());
  return (Array.isArray(whole) ? whole : lines.map(noteOf)).map((note) => JSON.stringify(note));
}

export async function addLearning(home: string, note: string): Promise<void> {
  const file = layoutOf(home).learnings;
  await protectEvidence(home);
  const text = await textOf(file);
  // The last line is not ended, or the notes are one JSON array.
  if (/[^\r\n]$/.test(text) || Array.isArray(noteOf(text))) {
    await writeDurably(file, (await readLearnings(home)).map((line) => `${line}\n`).join(""));
  }
  const line = JSON.stringify({ schemaVersion: 1, at: new Date().toISOString(), note });
  await appendFile(file, `${line}\n`, { mode: 0o600 });
}

const textOf = async (file: string): Promise<string> => (existsSync(file) ? readText(file) : "");

/** A line that is no JSON, typed by hand or torn by a crash, is a note in plain text and no reason to stop a run. */
function noteOf(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return line.trim();
  }
}
