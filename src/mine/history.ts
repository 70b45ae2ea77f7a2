import { GIT_MODE, git, gitSaid, listTree } from "../corpus/git.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";

/** A step of the main line. A merge is one step, so the steps have one order and none holds a later one's work. */
export interface MainLineCommit {
  id: string;
  /** Its place on the line, counted from the newest. */
  age: number;
  parents: string[];
  date: string;
  message: string;
}

export interface BlobChange {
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

/** Reads with git's plumbing alone, which no setting of the user's changes. */
export class History {
  /** Newest first. */
  mainLine: MainLineCommit[] = [];
  // Commit after commit reads the same manifests.
  readonly #texts = new Map<string, string>();

  private constructor(
    private readonly host: Host,
    private readonly repo: string,
  ) {}

  static async open(host: Host, repo: string, ref: string): Promise<History> {
    const history = new History(host, repo);
    history.mainLine = await history.#list(["--first-parent", "--end-of-options", ref]).catch((error: unknown) => {
      const message = `git cannot read the history of ${ref} in ${repo} (${gitSaid(error)}).`;
      const hint = "Mining needs a git repository with commits. Check `repo` in evolve.yaml, and --ref.";
      throw new UserError({ code: "no-history", message, hint });
    });
    return history;
  }

  blob = (id: string): Promise<Buffer> => git(this.host, this.repo, ["cat-file", "blob", id]);

  isShallow = async (): Promise<boolean> => (await this.#git(["rev-parse", "--is-shallow-repository"])) === "true\n";

  /** The messages of the commits that a merge brought in, oldest first. */
  async mergedMessages({ id, parents }: MainLineCommit): Promise<string[]> {
    const merged = parents.length > 1 ? await this.#list(["--reverse", "--no-merges", `${parents[0]}..${id}`]) : [];
    return merged.map(({ message }) => message);
  }

  /** What each commit changed from its first parent, with one call of git. */
  async changes(commits: readonly MainLineCommit[]): Promise<Map<string, BlobChange[]>> {
    const pairs = commits.flatMap(({ id, parents }) => (parents[0] ? [`${id} ${parents[0]}\n`] : [])).join("");
    return parseChanges(await this.#git(["diff-tree", "--stdin", "-r", "-z", "--no-renames", "--relative"], pairs));
  }

  async tree(commit: string): Promise<CommitTree> {
    const entries = [...(await listTree(this.host, this.repo, commit))];
    const blobs = new Map(entries.filter(({ mode }) => mode !== GIT_MODE.submodule).map(({ path, id }) => [path, id]));
    const read = async (path: string): Promise<string> => {
      const id = blobs.get(path);
      if (id && !this.#texts.has(id)) this.#texts.set(id, new TextDecoder().decode(await this.blob(id)));
      return this.#texts.get(id ?? "") ?? "";
    };
    const known = async (words: string[]): Promise<Set<string>> => {
      if (words.length === 0) return new Set();
      const grep = ["grep", "-ohwIF", "--no-color", "--no-line-number", "--no-column", "-f", "-", commit];
      // It exits with 1 when it finds none.
      const ifNone = (error: { exitCode?: number }) => (error.exitCode === 1 ? "" : Promise.reject(error));
      return new Set((await this.#git(grep, words.join("\n")).catch(ifNone)).split("\n"));
    };
    return { paths: [...blobs.keys()], blobs, read, known };
  }

  #git = async (args: string[], input?: string): Promise<string> =>
    String(await git(this.host, this.repo, args, input));

  async #list(range: string[]): Promise<MainLineCommit[]> {
    const format = "--format=%x00%H%x00%P%x00%cI%x00%B%x00";
    const text = await this.#git(["rev-list", "--encoding=UTF-8", format, ...range, "--"]);
    return [...text.matchAll(/\0(\w+)\0([^\0]*)\0([^\0]*)\0([^\0]*)\0/g)].map((fields, age) => {
      const [, id = "", parents = "", date = "", message = ""] = fields;
      return { id, age, parents: parents.split(" ").filter(Boolean), date, message };
    });
  }
}

function parseChanges(raw: string): Map<string, BlobChange[]> {
  const changes = new Map<string, BlobChange[]>();
  const present = (blob = ""): string | undefined => (/^0+$/.test(blob) ? undefined : blob);
  let current: BlobChange[] = [];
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
