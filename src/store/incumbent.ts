import { lstat, realpath } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import { escapePath, glob } from "tinyglobby";
import { ifMissing, UserError } from "../domain/errors.ts";
import { copiesOf, type Incumbent, targetMatcher } from "../domain/incumbent.ts";
import { isInside } from "../domain/paths.ts";
import type { Project } from "../domain/project.ts";
import type { Targets } from "../domain/targets.ts";
import { readExactly } from "./documents.ts";
import { concealedPaths } from "./layout.ts";

const MOST_TARGETS = 2000;

/** The targets as they stand in the working tree. */
export async function readIncumbent(project: Project): Promise<Incumbent> {
  const { repo, targets: globs } = project.config;
  await refuseFolders(project);
  const concealed = concealedPaths(project);
  const mirrors = Object.entries(project.config.mirrors).map(([place, copies]) => [place, ...copies]);
  const places = mirrors.flat().flatMap((place) => [escapePath(place), `${escapePath(place)}/**`]);
  const ignore = ["**/.git/**", "**/node_modules/**", ...concealed.map((path) => `${escapePath(path)}/**`)];
  const wanted = [...globs.filter((pattern) => !pattern.startsWith("!")), ...places];
  const found = await glob(wanted, { cwd: repo, dot: true, ignore, expandDirectories: false });
  const paths = found.filter(targetMatcher({ globs, concealed, mirrors })).sort();
  if (paths.length > MOST_TARGETS) {
    throw new UserError({
      code: "too-many-targets",
      message: `\`targets\` matches ${paths.length} files, and the limit is ${MOST_TARGETS}.`,
      hint: "Narrow the globs to the skills and instruction files.",
    });
  }

  const targets: Record<string, string> = {};
  const links: string[] = [];
  for (const path of paths) {
    const real = await realPathIn(repo, path);
    targets[path] = targets[real] ?? (await readExactly(join(repo, real)));
    if (real === path) continue;
    // A link and what it leads to are one file, so trials must see both change.
    targets[real] = targets[path];
    const isLink = (await lstat(join(repo, path))).isSymbolicLink();
    if (isLink) links.push(path);
    mirrors.push(isLink ? [path, real] : await linkedFolders(repo, path));
  }
  const distinct = [...new Map(mirrors.map((group) => [group.join("\0"), group])).values()];
  return { targets, globs, concealed, links, mirrors: [...distinct, ...copiedSkills(targets, distinct)] };
}

/** A glob matches files only, so a folder's name would quietly take in, or leave out, nothing. */
async function refuseFolders({ config, configFile }: Project): Promise<void> {
  for (const pattern of config.targets) {
    const found = await lstat(join(config.repo, pattern.replace(/^!/, ""))).catch(() => undefined);
    if (!found?.isDirectory()) continue;
    throw new UserError({
      code: "invalid-input",
      message: `${configFile}: targets: "${pattern}" names a folder, and a target is a file.`,
      hint: `Write "${pattern.replace(/\/$/, "")}/**/*.md".`,
    });
  }
}

/** Where a write to `path` would land, relative to the repository. It refuses a link that leads out. */
export async function realPathIn(repo: string, path: string): Promise<string> {
  const real = await realpath(join(repo, path)).catch(ifMissing);
  if (real === undefined) return join(await realPathIn(repo, dirname(path)), basename(path));
  if (isInside(repo, real)) return relative(repo, real);
  throw new UserError({
    code: "target-outside-repo",
    message: `${path} is a link to ${real}, which is outside the repository.`,
    hint: 'Put the file in the repository, or leave it out of `targets` with a "!" glob.',
  });
}

/** The outermost link among the folders above `path`, and where it leads. */
async function linkedFolders(repo: string, path: string): Promise<string[]> {
  const parent = dirname(path);
  const straight = parent === "." || (await realPathIn(repo, parent)) === parent;
  return straight ? [path, await realPathIn(repo, path)] : linkedFolders(repo, parent);
}

/** Skill folders with the same name and the same SKILL.md are one skill, kept in several places. */
function copiedSkills(targets: Targets, mirrors: string[][]): string[][] {
  const groups = new Map<string, string[]>();
  for (const [path, text] of Object.entries(targets)) {
    if (!path.endsWith("/SKILL.md")) continue;
    const key = `${basename(dirname(path))}/${text}`;
    groups.set(key, [...(groups.get(key) ?? []), dirname(path)]);
  }
  return [...groups.values()].filter(([first = "", ...rest]) => {
    const known = copiesOf({ mirrors }, first);
    return rest.some((folder) => !known.includes(folder));
  });
}
