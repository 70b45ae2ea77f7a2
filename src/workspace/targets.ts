import { layoutFor, skillCopies } from "../agents/layout.ts";
import type { AgentSpec } from "../domain/agent.ts";
import { digestOfJson } from "../domain/digest.ts";
import { skillsIn } from "../domain/skills.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedFile } from "../domain/task.ts";
import { isReincluded, literalPattern } from "./ignore.ts";
import type { Contents } from "./start/contents.ts";
import { LOCAL_EXCLUDES, withRepository } from "./start/repository.ts";
import type { Builder, StartState } from "./start/start-state.ts";
import { asFolder, edited, entryAt, type Folder, followLinks, leavesOf, type TreeEdit } from "./tree.ts";

/** An arm, as far as the workspace shows it. Without an agent, the targets get no copies. */
export interface ArmFiles {
  targets: Targets;
  agent?: AgentSpec;
  skillFiles?: PinnedFile[];
}

/** Lays the targets in. Git ignores them, so that every arm sees the same commit and a clean status. */
export async function withTargets(
  builder: Builder,
  key: string,
  state: StartState,
  arm: ArmFiles,
): Promise<StartState> {
  const { cache, contents } = builder;
  const texts = filesFor(arm, state.files);
  const laid = await textEdits(texts, contents);
  const edits = [...(await companionsOf(arm, await edited(state.files, laid), contents)), ...laid];
  const [files, tracked] = [await edited(state.files, edits), await edited(state.tracked, edits)];
  const paths = edits.map(([path]) => path);
  // Git cannot be told to ignore these. Committing them is the only other way to keep them out of `git status`.
  if (!state.fromSetup && paths.some((path) => entryAt(state.tracked, path) || isReincluded(files, path))) {
    const commit = () => withRepository(builder, files, tracked);
    const others = arm.skillFiles?.map(({ path, digest, executable }) => [path, digest, executable]);
    return { files: await cache.get(digestOfJson([key, texts, others]), commit, builder), tracked };
  }
  const excludes = await contents.text(paths.map((path) => `${literalPattern(path)}\n`).join(""));
  return { files: await edited(files, [[LOCAL_EXCLUDES, excludes]]), tracked };
}

function filesFor({ targets, agent }: ArmFiles, files: Folder): Targets {
  if (!agent) return targets;
  const layout = layoutFor(agent, targets, (path) => entryAt(files, path) !== undefined);
  // Where the repository's own links already lead the agent to a target, a copy would only break them.
  const isNeeded = (path: string) => path in targets || !((followLinks(files, path) ?? "") in targets);
  return Object.fromEntries(Object.entries(layout).filter(([path]) => isNeeded(path)));
}

/** Each skill gets those of its other files that the start state lacks, and its copy gets them all. */
async function companionsOf(arm: ArmFiles, files: Folder, contents: Contents): Promise<TreeEdit[]> {
  const { targets, agent, skillFiles = [] } = arm;
  const skills = skillsIn(targets);
  const inPlace = (path: string) => entryAt(files, followLinks(files, path) ?? path);
  const pinned = await contents.pinned(skillFiles);
  const ownOf = (prefix: string) =>
    pinned.filter(([path]) => skills.find((skill) => path.startsWith(skill.prefix))?.prefix === prefix);
  // The top of a workspace is the task's, so a repository that is one skill has its files in the copy alone.
  const edits = skills.flatMap(({ prefix }) => (prefix ? ownOf(prefix) : [])).filter(([path]) => !inPlace(path));
  for (const { from, to } of agent ? skillCopies(agent, targets) : []) {
    if (followLinks(files, `${to}SKILL.md`) === `${from}SKILL.md`) continue;
    const folder = asFolder(entryAt(files, from.slice(0, -1)));
    const held = (folder ? await leavesOf(folder) : []).map(([path, leaf]): TreeEdit => [from + path, leaf]);
    for (const [path, leaf] of [...ownOf(from), ...held]) edits.push([to + path.slice(from.length), leaf]);
  }
  return edits;
}

export const textEdits = (texts: Targets, contents: Contents): Promise<TreeEdit[]> =>
  Promise.all(Object.entries(texts).map(async ([path, text]): Promise<TreeEdit> => [path, await contents.text(text)]));
