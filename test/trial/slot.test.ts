import * as fs from "node:fs";
import { join } from "node:path";
import { execa, execaSync } from "execa";
import { expect, test } from "vitest";
import { pick, seededRandom } from "../../src/domain/random.ts";
import { capture } from "../../src/workspace/capture.ts";
import { Slot } from "../../src/workspace/slot.ts";
import { Contents } from "../../src/workspace/start/contents.ts";
import { textEdits } from "../../src/workspace/targets.ts";
import { EMPTY, edited } from "../../src/workspace/tree.ts";
import { git, scratch } from "../support/scratch.ts";

const FIRST = { a: "1\n", b: "2\n", "d/a": "3\n", "d/d/a": "4\n", "d/e/b": "5\n", "e/a": "6\n", "e/d/a": "7" };
const SECOND = { a: "1\n", "b/a": "2\n", "d/a": "8\n", "d/d/a": "4\n", e: "9\n" };
const PATHS = ["a", "b", "d", "e", "n", "d/a", "d/d", "d/e", "d/n", "e/a", "e/d", "d/d/a", "e/d/a", "n/a"];

const EDITS = [
  (p) => `echo x > ${p}`,
  (p) => `printf y >> ${p}`,
  (p) => `touch -r ${p} "$T/time"; echo z > ${p}; touch -r "$T/time" ${p}`,
  (p) => `touch -c ${p}`,
  (p) => `rm -rf ${p}`,
  (p) => `rm -rf ${p}; mkdir -p ${p}`,
  (p) => `chmod u+x ${p}`,
  (p) => `echo x > ${p}"$(printf '\\377 \\nx')"`,
  (p, q) => `mv -T ${p} ${q}`,
  (p, q) => `mv -T ${p} swap; mv -T ${q} ${p}; mv -T swap ${q}`,
  (p, q) => `ln -f ${p} ${q}`,
  (p, q) => `rm -rf ${q}; ln -s ${p} ${q}`,
];

/** All that a program can see of a folder, read without the code under test. */
function listing(folder, { forGit = false } = {}) {
  return fs
    .readdirSync(folder, "buffer")
    .sort(Buffer.compare)
    .flatMap((name) => {
      const path = Buffer.concat([Buffer.from(folder), Buffer.from("/"), name]);
      const stats = fs.lstatSync(path);
      const label = `${name.toString("latin1")} ${forGit ? stats.mode & 0o170100 : stats.mode}`;
      if (stats.isSymbolicLink()) return `${label} -> ${fs.readlinkSync(path)}`;
      if (stats.isFile())
        return `${label} ${forGit || stats.mtimeMs} ${forGit || stats.nlink} ${fs.readFileSync(path)}`;
      return [...(forGit ? [] : [label]), ...listing(path, { forGit }).map((line) => `${label}/${line}`)];
    });
}

async function slotOf(tree, parent = scratch()) {
  const slot = await Slot.open(parent);
  await slot.become(tree);
  return slot;
}

const treeOf = async (contents, texts) => edited(EMPTY, await textEdits(texts, contents));
const shell = (slot, script, env) => slot.lend((cwd) => execa("sh", ["-c", script], { cwd, env, reject: false }));

test("after random edits, the patch reproduces them and a reset equals a fresh copy", async () => {
  const [contents, parent] = [new Contents(scratch()), scratch()];
  const trees = [await treeOf(contents, FIRST), await treeOf(contents, SECOND)];
  const random = seededRandom(2);
  let files = trees[0];
  const slot = await slotOf(files, parent);
  for (let round = 0; round < 30; round++) {
    const script = Array.from({ length: 6 }, () => pick(EDITS, random)(pick(PATHS, random), pick(PATHS, random))).join(
      "\n",
    );
    await shell(slot, script, { T: parent });

    const { patch } = await capture({ slot, files, tracked: files, contents }, []);
    const { path } = await slotOf(files, parent);
    if (patch) execaSync("git", ["apply"], { cwd: path, input: patch, env: { GIT_DIR: "/dev/null" } });
    expect(listing(path, { forGit: true }), script).toEqual(listing(slot.path, { forGit: true }));

    await shell(slot, `chmod ${pick(["000", "555", "2777"], random)} ${pick([".", "d", "a"], random)}; mkfifo pipe`);
    files = pick(trees, random);
    await slot.become(files);
    expect(listing(slot.path), script).toEqual(listing((await slotOf(files, parent)).path));
    expect(fs.statSync(slot.path).mode & 0o7777).toBe(0o755);
  }
});

test("a reset and a move leave alone the files that do not differ", async () => {
  const contents = new Contents(scratch());
  const slot = await slotOf(await treeOf(contents, FIRST));
  const changedAt = () => fs.statSync(join(slot.path, "d/d/a"), { bigint: true }).ctimeNs;
  const before = changedAt();
  await shell(slot, "echo x > d/a; echo y > new");
  await slot.become(await treeOf(contents, SECOND));
  expect(changedAt()).toBe(before);
});

test("what an earlier trial attached to a folder is gone", async () => {
  const tree = await treeOf(new Contents(scratch()), FIRST);
  const slot = await slotOf(tree);
  const python = (code) => shell(slot, `python3 -c "import os; ${code}"`);
  expect((await python("os.setxattr('d/d', 'user.note', b'x'); print(os.listxattr('d/d'))")).stdout).toContain("note");
  await slot.become(tree);
  expect((await python("print([n for n in os.listxattr('d/d') if n.startswith('user')])")).stdout).toBe("[]");
});

test("ignores what git ignores", async () => {
  const rules = {
    ".gitignore": "\ufeffbuild/\r\n*.log\r\n!keep.log\r\n/top\r\n# note\r\n",
    "s [1]/.gitignore": "!build/\nlocal\n/here\ndeep/x\n",
  };
  const contents = new Contents(scratch());
  const files = await treeOf(contents, rules);
  const slot = await slotOf(files);
  const names = "build/a a.log A.LOG keep.log top local here deep/x n/local n/here n/deep/x";
  await shell(
    slot,
    `for d in . 's [1]'; do for n in ${names}; do mkdir -p "$d/$(dirname $n)"; echo x > "$d/$n"; done; done`,
  );
  const { changes } = await capture({ slot, files, tracked: files, contents }, []);
  git(slot.path, "init", "-q");
  const untracked = git(slot.path, "ls-files", "-o", "--exclude-standard").split("\n");
  expect(changes.map(({ path }) => path).sort()).toEqual(untracked.filter((path) => !(path in rules)).sort());
});

test("a heavy edit of a long file is counted line by line", async () => {
  const contents = new Contents(scratch());
  const files = await treeOf(contents, { long: Array.from({ length: 1000 }, (_, n) => `${n}\n`).join("") });
  const slot = await slotOf(files);
  await shell(slot, "sed -i '0~8s/$/!/' long");
  expect((await capture({ slot, files, tracked: files, contents }, [])).linesChanged).toBe(250);
});
