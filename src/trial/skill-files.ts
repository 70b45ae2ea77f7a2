import { realpathSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join, relative } from "node:path";
import { escapePath, glob } from "tinyglobby";
import { filePinner } from "../corpus/files.ts";
import { git } from "../corpus/git.ts";
import { isUnder } from "../domain/incumbent.ts";
import { isInside } from "../domain/paths.ts";
import type { Host, Project } from "../domain/project.ts";
import { skillsIn } from "../domain/skills.ts";
import { pathMatcher, type Targets } from "../domain/targets.ts";
import type { PinnedFile } from "../domain/task.ts";
import { concealedPaths } from "../store/layout.ts";

/** The folders that the Agent Skills format names. */
const USUAL = ["scripts", "references", "assets"];
/** What is installed, and files of cases that lie outside evals/. */
const LEFT_BEHIND = [
  "**/{node_modules,venv,__pycache__}/**",
  "**/{*evals*,trigger[-_]*,eval[-_]set*}.json",
  "**/eval.yaml",
];

/** What the target skills hold in the working tree besides targets: scripts, templates, data. */
export async function skillFilesOf(project: Project, host: Host, targets: Targets): Promise<PinnedFile[]> {
  const { repo } = project.config;
  const skills = skillsIn(targets);
  const patterns: string[] = [];
  for (const { prefix } of skills) {
    patterns.push(...(prefix ? [`${escapePath(prefix)}**`] : await partsOfRepository(repo, targets["SKILL.md"] ?? "")));
  }
  if (patterns.length === 0) return [];
  // Dot files, such as .env, stay behind.
  const found = await glob(patterns, { cwd: repo, ignore: LEFT_BEHIND, expandDirectories: false });
  const [isTarget, concealed] = [pathMatcher(project.config.targets), concealedPaths(project)];
  const files = found
    .filter((path) => !isTarget(path) && !(path in targets))
    .map((path) => ({ to: path, from: realpathSync(join(repo, path)) }))
    .filter(({ from }) => isInside(repo, from))
    .filter(({ to, from }) => !concealed.some((place) => isUnder(place, to) || isUnder(place, relative(repo, from))));
  if (files.length === 0) return [];

  const listed = await git(host, repo, ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
    // A plain folder ignores nothing.
    .then(String, () => "");
  // Where git ignores a whole skill, that says nothing about its files.
  const ignored = listed
    .split("\0")
    .map((path) => path.replace(/\/$/, ""))
    .filter((place) => place && !skills.some(({ prefix }) => isUnder(place, prefix)));
  const kept = files.filter(({ from }) => !ignored.some((place) => isInside(join(repo, place), from)));
  return filePinner()(kept, project.configFile);
}

/** A repository that is one skill has much that is no part of it. The usual folders count, and what its text names. */
async function partsOfRepository(repo: string, text: string): Promise<string[]> {
  const words = new Set(text.match(/[\w-]+(?:\.\w+)+|[\w.-]+(?=\/)/g));
  const names = (await readdir(repo)).filter(
    (name) => !name.startsWith(".") && (USUAL.includes(name) || words.has(name)),
  );
  return names.flatMap((name) => [escapePath(name), `${escapePath(name)}/**`]);
}
