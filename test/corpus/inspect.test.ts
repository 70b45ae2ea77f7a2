import { expect, test } from "vitest";
import { inspectCorpus } from "../../src/corpus/inspect.ts";
import { loadCorpus } from "../../src/corpus/load.ts";
import { pinTasks } from "../../src/corpus/pin.ts";
import { testHost } from "../support/scratch.ts";
import { projectWith } from "./project.ts";

async function findingsOf(tasks) {
  const lines = tasks.map((task, index) =>
    JSON.stringify({ id: `t${index}`, expected: index, split: "holdout", ...task }),
  );
  const project = await projectWith({ "t.jsonl": lines.join("\n") }, "corpus: t.jsonl");
  return inspectCorpus(await pinTasks(await loadCorpus(project), testHost()));
}

const PROMPT = "Make the parser reject an empty id, and say in the error which line of the file holds it.";

test("reworded prompts are near-duplicates across splits, but not within one", async () => {
  const reworded = PROMPT.replace("an empty", "a blank").toUpperCase();
  const other = { prompt: "Sort the report by cost, and say in the error which column is unknown." };
  expect(await findingsOf([{ prompt: PROMPT, split: "train" }, other, { prompt: reworded }])).toMatchObject([
    { kind: "near-duplicate", severity: "warning", tasks: ["t0", "t2"] },
  ]);
  expect(await findingsOf([{ prompt: PROMPT }, { prompt: reworded }])).toEqual([]);
});

test("a template that all tasks share makes none alike, and hides no twin", async () => {
  const tasks = Array.from({ length: 300 }, (_, index) => ({
    prompt: `${PROMPT} Case c${index}.`,
    split: index % 2 ? "train" : "holdout",
  }));
  expect(await findingsOf(tasks)).toEqual([]);
  expect(await findingsOf([...tasks, { prompt: tasks[7].prompt }])).toMatchObject([{ tasks: ["t300", "t7"] }]);
});

test("tasks with the same start and hidden checks are near-duplicates, whatever their prompts", async () => {
  const same = { hidden: { "check.sh": "test -f out" }, expected: "x" };
  const findings = await findingsOf([
    { ...same, prompt: "One", split: "train" },
    { ...same, prompt: "Two" },
  ]);
  expect(findings).toMatchObject([{ kind: "near-duplicate", message: expect.stringContaining("same start state") }]);
});

test("a hidden file is visible under any name, unless it is blank", async () => {
  const hidden = { "check.sh": "grep 42 out", "pkg/__init__.py": "" };
  const workspace = { "old/copy.txt": "grep 42 out", "check.sh": "true", "__init__.py": "" };
  expect(await findingsOf([{ prompt: "x", hidden, workspace }])).toMatchObject([
    { kind: "hidden-visible", severity: "error", message: expect.stringContaining(": check.sh (as old/copy.txt).") },
  ]);
});

test("a missing mount is found before a trial needs it", async () => {
  const environment = { mounts: [{ from: "gone", to: "deps" }] };
  expect(await findingsOf([{ prompt: "x", environment }])).toMatchObject([{ kind: "cannot-start", tasks: ["t0"] }]);
});
