import { readFile, stat } from "node:fs/promises";
import { glob } from "tinyglobby";
import { ifMissing } from "../domain/errors.ts";
import { changedLines, type Overlay } from "../domain/overlay.ts";
import type { Targets } from "../domain/targets.ts";
import type { Source, Task } from "../domain/task.ts";

/** This many letters and digits in a row, about 15 words, are no coincidence. */
const RUN = 72;
/** Any run that long holds a whole window that starts at a multiple of the stride. */
const STRIDE = 16;
const WINDOW = RUN - STRIDE;
const MOST_FILE_BYTES = 2 ** 20;

/** Finds new text that an overlay shares with a task's prompt, checks or solution: an answer, and no lesson. */
export async function copiedAnswers(targets: Targets, overlay: Overlay, tasks: Task[]): Promise<string[]> {
  const known = lettersOf(Object.values(targets).join(""));
  const edits = Object.entries(overlay).flatMap(([path, text]) =>
    changedLines(targets[path], text).added.map((run) => ({ path, letters: lettersOf(run) })),
  );
  const windows = new Set(edits.flatMap(({ letters }) => slices(letters, WINDOW)));
  if (windows.size === 0) return [];

  const problems = new Map<string, string>();
  for (const task of tasks) {
    const letters = lettersOf((await answersOf(task)).join(""));
    for (let at = 0; at + WINDOW <= letters.length; at += STRIDE) {
      if (!windows.has(letters.slice(at, at + WINDOW))) continue;
      const runs = slices(letters.slice(Math.max(0, at - STRIDE), at + RUN), RUN).filter((run) => !known.includes(run));
      const copy = edits.find((edit) => runs.some((run) => edit.letters.includes(run)));
      // The proposer reads this, so it names no task: that could be a held-out one.
      const problem = "it copies a long run of text from a task's prompt, checks or solution. State the general rule.";
      if (copy) problems.set(copy.path, `${copy.path}: ${problem}`);
    }
  }
  return [...problems.values()];
}

const lettersOf = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");

const slices = (text: string, length: number): string[] =>
  Array.from({ length: text.length - length + 1 }, (_slice, at) => text.slice(at, at + length));

async function answersOf({ prompt, checks, hidden, solution }: Task): Promise<string[]> {
  const files = await Promise.all([...hidden, ...(solution?.files ?? [])].map(textsOf));
  return [prompt, ...stringsIn(checks), solution?.patch ?? "", solution?.run ?? "", ...files.flat()];
}

const stringsIn = (value: unknown): string[] =>
  typeof value === "string"
    ? [value]
    : value && typeof value === "object"
      ? Object.values(value).flatMap(stringsIn)
      : [];

async function textsOf(source: Source): Promise<string[]> {
  if ("text" in source) return [source.text];
  const found = await stat(source.from).catch(ifMissing);
  if (found?.isFile()) return found.size > MOST_FILE_BYTES ? [] : [await readFile(source.from, "utf8")];
  const files = await glob("**", { cwd: source.from, dot: true, absolute: true, followSymbolicLinks: false });
  const texts: string[] = [];
  for (const from of files) texts.push(...(await textsOf({ to: "", from })));
  return texts;
}
