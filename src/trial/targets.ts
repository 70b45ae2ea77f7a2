import { layoutFor } from "../agents/layout.ts";
import type { AgentSpec } from "../domain/agent.ts";
import type { Targets } from "../domain/targets.ts";
import type { Contents } from "./start/contents.ts";
import { LOCAL_EXCLUDES } from "./start/repository.ts";
import { literalPattern } from "./workspace/ignore.ts";
import { type Edit, edited, entryAt, followLinks } from "./workspace/tree.ts";
import type { Furnish } from "./workspaces.ts";

/** Lays the targets, and the copies that the agent needs. They are in no commit, so every arm sees the same history. */
export const withTargets =
  (targets: Targets, agent?: AgentSpec): Furnish =>
  async ({ files, tracked }, contents) => {
    const layout = agent ? layoutFor(agent, targets, (path) => entryAt(files, path) !== undefined) : targets;
    // Where the repository's own links already lead the agent to a target, a copy would only break them.
    const isNeeded = (path: string) => path in targets || !((followLinks(files, path) ?? "") in targets);
    const edits = await textEdits(
      Object.fromEntries(Object.entries(layout).filter(([path]) => isNeeded(path))),
      contents,
    );
    const excludes = await contents.text(edits.map(([path]) => `${literalPattern(path)}\n`).join(""));
    return {
      files: await edited(files, [...edits, [LOCAL_EXCLUDES, excludes]]),
      tracked: await edited(tracked, edits),
    };
  };

export const textEdits = (texts: Targets, contents: Contents): Promise<Edit[]> =>
  Promise.all(Object.entries(texts).map(async ([path, text]): Promise<Edit> => [path, await contents.text(text)]));
