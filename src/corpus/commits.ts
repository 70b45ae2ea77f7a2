import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedTask, Task } from "../domain/task.ts";
import { git, gitSaid } from "./git.ts";

type Commit = NonNullable<PinnedTask["commit"]>;

/** The commit of each task that starts from one, with one call of git for each repository. */
export async function resolveCommits(tasks: readonly Task[], host: Host): Promise<Map<Task, Commit>> {
  const wanted = new Map<string, { task: Task; ref: string }[]>();
  for (const task of tasks) {
    if (!task.commit) continue;
    const { repo, ref } = task.commit;
    if (!wanted.has(repo)) wanted.set(repo, []);
    wanted.get(repo)?.push({ task, ref });
  }
  const commits = new Map<Task, Commit>();
  for (const [repo, asks] of wanted) {
    const refs = [...new Set(asks.map(({ ref }) => ref))];
    const ids = await lookUp(host, repo, refs).catch((error: unknown) => {
      const message = `${asks[0]?.task.file}: ref: git cannot read ${repo} (${gitSaid(error)}).`;
      throw new UserError({ code: "no-repository", message, hint: "Check `repo`, or start the task from workspace/." });
    });
    for (const { task, ref } of asks) {
      const id = ids.get(ref) ?? "";
      if (!/^[0-9a-f]{40,64}$/.test(id)) throw unknownRef(task, ref, repo);
      commits.set(task, { repo, id });
    }
  }
  return commits;
}

async function lookUp(host: Host, repo: string, refs: string[]): Promise<Map<string, string | undefined>> {
  const input = refs.map((ref) => `${ref}^{commit}\n`).join("");
  const lines = String(await git(host, repo, ["cat-file", "--batch-check=%(objectname)"], input)).split("\n");
  return new Map(refs.map((ref, index) => [ref, lines[index]]));
}

const unknownRef = (task: Task, ref: string, repo: string): UserError =>
  new UserError({
    code: "unknown-ref",
    message: `${task.file}: ref: "${ref}" names no one commit of ${repo}.`,
    hint: "Correct the ref, or fetch that commit. A shallow clone needs `git fetch --unshallow`.",
  });
