import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { z } from "zod";
import { UserError } from "../domain/errors.ts";
import { isUnder } from "../domain/incumbent.ts";
import { parseInput, suggestion } from "../domain/parse.ts";
import type { Project } from "../domain/project.ts";
import type { SkillScope } from "../domain/skill-scope.ts";
import { type SkillFolder, skillsIn } from "../domain/skills.ts";
import type { Targets } from "../domain/targets.ts";
import { some } from "../domain/words.ts";
import { parseJson, readTextSync } from "./documents.ts";
import { readIncumbent } from "./incumbent.ts";

/** The project as `--only` leaves it. */
export async function confinedTo(project: Project, skill?: string): Promise<Project> {
  if (skill === undefined) return project;
  const { targets } = await readIncumbent(project);
  return { ...project, only: scopeOf(project.config.repo, targets, skill) };
}

/** A skill comes with the others of its plugin, or of the agent's own folder that holds it. Any other comes alone. */
export function scopeOf(repo: string, targets: Targets, typed: string): SkillScope {
  const skills = skillsIn(targets);
  const skill = posix.basename(typed.replace(/\/SKILL\.md$/, ""));
  const own = skills.filter(({ name }) => name === skill);
  if (own.length === 0) throw unknownSkill(typed, [...new Set(skills.map(({ name }) => name))]);

  const listed = listedPlugins(repo);
  const homesOf = (each: SkillFolder): string[] => installedFrom(repo, placeOf(each), listed);
  const homes = new Set(own.flatMap(homesOf));
  const others = skills.filter((each) => !own.includes(each) && !homesOf(each).some((home) => homes.has(home)));
  // Another plugin's subagents and commands go with its skills.
  const roots = new Set(Object.keys(targets).flatMap((path) => pluginRootOf(repo, path) ?? []));
  const kept = skills.filter((each) => !others.includes(each)).map(placeOf);
  const plugins = [...roots].filter((root) => root !== "." && !kept.some((place) => isUnder(root, place)));
  const places = others.map(placeOf).filter((place) => !plugins.some((root) => isUnder(root, place)));
  return { skill, leftOut: [...plugins, ...places].sort() };
}

const placeOf = ({ prefix }: SkillFolder): string => prefix.slice(0, -1) || "SKILL.md";

/** Such as .claude/skills. An agent that works in the repository gets all of these. */
const AGENTS_OWN = /(^|\/)\.[^/]+\/skills\//;

/** A key for each set of skills that this one is installed as a part of. */
function installedFrom(repo: string, place: string, listed: string[][]): string[] {
  const lists = listed.flatMap((places, at) => (places.some((each) => isUnder(each, place)) ? `list ${at}` : []));
  if (lists.length > 0) return lists;
  if (AGENTS_OWN.test(place)) return ["repository"];
  const root = pluginRootOf(repo, place);
  return root ? [`plugin ${root}`] : [];
}

const MANIFESTS = [".claude-plugin/plugin.json", "plugin.json"];

function pluginRootOf(repo: string, path: string): string | undefined {
  const folder = posix.dirname(path);
  if (MANIFESTS.some((name) => existsSync(join(repo, folder, name)))) return folder;
  return folder === "." ? undefined : pluginRootOf(repo, folder);
}

const marketplaceSchema = z.object({
  metadata: z.object({ pluginRoot: z.string().optional() }).optional(),
  plugins: z
    .array(z.object({ source: z.unknown().optional(), skills: z.union([z.string(), z.array(z.string())]).optional() }))
    .default([]),
});

/** For each plugin of the repository's marketplace, the folders that hold its skills. Other sources are remote. */
function listedPlugins(repo: string): string[][] {
  const file = join(repo, ".claude-plugin/marketplace.json");
  if (!existsSync(file)) return [];
  const { metadata, plugins } = parseInput(marketplaceSchema, parseJson(readTextSync(file), file), file);
  return plugins.flatMap(({ source, skills = "skills" }) => {
    if (typeof source !== "string") return [];
    const root = source.startsWith(".") ? source : posix.join(metadata?.pluginRoot ?? ".", source);
    // Plugins that share the repository's top folder have only the skills that each lists.
    const folders = [skills, ...(posix.join(root, ".").replace(/\/$/, "") === "." ? [] : ["skills"])].flat();
    return [folders.map((folder) => posix.join(root, folder).replace(/\/$/, ""))];
  });
}

const unknownSkill = (typed: string, names: string[]): UserError =>
  new UserError({
    code: "unknown-skill",
    message: `No skill among the targets is called "${typed}"${suggestion(typed, names)}.`,
    hint: names.length > 0 ? `The skills are ${some(names, 20)}.` : "Add its SKILL.md to `targets` in evolve.yaml.",
  });
