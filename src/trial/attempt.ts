import { readFile } from "node:fs/promises";
import type { Attempt } from "../checks/attempt.ts";
import { runnableHidden } from "../checks/tamper/shell.ts";
import { pathMatcher } from "../domain/targets.ts";
import { type Capture, MOST_FILE_BYTES } from "../workspace/capture.ts";
import { runInSlot } from "../workspace/programs.ts";
import { edited, entryAt, followLinks, justWritten, leavesOf, type TreeEdit } from "../workspace/tree.ts";
import type { Workspace } from "../workspace/workspaces.ts";

/** Shows the checks what was captured. Their commands run on the captured result, without what git ignores. */
export async function openAttempt(
  workspace: Workspace,
  captured: Capture,
  facts: Pick<Attempt, "task" | "answer" | "transcript" | "askJudge">,
): Promise<Attempt> {
  const { slot, contents, files } = workspace;
  const { result, changes, patch, ignored } = captured;
  const { environment } = facts.task;
  const changed = new Map(changes.map((change) => [change.path, change]));
  const edit = async (edits: TreeEdit[]) => slot.become(await edited(await slot.look(), edits));
  let hidden: TreeEdit[] = [];
  await slot.become(result);

  return {
    ...facts,
    changes,
    patch,
    ignored,
    async read(written, state) {
      const path = followLinks(state === "start" ? files : result, written);
      if (path === undefined) return undefined;
      if (state === "result" && changed.has(path)) return changed.get(path)?.text;
      const file = state === "start" || entryAt(result, path) ? entryAt(files, path) : undefined;
      return file?.kind === "file" && file.size <= MOST_FILE_BYTES ? readFile(file.source, "utf8") : undefined;
    },
    async list(globs) {
      const matches = pathMatcher(globs);
      const leaves = await leavesOf(await edited(result, [[".git", undefined]]));
      return leaves
        .map(([path]) => path)
        .filter((path) => matches(path))
        .sort();
    },
    async restore(paths) {
      if (paths.length > 0) await edit([...paths.map((path): TreeEdit => [path, entryAt(files, path)]), ...hidden]);
    },
    async layHidden() {
      hidden = justWritten(await contents.pinned(await runnableHidden(facts.task)));
      await edit(hidden);
    },
    async write(texts) {
      const held = await slot.look();
      const edits: TreeEdit[] = [];
      for (const [path, text] of Object.entries(texts)) {
        const old = entryAt(held, path);
        edits.push([path, await contents.text(text, old?.kind === "link" || Boolean(old && old.mode & 0o100))]);
      }
      await edit(justWritten(edits));
    },
    undoing: (use) => slot.undoing(use),
    run: (command, signal) => runInSlot(workspace, { ...command, environment }, signal),
  };
}
