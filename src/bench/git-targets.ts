import { posix } from "node:path";
import pLimit from "p-limit";
import { git } from "../corpus/git.ts";
import { type Incumbent, isUnder, targetMatcher } from "../domain/incumbent.ts";
import type { Host } from "../domain/project.ts";
import type { Targets } from "../domain/targets.ts";

const LINK = "120000";
/** How many links may lie on the way to one target. */
const MOST_LINKS = 4;

/**
 * The commit that `ref` names, if any. A pull request's checkout often has its base only as `origin/<ref>`, and
 * `<ref>...` is, as in git, the commit at which HEAD left it.
 */
export async function commitOf(host: Host, repo: string, ref: string): Promise<string | undefined> {
  const ask = (...args: string[]) =>
    git(host, repo, args).then(
      (output) => String(output).trim(),
      () => undefined,
    );
  const [, left, right] = /^(.+?)\.\.\.(.*)$/.exec(ref) ?? [];
  if (left) {
    const [one, other] = [await commitOf(host, repo, left), await commitOf(host, repo, right || "HEAD")];
    return one && other && ask("merge-base", one, other);
  }
  const parse = (name: string) => ask("rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
  return (await parse(ref)) ?? parse(`origin/${ref}`);
}

/** The targets as a checkout of `commit` would hold them: links are followed, and line ends converted. */
export async function targetsAt(host: Host, repo: string, commit: string, incumbent: Incumbent): Promise<Targets> {
  const limit = pLimit(8);
  const read = async (...args: string[]) => String(await limit(git, host, repo, ["cat-file", ...args]));
  const entries = String(await git(host, repo, ["ls-tree", "-r", "-z", commit]))
    .split("\0")
    .map((line) => /^(\d+) blob \w+\t(.*)$/s.exec(line) ?? [])
    .flatMap(([, mode, path]) => (path ? [{ path, isLink: mode === LINK }] : []));
  const links = await Promise.all(
    entries
      .filter(({ isLink }) => isLink)
      .map(async ({ path }) => ({ path, to: posix.join(path, "..", await read("blob", `${commit}:./${path}`), ".") })),
  );
  const files = entries.filter(({ isLink }) => !isLink).map(({ path }) => path);

  const isTarget = targetMatcher(incumbent);
  const texts = files.map(async (file) => {
    const names = namesOf(file, links).filter(isTarget);
    if (names.length === 0) return [];
    const text = await read("--filters", `${commit}:./${file}`);
    return [file, ...names].map((name) => [name, text]);
  });
  return Object.fromEntries((await Promise.all(texts)).flat());
}

/** Every path by which a file can be reached. */
function namesOf(file: string, links: { path: string; to: string }[], depth = 0): string[] {
  const leading = depth < MOST_LINKS ? links.filter(({ to }) => isUnder(to, file)) : [];
  return [file, ...leading.flatMap(({ path, to }) => namesOf(path + file.slice(to.length), links, depth + 1))];
}
