import { posix } from "node:path";
import { splitFrontMatter } from "./front-matter.ts";
import { isSkill, type Targets } from "./targets.ts";

export interface SkillFolder {
  /** The name of the folder in which an agent gets it. */
  name: string;
  /** With a slash at its end, or empty for a repository that is one skill. */
  prefix: string;
}

/** The skills among the targets. A SKILL.md inside another skill is one of that skill's pages. */
export function skillsIn(targets: Targets): SkillFolder[] {
  const prefixes = Object.keys(targets)
    .filter((path) => isSkill(path) && path !== "SKILL.md")
    .map((path) => `${posix.dirname(path)}/`)
    .sort();
  const skills = prefixes
    .filter((prefix) => !prefixes.some((outer) => outer !== prefix && prefix.startsWith(outer)))
    .map((prefix) => ({ name: posix.basename(prefix), prefix }));
  // A repository that is one skill has no folder to name it.
  const name = statedName(targets["SKILL.md"] ?? "");
  return name ? [...skills, { name, prefix: "" }] : skills;
}

/** The `name` of a SKILL.md. Agents take front matter that is not valid YAML, so this does too. */
export const statedName = (text: string): string | undefined =>
  /^name:\s*["']?(\w[\w.-]*)/m.exec(splitFrontMatter(text).header ?? "")?.[1];

/**
 * An agent gets one skill of each name. Where arms differ in one of several such skills, each arm that has it loses the
 * others. So the edit reaches the agent, and is compared with the same copy as it was before.
 */
export function withoutNamesakes<Arms extends { targets: Targets }[]>(arms: readonly [...Arms]): Arms {
  const paths = new Set(arms.flatMap(({ targets }) => Object.keys(targets)));
  const changed = [...paths].filter((path) => new Set(arms.map(({ targets }) => targets[path])).size > 1);
  return arms.map((arm) => {
    const skills = skillsIn(arm.targets);
    const edited = new Set(changed.map((path) => skills.find(({ prefix }) => path.startsWith(prefix))));
    const names = [...edited].map((skill) => skill?.name);
    const others = skills.filter((skill) => !edited.has(skill) && names.includes(skill.name));
    const isKept = (path: string) =>
      !others.some(({ prefix }) => (prefix ? path.startsWith(prefix) : path === "SKILL.md"));
    return { ...arm, targets: Object.fromEntries(Object.entries(arm.targets).filter(([path]) => isKept(path))) };
  }) as Arms;
}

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
