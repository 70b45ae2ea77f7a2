import { chmodSync, cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadCorpus } from "../../src/corpus/load.ts";
import { pinTasks } from "../../src/corpus/pin.ts";
import { loadProject } from "../../src/store/project.ts";
import { commit, scratch, testHost, writeFiles } from "../support/scratch.ts";
import { CHECKS, projectWith } from "./project.ts";

const TASK = `prompt: Fix it.\nref: main\n${CHECKS}`;
const pin = async (project) => (await pinTasks(await loadCorpus(project), testHost()))[0];

async function example() {
  const project = await projectWith(
    {
      "corpora/main/a/task.yaml": TASK,
      "corpora/main/a/workspace/notes.txt": "start",
      "corpora/main/a/hidden/check.sh": "true",
      "corpora/main/a/solution/fix.txt": "the answer",
      "node_modules/left/package.json": '{"version":"1.0.0"}',
    },
    "environment: { mounts: [{ from: node_modules, to: node_modules }] }",
  );
  return { project, first: commit(project.home) };
}

test("a clone at another path, under another umask and with litter, has the same digest", async () => {
  const { project } = await example();
  const clone = join(scratch(), "résumé two");
  cpSync(project.home, clone, { recursive: true });
  chmodSync(join(clone, "corpora/main/a/hidden/check.sh"), 0o600);
  writeFiles(clone, { "corpora/main/a/hidden/__pycache__/x.pyc": "x", "node_modules/.vite/results.json": "{}" });
  expect((await pin(await loadProject(join(clone, "evolve.yaml")))).digest).toBe((await pin(project)).digest);
});

test.each([
  [["prompt"], { "corpora/main/a/task.yaml": TASK.replace("Fix", "Mend") }],
  [["checks"], { "corpora/main/a/task.yaml": TASK.replace("check.sh", "other.sh") }],
  [["caps"], { "corpora/main/a/task.yaml": `${TASK}caps: { turns: 3 }` }],
  [["start"], { "corpora/main/a/workspace/notes.txt": "other" }],
  [["hidden"], { "corpora/main/a/hidden/check.sh": "false" }],
  [["dependencies"], { "node_modules/left/package.json": '{"version":"1.0.1"}' }],
  [[], { "corpora/main/a/task.yaml": `${TASK}split: sealed\ntags: [new]`, "corpora/main/a/solution/fix.txt": "b" }],
])("an edit changes the bindings %j alone", async (parts, files) => {
  const { project } = await example();
  const before = (await pin(project)).bindings;
  writeFiles(project.home, files);
  const after = (await pin(project)).bindings;
  expect(Object.keys(after).filter((part) => after[part] !== before[part])).toEqual(parts);
});

test("a branch is pinned at its newest commit", async () => {
  const { project } = await example();
  const second = commit(project.home, { "new.txt": "x" });
  expect((await pin(project)).commit.id).toBe(second);
});

test("a pinned task keeps links as links, and holds no solution", async () => {
  const { project } = await example();
  symlinkSync("notes.txt", join(project.home, "corpora/main/a/workspace/link"));
  const task = await pin(project);
  expect(task.workspace).toMatchObject([{ path: "link", link: "notes.txt" }, { path: "notes.txt" }]);
  expect(JSON.stringify(task)).not.toContain("solution");
});

test.each([
  [TASK.replace("main", "1234567"), /a\/task.yaml: ref: "1234567" names no one commit/],
  [`${TASK}repo: nowhere`, /a\/task.yaml: ref: git cannot read .*nowhere/],
  [`${TASK}hidden: gone`, /a\/task.yaml: .*gone does not exist/],
])("what cannot be pinned is named", async (text, message) => {
  const { project } = await example();
  writeFiles(project.home, { "corpora/main/a/task.yaml": text });
  await expect(pin(project)).rejects.toThrow(message);
});

test("a start state that is the whole project holds no task, answer or result", async () => {
  const project = await projectWith({
    "corpora/main/a/task.yaml": `prompt: Fix it.\nworkspace: ../../..\n${CHECKS}`,
    "corpora/main/a/hidden/check.sh": "true",
    "evidence/learnings.jsonl": "",
    "src/a.js": "",
  });
  expect((await pin(project)).workspace.map(({ path }) => path)).toEqual(["src/a.js"]);
});

test("a task's own setup is not held to the inputs of the project's", async () => {
  const files = { "corpora/main/a/task.yaml": `prompt: Fix it.\nenvironment: { setup: make }\n${CHECKS}` };
  const project = await projectWith(files, "environment: { setup: npm ci, setupInputs: [package.json] }");
  expect((await pin(project)).environment).toEqual({ setup: "make" });
});
