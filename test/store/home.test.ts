import { expect, test } from "vitest";
import { addLearning, readLearnings } from "../../src/store/learnings.ts";
import { loadProject } from "../../src/store/project.ts";
import { withRun } from "../../src/store/run.ts";
import { scratch } from "../support/scratch.ts";

test("an interrupted run keeps its id, and so its budget, when another command comes between", async () => {
  const home = scratch();
  const ids = [];
  const run = (command, fails) =>
    withRun(home, { command, request: "" }, async ({ facts }) => {
      ids.push(facts.id);
      if (fails) throw new Error("interrupted");
    });
  await expect(run("run", true)).rejects.toThrow("interrupted");
  for (const command of ["bench", "recheck", "run", "bench", "run"]) await run(command);
  expect(ids.map((id) => id === ids[0])).toEqual([true, false, false, true, false, false]);
});

test("a section of evolve.yaml whose lines are commented out takes its defaults", async () => {
  const config = "targets: [AGENTS.md]\nagent: { kind: builtin, model: claude-sonnet-4-6 }\nbudget:\n  # trials: 5\n";
  expect((await loadProject(scratch({ "evolve.yaml": config }))).config.budget.trials).toBe(600);
  await expect(loadProject(scratch({ "evolve.yaml": "" }))).rejects.toThrow(/targets: is missing/);
});

test.each([
  ["one JSON array", '[\n  "one",\n  { "note": "two" }\n]\n'],
  ["plain text without a last line end", 'one\r\n\r\n{"note":"two"}'],
])("notes saved as %s are read, and can be added to", async (_name, text) => {
  const home = scratch({ "evidence/learnings.jsonl": text });
  expect(await readLearnings(home)).toEqual(['"one"', '{"note":"two"}']);
  await addLearning(home, "three");
  expect(await readLearnings(home)).toEqual(['"one"', '{"note":"two"}', expect.stringContaining("three")]);
});
