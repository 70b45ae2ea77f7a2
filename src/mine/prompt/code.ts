import { addedLines, type ChangedFile } from "../fix.ts";

const MOST_CHARACTERS = 2 ** 20;

export const NAME = String.raw`[\p{L}_$][\p{L}\p{N}_$]*`;
export const STRING = /(?<!\\)"(?:[^"\\\n]|\\.)*"|(?<!\\)'(?:[^'\\\n]|\\.)*'|`[^`\n]*`/g;
const COMMENT = new RegExp(
  String.raw`"""[^]*?"""|'''[^]*?'''|(${STRING.source})|/\*[^]*?\*/|(?<![:\\])//.*|(?<!\S)#(?![\w[]).*`,
  "g",
);
/** A long message is often written in parts. */
const JOINT = /["'`](?:\s*\+)?[ \t]*\n\s*(?:\+\s*)?[fr]?["'`]/g;

/** A file's text. Generated and binary files count as empty. */
export function textOf(content: Buffer | string = ""): string {
  const text = String(content);
  return text.length > MOST_CHARACTERS || text.includes("\0") ? "" : text.replaceAll("\r\n", "\n");
}

/** Without comments, in any of the usual languages. */
export const codeOf = (content?: Buffer | string): string => textOf(content).replace(COMMENT, "$1");

/** The new lines of a file, without its comments. */
export const addedCode = ({ before, content }: ChangedFile): string[] => addedLines(codeOf(before), codeOf(content));

export const wordsIn = (code: string): Set<string> => new Set(code.match(new RegExp(NAME, "gu")));

export const stringsIn = (code: string): string[] =>
  (code.replace(JOINT, "").match(STRING) ?? []).map((text) => text.slice(1, -1).replace(/\\(["'`])/g, "$1"));

export const indentOf = (line: string): number => line.search(/\S|$/);

/** The line at `start` and those that belong to it: the deeper ones, and the brackets that close it. */
export function blockAt(lines: readonly string[], start: number): string[] {
  const indent = indentOf(lines[start] ?? "");
  const belongs = (line: string) => !line.trim() || indentOf(line) > indent || /^\s*[)\]}]/.test(line);
  let end = start + 1;
  while (end < lines.length && belongs(lines[end] ?? "")) {
    if (lines[end]?.trim() && indentOf(lines[end] ?? "") < indent) break;
    end++;
  }
  return lines.slice(start, end);
}
