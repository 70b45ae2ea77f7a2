import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { CheckSpec } from "../../domain/check.ts";
import { isInside } from "../../domain/paths.ts";
import { statedName } from "../../domain/skills.ts";
import { readText } from "../../store/documents.ts";
import { exists } from "./importer.ts";

const [START, END] = ["(?<![^])", "(?![^])"];

/** Python's and .NET's spellings of named groups and of the ends of the text. */
const FOREIGN_TOKENS: Record<string, string> = { "(?P<": "(?<", "\\A": START, "\\Z": END, "\\z": END };

export const fromForeignRegex = (pattern: string): string =>
  pattern.replace(/\(\?P<|\\./g, (token) => FOREIGN_TOKENS[token] ?? token);

/** For a tool in which `^` and `$` mean the ends of the whole text, unless the flag m is given or starts the pattern. */
export function wholeTextRegex(pattern: string, flags = ""): string {
  const [prefix = "", inline = ""] = /^\(\?([imsu]+)\)/.exec(pattern) ?? [];
  const all = [...new Set(flags + inline)].join("");
  const anchors: Record<string, string> = all.includes("m") ? {} : { "^": START, $: END };
  const kept = all.replace(/[^isu]/g, "");
  const body = pattern
    .slice(prefix.length)
    .replace(/\\.|\[(?:\\.|[^\]\\])*\]|[$^]/g, (token) => anchors[token] ?? token);
  return (kept && `(?${kept})`) + body;
}

/** The skill that a file of cases tests. */
export interface TestedSkill {
  /** Its folder or, with no SKILL.md near, the folder that the cases' paths start from. */
  folder: string;
  /** What the file calls it, or else `name`. Ids start with this. */
  stated: string;
  /** What evolve calls it. */
  name: string;
  /** All that an agent may call it. Empty if nothing names it. */
  names: string[];
}

export async function skillTestedBy(file: string, repo: string, given?: string): Promise<TestedSkill> {
  const here = dirname(file);
  const folder = [here, dirname(here)].find((place) => exists(join(place, "SKILL.md")));
  if (!folder) {
    const root = basename(here) === "evals" ? dirname(here) : here;
    const name = given ?? basename(root);
    return { folder: root, stated: name, name, names: given ? [given] : [] };
  }
  const own = statedName(await readText(join(folder, "SKILL.md"))) ?? basename(folder);
  // A folder of the project names its skill. A clone's folder has whatever name it was given.
  const real = realpathSync(folder);
  const name = real !== repo && isInside(repo, real) ? basename(folder) : own;
  const names = [...new Set([name, own, given ?? own, real === repo ? own : basename(folder)])];
  return { folder, stated: given ?? name, name, names };
}

export const loadCheck = (names: string[], loads: boolean): CheckSpec => ({
  skill: names.length === 1 ? String(names[0]) : names,
  loads,
});

/** Notes what cannot be carried over. A grader that has no counterpart returns this in place of a check. */
export type Lose = (note: string) => undefined;

export const unlessEmpty = (list: string[]): string[] | undefined => (list.length > 0 ? list : undefined);
