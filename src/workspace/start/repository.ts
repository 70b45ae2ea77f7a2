import { createReadStream, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { sum } from "simple-statistics";
import { isolatedGit } from "../../corpus/git.ts";
import { digestOf } from "../../domain/digest.ts";
import type { Host } from "../../domain/project.ts";
import { encodePath, gitQuoted, SMALL_BYTES, yieldIfBusy } from "../files.ts";
import type { Slot } from "../slot.ts";
import { EMPTY, edited, type Folder, type Leaf, leavesOf, type TreeEdit } from "../tree.ts";
import type { Contents } from "./contents.ts";

/** Lists the arm's targets. Search tools honour .git/info/exclude and would skip them, but only git reads this. */
export const LOCAL_EXCLUDES = ".git/info/local";

const CONFIG = `[core]
\trepositoryformatversion = 0
\tfilemode = true
\tbare = false
\tlogallrefupdates = true
\tcheckStat = minimal
\ttrustctime = false
\texcludesFile = ${LOCAL_EXCLUDES}
[gc]
\tauto = 0
[user]
\tname = Developer
\temail = developer@example.invalid
`;

const GIT_SETTINGS = [
  "core.logAllRefUpdates=false",
  "core.fsync=none",
  "fastimport.unpackLimit=0",
  "pack.compression=1",
].flatMap((setting) => ["-c", setting]);

/** `tree` with a repository of its own: one commit of `tracked`, with no parent and no other object. */
export async function withRepository(
  { host, contents, slot }: { host: Host; contents: Contents; slot: Slot },
  tree: Folder,
  tracked: Folder,
  { convertLineEnds = true } = {},
): Promise<Folder> {
  const skeleton: TreeEdit[] = [
    [".git", undefined],
    [".git/HEAD", await contents.text("ref: refs/heads/main\n")],
    [".git/config", await contents.text(CONFIG)],
    ...["objects/pack", "refs", "hooks", "info"].map((name): TreeEdit => [`.git/${name}`, EMPTY]),
  ];
  await slot.become(await edited(tree, skeleton));
  const leaves = await leavesOf(tracked);
  // No sandbox has seen this .git, so git may run here.
  const isolated = isolatedGit(host, slot.path);
  const git: typeof isolated = (args, input) => isolated([...GIT_SETTINGS, ...args], input);
  await slot.lend(async () => {
    await git(["fast-import", "--quiet", "--depth=0"], Readable.from(commitStream(leaves, packEnds(leaves))));
    await git(["read-tree", "HEAD"]);
    if (convertLineEnds && leaves.some(([path]) => path.endsWith(".gitattributes"))) {
      await git(["checkout-index", "--force", "-z", "--stdin"], await git(["ls-files", "-z", ":(attr:eol=crlf)"]));
    }
    await git(["update-index", "-q", "--refresh"]);
  });
  return contents.adopt(slot, await slot.look());
}

const LEAST_PACK_BYTES = 64 * 1024;
const MOST_PACKS = 128;

/**
 * The files after which a new pack begins. Each is chosen by its own path and size, so nearby commits have mostly the
 * same packs, which the cache then holds once.
 */
function packEnds(leaves: [string, Leaf][]): Set<string> {
  const sizeOf = (leaf: Leaf): number => (leaf.kind === "file" ? leaf.size : 0);
  const even = sum(leaves.map(([, leaf]) => sizeOf(leaf))) / MOST_PACKS;
  const packBytes = Math.max(LEAST_PACK_BYTES, 2 ** Math.ceil(Math.log2(even)));
  const draw = (path: string): number => Number.parseInt(digestOf(path).slice(0, 8), 16) / 2 ** 32;
  return new Set(leaves.filter(([path, leaf]) => draw(path) < sizeOf(leaf) / packBytes).map(([path]) => path));
}

/** In the format of git fast-import. Nothing in it varies, so equal files give an equal commit. */
export async function* commitStream(leaves: [string, Leaf][], packEnds = new Set<string>()): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  const add = (part: string | Buffer) => parts.push(typeof part === "string" ? Buffer.from(part) : part);
  let commit = "commit refs/heads/main\ncommitter Developer <developer@example.invalid> 1609459200 +0000\n";
  commit += "data 15\nInitial commit\n";
  for (const [index, [path, leaf]] of leaves.entries()) {
    await yieldIfBusy();
    const mark = `:${index + 1}`;
    if (leaf.kind === "link") {
      commit += `M 120000 ${mark} ${gitQuoted(path)}\n`;
      add(`blob\nmark ${mark}\ndata ${encodePath(leaf.target).length}\n`);
      add(encodePath(leaf.target));
    } else if (leaf.kind === "file") {
      commit += `M ${leaf.mode & 0o100 ? 100755 : 100644} ${mark} ${gitQuoted(path)}\n`;
      add(`blob\nmark ${mark}\ndata ${leaf.size}\n`);
      const large = leaf.size > SMALL_BYTES;
      if (!large) add(readFileSync(leaf.source));
      if (large || parts.length > 100) {
        yield Buffer.concat(parts);
        parts = [];
      }
      if (large) yield* createReadStream(leaf.source);
    }
    if (packEnds.has(path)) add("checkpoint\n");
  }
  // The commit and its trees differ every time, so they share no pack with files.
  if (packEnds.size > 0) add("checkpoint\n");
  add(commit);
  yield Buffer.concat(parts);
}

/** Unless setup staged something, or made a commit and then changed it, its work is part of the start. */
const ONLY_IF_PENDING = `git diff --cached --quiet && { [ ! -e .git/logs/HEAD ] || git diff --quiet --diff-filter=d; } && drop`;

/** Leaves one commit, without the files that setup deleted behind git's back: they may be the answers. */
const SQUASH = `git ls-files -z --deleted > .git/deleted
git update-index -z --force-remove --stdin < .git/deleted
tree=$(export GIT_INDEX_FILE=.git/draft
  if git rev-parse -q --verify HEAD > /dev/null; then git read-tree HEAD; fi
  git update-index -z --force-remove --stdin < .git/deleted
  git write-tree)
commit=$(git commit-tree -m "Initial commit" "$tree")
git for-each-ref --format="delete %(refname)" | git update-ref --no-deref --stdin
git update-ref HEAD "$commit"
rm -f .git/deleted .git/draft`;

/**
 * A script that follows setup in its sandbox, since this machine's git must not open what a sandbox wrote. It readies
 * the repository for trials or, where there is nothing to keep, removes .git/HEAD. `whole` keeps all of its history.
 */
export const gitStateScript = (whole: boolean): string => `set -e
drop() { rm -f .git/HEAD; exit 0; }
[ -d .git ] || exit 0
git rev-parse --git-dir > /dev/null 2>&1 || drop
${whole ? "" : ONLY_IF_PENDING}
git config core.excludesFile ${LOCAL_EXCLUDES}
git config core.checkStat minimal
git config core.trustctime false
git config user.name > /dev/null || git config user.name Developer
git config user.email > /dev/null || git config user.email developer@example.invalid
${whole ? "" : SQUASH}
rm -rf .git/logs/HEAD .git/logs/refs/heads .git/ORIG_HEAD
git gc --quiet --prune=now`;
