import { readFile, stat } from "node:fs/promises";
import { glob } from "tinyglobby";
import type { OverlayLimits } from "../domain/config.ts";
import { ifMissing } from "../domain/errors.ts";
import { changedLines, type Overlay } from "../domain/overlay.ts";
import { powersOf } from "../domain/powers.ts";
import { REDACTED, type Redact } from "../domain/redact.ts";
import type { Targets } from "../domain/targets.ts";
import type { Source, Task } from "../domain/task.ts";
import { clip } from "../domain/words.ts";

/** What no overlay may do, whoever wrote it. */
export function guardOverlay(targets: Targets, overlay: Overlay, limits: OverlayLimits, redact: Redact): string[] {
  return Object.entries(overlay).flatMap(([path, text]) => {
    const before = targets[path] ?? "";
    const after = text ?? "";
    const problems = [
      growthProblem(before, after, limits),
      keptPassages(before).some((passage) => !plain(after).includes(passage)) &&
        "a passage marked `evolve:keep` was changed or removed.",
      holdsSecret(before, after, redact) && "it holds a key, or text shaped like one.",
      invisibleProblem(before, after),
    ];
    return problems.flatMap((problem) => (problem ? [`${path}: ${problem}`] : []));
  });
}

/** Changes of the agent's powers, new URLs and new shell commands. They are allowed, but a reviewer should read them. */
export function flagsOf(targets: Targets, overlay: Overlay): string[] {
  const additions = Object.entries(overlay).flatMap(([path, text]) =>
    Object.entries({ URL: urlsIn, "shell command": commandsIn }).flatMap(([kind, find]) => {
      const known = new Set(find(targets[path] ?? ""));
      const fresh = [...new Set(find(text ?? ""))].filter((found) => !known.has(found));
      return fresh.map((found) => `${path}: new ${kind}: ${clip(found, 200)}`);
    }),
  );
  return [...powersOf(targets, overlay), ...additions];
}

function growthProblem(before: string, after: string, { growth, growthBytes }: OverlayLimits): string | undefined {
  const size = Buffer.byteLength(before);
  const grown = Buffer.byteLength(after) - size;
  const allowed = Math.max(growthBytes, Math.floor(growth * size));
  return grown > allowed ? `it grows by ${grown} bytes, and the limit is ${allowed} (overlay.growth).` : undefined;
}

/** A proposer's edits are redacted when they are stored, so a new mark stands for a key too. */
function holdsSecret(before: string, after: string, redact: Redact): boolean {
  const marks = (text: string): number => text.split(REDACTED).length;
  return marks(after) > marks(before) || marks(redact(after)) > marks(redact(before));
}

const plain = (text: string): string => text.replaceAll("\r\n", "\n");

/** A passage whose end is not marked runs to the end of its file. */
const keptPassages = (text: string): string[] =>
  plain(text)
    .match(/<!--\s*evolve:keep\s*-->[\s\S]*?(?:<!--\s*\/evolve:keep\s*-->|$)/g)
    ?.map((passage) => passage.trimEnd()) ?? [];

const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}]|[^\P{Cc}\t\r\n]/gu;
/** Emoji, and scripts such as Persian and Hindi, are spelt with joiners. */
const SPELLING =
  /(?<=\p{Emoji})\uFE0F|(?<=\p{Extended_Pictographic}[\uFE0F\p{Emoji_Modifier}]?)\u200D(?=\p{Extended_Pictographic})|(?<=[\u0600-\u0DFF])[\u200C\u200D]/gu;

function invisibleProblem(before: string, after: string): string | undefined {
  const invisibles = (text: string): string[] => text.replace(SPELLING, "").match(INVISIBLE) ?? [];
  const [had, has] = [invisibles(before), invisibles(after)];
  const count = (all: string[], one: string): number => all.filter((other) => other === one).length;
  const fresh = [...new Set(has)].find((one) => count(has, one) > count(had, one));
  const code = fresh?.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return code && `it adds the invisible character U+${code}.`;
}

const urlsIn = (text: string): string[] =>
  text.match(/\b(?:[a-z][a-z+]{1,15}:\/\/|www\.)[^\s<>"'`)\]]+/gi)?.map((url) => url.replace(/[.,;:]+$/, "")) ?? [];

const PROGRAMS =
  "sudo|curl|wget|ssh|scp|nc|rm|chmod|eval|sh|bash|git|gh|npm|npx|pnpm|yarn|node|pip3?|python3?|pytest|uv|cargo|go|make|docker";
const QUOTED_COMMAND = new RegExp(`(?<=\`)(?:(?:${PROGRAMS}) |\\./)[^\`\n]+(?=\`)|(?<=^[ \t]{0,8}\\$ ).+`, "gm");
const BARE_COMMAND = /\b(?:sudo|curl|wget|rm -\w+) [^`\n]+/g;
const SHELL_BLOCK = /^[ \t]*```(?:sh|bash|zsh|shell|console)[ \t]*\n([\s\S]*?)```/gm;

function commandsIn(written: string): string[] {
  const text = plain(written);
  const blocks = [...text.matchAll(SHELL_BLOCK)].flatMap(([, body = ""]) => body.split("\n"));
  const commands = [...blocks, ...(text.match(QUOTED_COMMAND) ?? []), ...(text.match(BARE_COMMAND) ?? [])];
  return commands.map((command) => command.trim()).filter(Boolean);
}

/** This many letters and digits in a row, about 15 words, are no coincidence. */
const RUN = 72;
/** Any run that long holds a whole window that starts at a multiple of the stride. */
const STRIDE = 16;
const WINDOW = RUN - STRIDE;
const MOST_FILE_BYTES = 2 ** 20;

/** Finds new text that an overlay shares with a task's prompt, checks or solution, or with an agent's `work` on one. */
export async function copiedAnswers(
  targets: Targets,
  overlay: Overlay,
  tasks: Task[],
  work: string[] = [],
): Promise<string[]> {
  const known = lettersOf(Object.values(targets).join(""));
  const edits = Object.entries(overlay).flatMap(([path, text]) =>
    changedLines(targets[path], text).added.map((run) => ({ path, letters: lettersOf(run) })),
  );
  const windows = new Set(edits.flatMap(({ letters }) => slices(letters, WINDOW)));
  if (windows.size === 0) return [];

  const problems = new Map<string, string>();
  for (const source of [...tasks, ...work]) {
    const letters = lettersOf(typeof source === "string" ? source : (await answersOf(source)).join(""));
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
  const { patch = "", run = "", answer = "" } = solution ?? {};
  // Once the patch is applied, no removed line parts those around it.
  return [prompt, ...stringsIn(checks), patch, patch.replace(/^-.*/gm, ""), run, answer, ...files.flat()];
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
