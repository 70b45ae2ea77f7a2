import { createReadStream, readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { execa } from "execa";
import type { Host } from "../../domain/host.ts";
import { SMALL_BYTES } from "../workspace/bytes.ts";
import { encodePath, gitQuoted } from "../workspace/names.ts";
import { pace } from "../workspace/pace.ts";
import type { Slot } from "../workspace/slot.ts";
import { type Edit, EMPTY, edited, type Folder, type Leaf, leavesOf } from "../workspace/tree.ts";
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
    await git([...settings, "fast-import", "--quiet", "--depth=0"], Readable.from(commitStream(leaves)));
    await git(["read-tree", "HEAD"]);
    if (convertLineEnds && leaves.some(([path]) => path.endsWith(".gitattributes"))) {
      const { stdout } = await git(["ls-files", "-z", ":(attr:eol=crlf)"]);
      await git(["checkout-index", "--force", "-z", "--stdin"], stdout);
    }
    await git(["update-index", "-q", "--refresh"]);
  });
  return contents.adopt(slot, await slot.look());
}

/** In the format of git fast-import. Nothing in it varies, so equal files give an equal commit. */
export async function* commitStream(leaves: [string, Leaf][]): AsyncGenerator<Buffer> {
  let parts: Buffer[] = [];
  const add = (part: string | Buffer) => parts.push(typeof part === "string" ? Buffer.from(part) : part);
  add("commit refs/heads/main\ncommitter Developer <developer@example.invalid> 1609459200 +0000\n");
  add("data 15\nInitial commit\n");
  for (const [path, leaf] of leaves) {
    await pace();
    if (leaf.kind === "link") {
      add(`M 120000 inline ${gitQuoted(path)}\ndata ${encodePath(leaf.target).length}\n`);
      add(encodePath(leaf.target));
    } else if (leaf.kind === "file") {
      add(`M ${leaf.mode & 0o100 ? 100755 : 100644} inline ${gitQuoted(path)}\ndata ${leaf.size}\n`);
      const large = leaf.size > SMALL_BYTES;
      if (!large) add(readFileSync(leaf.source));
      if (large || parts.length > 100) {
        yield Buffer.concat(parts);
        parts = [];
      }
      if (large) yield* createReadStream(leaf.source);
    }
  }
  yield Buffer.concat(parts);
}
