import { basename } from "node:path";
import { isSecret } from "../corpus/files.ts";
import type { PinnedFile, PinnedTask } from "../domain/task.ts";
import { withRepository } from "./start/repository.ts";
import { type Leaf, leavesOf, mapLeaves } from "./tree.ts";
import type { Workspace } from "./workspaces.ts";

/** Whether there is a copy to make. The workspace of any other proposer's trial holds the targets alone. */
export const hasStartState = ({ commit, workspace }: PinnedTask): boolean => Boolean(commit) || workspace.length > 0;

/**
 * Readies a start state for a proposer. `setup` has the network, so it may have fetched later code: this takes out all
 * history that it left, and each copy of a `hidden` file, as in an installed release of the project itself.
 */
export async function asProposerCopy(workspace: Workspace, hidden: PinnedFile[]): Promise<Workspace> {
  const secrets = new Set(hidden.filter(isSecret).map(({ path, digest }) => `${digest} ${basename(path)}`));
  // The cache names each file that is not from a commit by its digest.
  const isLeak = (leaf: Leaf, path: string): boolean =>
    /\/\.git(\/|$)/.test(path) || (leaf.kind === "file" && secrets.has(`${basename(leaf.source)} ${basename(path)}`));
  const clean = (leaf: Leaf, path: string) => (isLeak(leaf, path) ? undefined : leaf);
  const [kept, tracked] = [await mapLeaves(workspace.files, clean), await mapLeaves(workspace.tracked, clean)];
  const isCommitted = (await leavesOf(workspace.tracked)).some(([path, leaf]) => isLeak(leaf, path));
  const files = workspace.fromSetup || isCommitted ? await withRepository(workspace, kept, tracked) : kept;
  await workspace.slot.become(files);
  return { ...workspace, files, tracked };
}
