import { existsSync, realpathSync } from "node:fs";
import { mkdir, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { glob } from "tinyglobby";
import type { Config } from "../domain/config.ts";
import { isInside } from "../domain/paths.ts";
import { isSkill } from "../domain/targets.ts";

/** Where a skill keeps its own tests, beside its SKILL.md. */
const SKILL_EVALS = ["evals", "evals.json", "eval.yaml"];
const CASE_FILES = ["graders", "prompt.md", "case.yaml"];

/** In the corpus, so that it is committed with the tasks. It lists paths of the repository, one a line. */
const SOURCES_FILE = ".imported-from";

/** The files and folders that hold graders in other tools' formats: the target skills' own, and all that were imported. */
export async function findEvals({ repo, targets, mirrors, corpus }: Config): Promise<string[]> {
  const copies = Object.values(mirrors).flatMap((places) => places.map((place) => `${place}/**/SKILL.md`));
  const ignore = ["**/.git/**", "**/node_modules/**"];
  const wanted = [...targets.filter((pattern) => !pattern.startsWith("!")), ...copies];
  const found = await glob(wanted, { cwd: repo, dot: true, ignore, expandDirectories: false });
  const own = evalsAround(repo, found).map((path) => join(repo, path));
  const imported = (await readSources(corpus)).map((path) => join(repo, path));
  return [...new Set([...own, ...own.map((path) => realpathSync(path)), ...imported])].sort();
}

/** The evals of the skills among `paths`, and the `claude plugin eval` cases whose graders are among them. */
export function evalsAround(repo: string, paths: string[]): string[] {
  const has = (path: string): boolean => existsSync(join(repo, path));
  const ofSkills = paths
    .filter(isSkill)
    .flatMap((skill) => SKILL_EVALS.map((name) => join(dirname(skill), name)))
    // Among skills, "evals" may be a skill's name.
    .filter((path) => has(path) && !has(join(path, "SKILL.md")));
  const cases = paths
    .filter((path) => basename(dirname(path)) === "graders")
    .map((grader) => CASE_FILES.map((name) => join(grader, "../..", name)).filter(has))
    .filter((parts) => parts.length > 1);
  return [...new Set([...ofSkills, ...cases.flat()])];
}

/** Adds to the paths that a corpus was imported from. No trial sees what lies outside the repository anyway. */
export async function recordSources({ repo, corpus }: Config, sources: string[]): Promise<void> {
  const known = await readSources(corpus);
  const paths = sources
    .flatMap((path) => [path, realpathSync(path)])
    .filter((path) => isInside(repo, path))
    .map((path) => relative(repo, path));
  if (paths.every((path) => known.includes(path))) return;
  await mkdir(corpus, { recursive: true });
  await writeFile(join(corpus, SOURCES_FILE), `${[...new Set([...known, ...paths])].sort().join("\n")}\n`);
}

async function readSources(corpus: string): Promise<string[]> {
  const file = join(corpus, SOURCES_FILE);
  return existsSync(file) ? (await readFile(file, "utf8")).split(/\r?\n/).filter(Boolean) : [];
}
