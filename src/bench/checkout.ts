import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { git } from "../corpus/git.ts";
import { isInside } from "../domain/paths.ts";
import type { Host, Project } from "../domain/project.ts";
import { layoutOf } from "../store/layout.ts";
import type { Checkout } from "./result.ts";

/** Where the repository stands. A plain folder, or a repository with no commit, has no answer. */
export async function checkoutOf({ home, config: { repo } }: Project, host: Host): Promise<Checkout | undefined> {
  const ask = async (...args: string[]) => String(await git(host, repo, ["--no-optional-locks", ...args]));
  const [head = "", status = ""] = await Promise.all([
    ask("rev-parse", "--show-toplevel", "HEAD", "--symbolic-full-name", "HEAD"),
    ask("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"),
  ]).catch(() => []);
  const [top = "", commit, ref = ""] = head.split("\n");
  if (!commit) return undefined;
  // What evolve itself writes has no bearing on a trial.
  const { evidence, generations } = layoutOf(await realpath(home));
  const isResult = (entry: string): boolean =>
    [evidence, generations].some((folder) => isInside(folder, join(top, entry.slice(3))));
  const dirty = status.split("\0").some((entry) => entry && !isResult(entry));
  return { branch: /^refs\/heads\/(.+)/.exec(ref)?.[1], commit, dirty };
}

export const describeCheckout = ({ branch, commit, dirty }: Checkout): string =>
  `commit ${commit.slice(0, 10)}${branch ? ` of the branch ${branch}` : ""}${dirty ? ", with uncommitted changes" : ""}`;
