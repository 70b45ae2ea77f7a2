import { escapePath } from "tinyglobby";
import { z } from "zod";
import type { CheckSpec } from "./check.ts";
import { listOf } from "./check-kinds.ts";
import { type Incumbent, isUnder } from "./incumbent.ts";
import { skillsIn } from "./skills.ts";
import { pathMatcher, type Targets } from "./targets.ts";
import type { Task } from "./task.ts";

/** What `--only` confines a command to. */
export const skillScopeSchema = z.object({
  skill: z.string(),
  /** The files and folders of targets that would not be installed with it. No trial gets them. */
  leftOut: z.array(z.string()),
});
export type SkillScope = z.infer<typeof skillScopeSchema>;

/** The targets that trials get. */
export function laidTargets(targets: Targets, scope?: SkillScope): Targets {
  if (!scope) return targets;
  const isLaid = (path: string) => !scope.leftOut.some((place) => isUnder(place, path));
  return Object.fromEntries(Object.entries(targets).filter(([path]) => isLaid(path)));
}

/** A repository that is one skill has other targets beside it. */
const NO_PART_OF_A_SKILL = /^\.|(^|\/)(AGENTS|CLAUDE|GEMINI)\.md$/;

/** The targets that make up a skill, in every folder of that name. */
export function filesOfSkill(targets: Targets, skill: string): Targets {
  const skills = skillsIn(targets);
  const isOwn = (path: string): boolean => {
    const holder = skills.find(({ prefix }) => path.startsWith(prefix));
    return holder?.name === skill && (holder.prefix !== "" || !NO_PART_OF_A_SKILL.test(path));
  };
  return Object.fromEntries(Object.entries(targets).filter(([path]) => isOwn(path)));
}

/** The same targets, under globs that let the skill alone change. It may gain a page where the project's globs allow one. */
export function confinedIncumbent(incumbent: Incumbent, scope?: SkillScope): Incumbent {
  if (!scope) return incumbent;
  const { targets, globs } = incumbent;
  const isTarget = pathMatcher(globs);
  const pages = skillsIn(targets)
    .filter(({ name, prefix }) => name === scope.skill && prefix && isTarget(`${prefix}any/page.md`))
    .map(({ prefix }) => `${escapePath(prefix)}**/*.md`);
  const isPage = pathMatcher(pages);
  const others = Object.keys(filesOfSkill(targets, scope.skill)).filter((path) => !isPage(path));
  return {
    ...incumbent,
    globs: [...pages, ...others.map(escapePath), ...globs.filter((glob) => glob.startsWith("!"))],
  };
}

/**
 * The tasks that can compare these arms. An arm that lacks a skill cannot load it, so a task that only tests its
 * loading would count for or against the skill whatever it says. If there is no other task, all are given.
 */
export function comparableTasks<T extends Pick<Task, "checks">>(tasks: T[], arms: { targets: Targets }[]): T[] {
  const names = arms.map(({ targets }) => skillsIn(targets).map(({ name }) => name));
  const uneven = names.flat().filter((name) => !names.every((own) => own.includes(name)));
  const testsLoading = (check: CheckSpec) =>
    "skill" in check && listOf(check.skill).some((name) => uneven.includes(name));
  const comparable = tasks.filter(
    ({ checks }) => !checks.some(testsLoading) || !checks.every((check) => check.rule || testsLoading(check)),
  );
  return comparable.length > 0 ? comparable : tasks;
}

/** Whether two generations, or a generation and a project, work on the same skill, or both on all targets. */
export const isSameScope = (one: { only?: SkillScope }, other: { only?: SkillScope }): boolean =>
  one.only?.skill === other.only?.skill;
