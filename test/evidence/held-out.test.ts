import { expect, test } from "vitest";
import { pinTasks } from "../../src/corpus/pin.ts";
import { readHeldOut } from "../../src/evidence/held-out.ts";
import { referenceOf } from "../../src/evidence/reference.ts";
import { commit, git, scratch, testHost } from "../support/scratch.ts";

const sources = (files = {}) => Object.entries(files).map(([to, text]) => ({ to, text }));
const taskOf = (id, split, { workspace, hidden, solved, ...rest }) => ({
  ...{ id, split, file: "task.yaml", prompt: id, feedback: true, checks: [], outputs: [], caps: {}, environment: {} },
  ...{ workspace: sources(workspace), hidden: sources(hidden) },
  ...(solved && { solution: { files: sources(solved) } }),
  ...rest,
});

/** What a proposer gets of the train task. */
async function shown(train, other, split = "holdout") {
  const host = testHost();
  const corpus = [taskOf("train", "train", train), taskOf("other", split, other)];
  const [pinned] = await pinTasks([corpus[0]], host);
  const heldOut = await readHeldOut(host, corpus);
  const disclosure = await heldOut.judge(pinned);
  const { files } = await referenceOf(host, pinned, disclosure, (path) => path === "AGENTS.md");
  return { copy: await heldOut.copyOf(pinned), why: disclosure.whyNoReference, files, text: JSON.stringify(files) };
}

function history(...versions) {
  const repo = scratch();
  return versions.map((text) => ({ repo, ref: commit(repo, { "code.js": text }) }));
}

test("a task from before every held-out one is shown whole, as diffs of its start", async () => {
  const [first, second] = history("one\n", "one\ntwo\n");
  const hidden = { "code.test.js": "expect two\n" };
  const solved = { "code.js": "one\ntwo\n", "AGENTS.md": "A rule.\n", ...hidden };
  const checks = [{ run: "node --test" }, { run: "grep house", rule: true }];
  const { copy, files } = await shown(
    { commit: first, solved, hidden, checks },
    { commit: second, solved: { "code.js": "one\ntwo\nthree\n" } },
  );
  expect(copy.commit.id).toBe(first.ref);
  expect(files).toEqual({
    "solution.diff": expect.stringMatching(/^diff --git a\/code.js [^@]*@@.*\n one\n\+two\n$/),
    "tests.diff": expect.stringContaining("+expect two"),
    "reference.md": "# The tests run with\n\nnode --test\n\n",
  });
});

test.each(["holdout", "sealed"])("a task from after a %s one is withheld, also in another clone", async (split) => {
  const [first, second] = history("one\n", "one\nthe answer\n");
  const clone = scratch();
  git(clone, "clone", "-q", first.repo, ".");
  const train = { commit: second, solved: { "code.js": "one\nthe answer\nmore\n" } };
  for (const repo of [first.repo, clone]) {
    const { copy, why, text } = await shown(train, { commit: { ...first, repo } }, split);
    expect([copy, why]).toEqual([undefined, expect.stringMatching(/not in the past/)]);
    expect(text).not.toContain("the answer");
  }
});

test("another project's history withholds nothing, and a commit that is missing from the same one does", async () => {
  const [[ours], [theirs]] = [history("one\n"), history("two\n")];
  expect((await shown({ commit: ours }, { commit: theirs })).copy).toBeDefined();
  expect((await shown({ commit: ours }, { commit: { ...ours, ref: theirs.ref } })).copy).toBeUndefined();
});

test("an older state holds the answer to a revert", async () => {
  const [first, second] = history("good\n", "bad\n");
  const patch = "--- a/code.js\n+++ b/code.js\n@@ -1 +1 @@\n-bad\n+good\n";
  for (const other of [{ solved: { "code.js": "good\n" } }, { solution: { files: [], patch } }]) {
    const { copy, why } = await shown({ commit: first }, { commit: second, ...other });
    expect([copy, why]).toEqual([undefined, "its start state holds the solution of other"]);
  }
});

test("code that a held-out task breaks is its answer, whether or not it states a solution", async () => {
  const [start] = history("good\n");
  const fixture = { "lib.js": "shared\n", "code.js": "good\n" };
  const pairs = [
    [{ commit: start }, { commit: start, workspace: { "code.js": "bad\n" } }],
    [{ commit: start }, { commit: start, environment: { setup: "echo bad > code.js" } }],
    [{ workspace: fixture }, { workspace: { ...fixture, "code.js": "bad\n" } }],
    [{ workspace: fixture }, { workspace: { "code.js": "bad\n" }, solved: { "code.js": "good\n" } }],
    [{ workspace: { a: "a" }, environment: { image: "later" } }, { environment: { image: "earlier" } }],
  ];
  for (const [train, other] of pairs) expect((await shown(train, other)).copy).toBeUndefined();
  expect((await shown({ workspace: fixture }, { workspace: fixture })).copy).toBeDefined();
  expect((await shown({ workspace: fixture }, { workspace: { "else.js": "x" } })).copy).toBeDefined();
});

test("a solution that also solves a held-out task is withheld, and its start state is not", async () => {
  const workspace = { "code.js": "start\n" };
  const { copy, text } = await shown(
    { workspace, solved: { "code.js": "the answer\nmore\n" } },
    { workspace, solved: { "code.js": "the answer\n" } },
  );
  expect(copy).toBeDefined();
  expect(text).toMatch(/Withheld/);
  expect(text).not.toContain("the answer");
});

test("a hidden file that a held-out task has too is withheld, and so is a command that only states an answer", async () => {
  const shared = { hidden: { "answers.json": "all answers\n" }, checks: [{ run: "grep Paris out" }] };
  expect((await shown(shared, shared)).text).not.toMatch(/all answers|Paris/);
  expect((await shown(shared, { ...shared, feedback: false }, "train")).text).not.toMatch(/all answers|Paris/);
});

test("a task without feedback shows its start state alone", async () => {
  const train = { workspace: { a: "a" }, hidden: { b: "b" }, solved: { a: "c" }, feedback: false };
  expect(await shown(train, {})).toMatchObject({ copy: { id: "train" }, text: "{}" });
});
