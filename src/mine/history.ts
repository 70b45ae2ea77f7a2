import { git, gitSaid } from "../corpus/git.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";

/** A step of the main line. A merge is one step, so the steps have one order and none holds a later one's work. */
export interface Commit {
  id: string;
  parents: string[];
  date: string;
  message: string;
}

export interface FileChange {
  path: string;
  /** Git's mode of the file after the commit. */
  mode: string;
  /** Blob ids; a file that is added has no `before`, and one that is deleted no `after`. */
  before?: string;
  after?: string;
}

/** The files of a commit or a folder. */
export interface Tree {
  paths: string[];
  /** A missing file is empty. */
  read(path: string): Promise<string>;
}

export interface CommitTree extends Tree {
  blobs: Map<string, string>;
  /** Those of the words that any file holds. */
  known(words: string[]): Promise<Set<string>>;
}

export type History = ReturnType<typeof openHistory>;

/** Reads with git's plumbing alone, which no setting of the user's changes. */
export function openHistory(host: Host, repo: string) {
  const run = async (args: string[], input?: string): Promise<string> => String(await git(host, repo, args, input));
  const blob = (id: string): Promise<Buffer> => git(host, repo, ["cat-file", "blob", id]);
  // Commit after commit reads the same manifests.
  const texts = new Map<string, string>();

  async function list(range: string[]): Promise<Commit[]> {
    const text = await run(["rev-list", "--encoding=UTF-8", "--format=%x00%H%x00%P%x00%cI%x00%B%x00", ...range, "--"]);
    return [...text.matchAll(/\0(\w+)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0/g)].map(
      ([, id = "", parents = "", date = "", message = ""]) => ({
        id,
        parents: parents.split(" ").filter(Boolean),
        date,
        message,
      }),
    );
  }

  return {
    blob,
    /** Newest first. */
    mainLine: (ref: string): Promise<Commit[]> =>
      list(["--first-parent", "--end-of-options", ref]).catch((error: unknown) => {
        throw new UserError({
          code: "no-history",
          message: `git cannot read the history of ${ref} in ${repo} (${gitSaid(error)}).`,
          hint: "Mining needs a git repository with commits. Check `repo` in evolve.yaml, and --ref.",
        });
      }),
    /** The commits that a merge brought in, oldest first. */
    merged: ({ id, parents }: Commit): Promise<Commit[]> => list(["--reverse", "--no-merges", `${parents[0]}..${id}`]),
    /** What each commit changed from its first parent, with one call of git. */
    async changes(commits: readonly Commit[]): Promise<Map<string, FileChange[]>> {
      const pairs = commits.flatMap(({ id, parents }) => (parents[0] ? [`${id} ${parents[0]}\n`] : []));
      return parseChanges(
        await run(["diff-tree", "--stdin", "-r", "-z", "--no-renames", "--relative"], pairs.join("")),
      );
    },
    async tree(id: string): Promise<CommitTree> {
      const entries = (await run(["ls-tree", "-r", "-z", id])).matchAll(/\d+ blob (\w+)\t([^\0]+)\0/g);
      const blobs = new Map([...entries].map(([, object = "", path = ""]) => [path, object]));
      const read = async (path: string): Promise<string> => {
        const object = blobs.get(path);
        if (object && !texts.has(object)) texts.set(object, new TextDecoder().decode(await blob(object)));
        return texts.get(object ?? "") ?? "";
      };
      async function known(words: string[]): Promise<Set<string>> {
        if (words.length === 0) return new Set();
        const grep = ["grep", "-ohwIF", "--no-color", "--no-line-number", "--no-column", "-f", "-", id];
        // It exits with 1 when it finds none.
        const found = await run(grep, words.join("\n")).catch((error) =>
          error.exitCode === 1 ? "" : Promise.reject(error),
        );
        return new Set(found.split("\n"));
      }
      return { paths: [...blobs.keys()], blobs, read, known };
    },
    isShallow: async (): Promise<boolean> => (await run(["rev-parse", "--is-shallow-repository"])).trim() === "true",
  };
}

function parseChanges(raw: string): Map<string, FileChange[]> {
  const changes = new Map<string, FileChange[]>();
  const present = (blob = ""): string | undefined => (/^0+$/.test(blob) ? undefined : blob);
  let current: FileChange[] = [];
  for (const [, mode = "", before, after, path, commit] of raw.matchAll(
    /:\d+ (\d+) (\w+) (\w+) \w+\0([^\0]+)\0|(\w+)\0/g,
  )) {
    if (commit) {
      current = [];
      changes.set(commit, current);
    } else if (path) current.push({ path, mode, before: present(before), after: present(after) });
  }
  return changes;
}
