import { createReadStream, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { execa } from "execa";
import { sum } from "simple-statistics";
import { digestOf } from "../../domain/digest.ts";
import type { Host } from "../../domain/project.ts";
import { SMALL_BYTES } from "../bytes.ts";
import { encodePath, gitQuoted } from "../names.ts";
import { pace } from "../pace.ts";
import type { Slot } from "../slot.ts";
import { type Edit, EMPTY, edited, type Folder, type Leaf, leavesOf } from "../tree.ts";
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

/** `tree` with a repository of its own: one commit of `tracked`, with no parent and no other object. */
export async function withRepository(
  { host, contents, slot }: { host: Host; contents: Contents; slot: Slot },
  tree: Folder,
  tracked: Folder,
  { convertLineEnds = true } = {},
): Promise<Folder> {
  const skeleton: Edit[] = [
    [".git", undefined],
    [".git/HEAD", await contents.text("ref: refs/heads/main\n")],
    [".git/config", await contents.text(CONFIG)],
    ...["objects/pack", "refs", "hooks", "info"].map((name): Edit => [`.git/${name}`, EMPTY]),
  ];
  await slot.become(await edited(tree, skeleton));
  const leaves = await leavesOf(tracked);
  // No sandbox has seen this .git, so git may run here.
  const git = (args: string[], input: Readable | Uint8Array | string = "") =>
    execa("git", ["-c", "core.logAllRefUpdates=false", "-c", "core.fsync=none", ...args], {
      cwd: slot.path,
      env: { PATH: host.env.PATH, GIT_CONFIG_NOSYSTEM: "1" },
      extendEnv: false,
      encoding: "buffer",
      input,
    });
  await slot.lend(async () => {
    const settings = ["-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1"];
    await git(
      [...settings, "fast-import", "--quiet", "--depth=0"],
      Readable.from(commitStream(leaves, packEnds(leaves))),
    );
    await git(["read-tree", "HEAD"]);
    if (convertLineEnds && leaves.some(([path]) => path.endsWith(".gitattributes"))) {
      const { stdout } = await git(["ls-files", "-z", ":(attr:eol=crlf)"]);
      await git(["checkout-index", "--force", "-z", "--stdin"], stdout);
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
    await pace();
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
