import { expect, test } from "vitest";
import { pinTasks } from "../../src/corpus/pin.ts";
import { importing } from "../import/project.ts";
import { commit } from "../support/scratch.ts";
import { commandArm, pinned, testPool } from "../support/trial.ts";

const STATE = "git status --porcelain; git log --format=%s; git cat-file --batch-all-objects --batch | grep -ac SECRET";
const linesOf = ({ answer }) =>
  answer
    .trimEnd()
    .split("\n")
    .map((line) => line.trim().replace("  ", " + "));

test.each([
  [{ setup: "echo 2 >a; git add a; echo 2 >b; touch c; rm oracle" }, ["M + a", "M b", "?? c", "Initial commit", "0"]],
  [{ setup: "git rm -q oracle; git commit -qm Hide; git branch old HEAD~; echo 2 >a" }, ["M a", "Initial commit", "0"]],
  [{ setup: "rm -rf .git oracle; git init -q; git add a" }, ["A + a", "?? b", "Initial commit", "0"]],
  [{ setup: "rm oracle; echo 2 >a; git commit -qam Plant" }, ["Initial commit", "0"]],
  [{ setup: "git rm -q a; git commit -qm Second; rm b", keepGitState: true }, ["D b", "Second", "Initial commit", "1"]],
])("what %j leaves pending stays so, and is no work of the agent's", async (environment, expected) => {
  const { run } = await testPool();
  const task = pinned({ workspace: { a: "1", b: "1", oracle: "SECRET" }, environment });
  const result = await run(task, commandArm(`${STATE}; true`, { "AGENTS.md": "A rule." }));
  expect([linesOf(result), result.patch]).toEqual([expected, ""]);
});

async function stateOf({ run, host }) {
  const [task] = await pinTasks((await run()).loaded, host);
  return linesOf(await (await testPool({ host })).run(task, commandArm(`${STATE}; true`)));
}

test("a GitNexus review sees the patch as its local diff, and nothing of the benchmark", async () => {
  const source = await importing({
    ...{ "sum.js": "a + b\n", "old.js": "old\n" },
    "bench/one.patch":
      "--- a/sum.js\n+++ b/sum.js\n@@ -1 +1 @@\n-a + b\n+a - b\n--- a/old.js\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n",
    "bench/oracles/one.json": '{ "findings": [], "note": "SECRET" }',
    "bench/tasks.yaml": `tasks:
  - { id: a, repo: .., ref: main, prompt: Review., sandbox_copy: [bench/one.patch],
      setup: git apply bench/one.patch && rm bench/one.patch,
      oracle: { command: "true", files: [{ source: one.json, target: review-labels.json }] } }`,
  });
  commit(source.source);
  expect(await stateOf(source)).toEqual(["D old.js", "M sum.js", "Initial commit", "0"]);
});

test("a plugin eval's scaffold keeps the history and the staged change that it made", async () => {
  const source = await importing({
    "one/case.yaml":
      "prompt: Commit it.\ncontext: { scaffold_script: make.sh }\ngraders: [{ type: regex, pattern: SECRET }]",
    "one/make.sh":
      "git init -q; touch a; git add -A; git -c user.name=A -c user.email=a@b commit -qm First; echo 1 >a; git add a",
  });
  expect(await stateOf(source)).toEqual(["M + a", "First", "0"]);
});
