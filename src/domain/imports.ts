import { posix } from "node:path";

/** The text of a file of the repository, if there is one. */
type Read = (path: string) => string | undefined;

/** Claude Code's limit. */
const MOST_HOPS = 4;

const FENCED = /^[ \t>]*(?:(?:[-*+]|\d+[.)]) +)?(`{3,}(?!.*`)|~{3,}).*[\s\S]*?(?:^[ \t>]*\1[`~]*[ \t]*$|(?![\s\S]))/gm;
const SPAN_OR_COMMENT = /(?<!`)(`+)(?!`)(?:(?!\n\s*\n).)*?(?<!`)\1(?!`)|<!--.*?-->/gs;
/** A path ends at a space that has no backslash, and may stand between marks of emphasis. */
const IMPORT = /(?<!\S)([*_]*)@((?:\\ |[^\s\\])+)\1/g;

/** Whether the agent that this file is for follows its imports. */
export const mayImport = (path: string): boolean => /(^|\/)((CLAUDE|GEMINI)\.md$|\.claude\/rules\/)/.test(path);

/** The files that `path` brings in with `@path`, directly or through others, nearest first. */
export function importsOf(path: string, read: Read): string[] {
  const found = new Set([path]);
  let files = [path];
  for (let hop = 0; hop < MOST_HOPS; hop++) {
    const named = new Set(files.flatMap((file) => namedIn(file, read(file) ?? "")));
    files = [...named].filter((file) => !found.has(file) && read(file) !== undefined);
    for (const file of files) found.add(file);
  }
  return [...found].slice(1);
}

function namedIn(file: string, text: string): string[] {
  return [...text.replace(FENCED, "").replace(SPAN_OR_COMMENT, " ").matchAll(IMPORT)]
    .flatMap((match) => match[2]?.replace(/#.*/, "").replaceAll("\\ ", " ") || [])
    .filter((name) => !/^[/~]/.test(name))
    .map((name) => posix.join(posix.dirname(file), name))
    .filter((name) => !name.startsWith("../"));
}
