import { posix } from "node:path";
import { layoutFor } from "../agents/layout.ts";
import type { AgentSpec } from "../domain/agent.ts";
import { digestOfJson } from "../domain/digest.ts";
import type { Targets } from "../domain/targets.ts";
import type { Contents } from "./start/contents.ts";
import { LOCAL_EXCLUDES, withRepository } from "./start/repository.ts";
import type { Builder, StartState } from "./start/start-state.ts";
import { isReincluded, literalPattern } from "./workspace/ignore.ts";
import { asFolder, type Edit, edited, entryAt, type Folder, followLinks, leavesOf } from "./workspace/tree.ts";

/** An arm, as far as the workspace shows it. Without an agent, the targets get no copies. */
export interface Furnishing {
  targets: Targets;
  agent?: AgentSpec;
}

/** Lays the targets in. Git ignores them, so that every arm sees the same commit and a clean status. */
export async function withTargets(
  builder: Builder,
  key: string,
  state: StartState,
  arm: Furnishing,
): Promise<StartState> {
  const { cache, contents, verify, signal } = builder;
  const texts = filesFor(arm, state.files);
  const edits = [...(await companionsOf(texts, arm.targets, state.files)), ...(await textEdits(texts, contents))];
  const [files, tracked] = [await edited(state.files, edits), await edited(state.tracked, edits)];
  const paths = edits.map(([path]) => path);
  // Git cannot be told to ignore these. Committing them is the only other way to keep them out of `git status`.
  if (paths.some((path) => entryAt(state.tracked, path) || isReincluded(files, path))) {
    const commit = () => withRepository(builder, files, tracked);
    return { files: await cache.get(digestOfJson([key, texts]), commit, verify, signal), tracked };
  }
  const excludes = await contents.text(paths.map((path) => `${literalPattern(path)}\n`).join(""));
  return { files: await edited(files, [[LOCAL_EXCLUDES, excludes]]), tracked };
}

function filesFor({ targets, agent }: Furnishing, files: Folder): Targets {
  if (!agent) return targets;
  const layout = layoutFor(agent, targets, (path) => entryAt(files, path) !== undefined);
  // Where the repository's own links already lead the agent to a target, a copy would only break them.
  const isNeeded = (path: string) => path in targets || !((followLinks(files, path) ?? "") in targets);
  return Object.fromEntries(Object.entries(layout).filter(([path]) => isNeeded(path)));
}

/** The copy of a skill also gets its files that are no targets, such as the scripts that it runs. */
async function companionsOf(laid: Targets, targets: Targets, files: Folder): Promise<Edit[]> {
  const edits: Edit[] = [];
  for (const copy of Object.keys(laid).filter((path) => path.endsWith("/SKILL.md") && !(path in targets))) {
    const ending = `/${posix.basename(posix.dirname(copy))}/SKILL.md`;
    const original = Object.keys(targets).find((path) => `/${path}`.endsWith(ending) && targets[path] === laid[copy]);
    const folder = original && asFolder(entryAt(files, posix.dirname(original)));
    for (const [inner, leaf] of folder ? await leavesOf(folder) : []) {
      const path = posix.join(posix.dirname(copy), inner);
      if (!entryAt(files, path)) edits.push([path, leaf]);
    }
  }
  return edits;
}

export const textEdits = (texts: Targets, contents: Contents): Promise<Edit[]> =>
  Promise.all(Object.entries(texts).map(async ([path, text]): Promise<Edit> => [path, await contents.text(text)]));
