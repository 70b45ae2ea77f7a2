import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { grade } from "../../src/checks/grade.ts";
import { digestOf } from "../../src/domain/digest.ts";
import { FaultError } from "../../src/domain/trial.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { Rehearser, SolutionFailed } from "../../src/trial/rehearse.ts";
import { pinned } from "../support/jobs.ts";
import { commit, scratch, testHost } from "../support/scratch.ts";

const { signal } = new AbortController();

async function open(repo = scratch()) {
  const host = testHost();
  const config = { repo, corpus: join(repo, "corpora"), targets: [], modules: [] };
  const project = { home: repo, configFile: join(repo, "evolve.yaml"), config };
  const rehearser = new Rehearser({ project, host, sandbox: await openSandbox(host, { kind: "bubblewrap" }) });
  onTestFinished(() => rehearser.close());
  return rehearser;
}

test("grades the untouched start state, and a solution of files, patch and command", async () => {
  const rehearser = await open();
  const rehearse = ({ task, solution }, signal) =>
    rehearser.inspect(task, { solution, file: "task.yaml" }, signal, async (attempt) => ({
      ...(await grade(attempt, signal)),
      changes: attempt.changes,
    }));
  const checks = [{ run: "grep -x 2 a && test -f b -a -f c" }, { answer: "done" }];
  const request = { task: pinned({ workspace: { a: "1\n" }, checks }) };
  const solution = {
    files: [
      { to: "b", text: "" },
      { to: "/solution/solve.sh", text: "touch c" },
    ],
    patch: "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n",
    run: "sh /solution/solve.sh",
    answer: "done",
  };
  expect(await rehearse({ ...request, solution }, signal)).toMatchObject({
    score: 1,
    changes: [{ path: "a" }, { path: "b" }, { path: "c" }],
  });
  expect(await rehearse(request, signal)).toMatchObject({ score: 0, changes: [] });

  for (const broken of [{ patch: solution.patch.replace("-1\n", "-0\n") }, { run: "false" }]) {
    await expect(rehearse({ ...request, solution: { files: [], ...broken } }, signal)).rejects.toThrow(SolutionFailed);
  }
  const task = pinned({ environment: { setup: "false" } });
  await expect(rehearse({ task }, signal)).rejects.toThrow(FaultError);
});

test("lists a start state's files, and marks those that trials withhold", async () => {
  const repo = scratch();
  const id = commit(repo, { "check.sh": "same", "test.js": "older", "corpora/x": "" });
  const task = pinned({ commit: { repo, id }, hidden: { "check.sh": "same", "test.js": "newer" } });
  expect(await (await open(repo)).startFiles(task, signal)).toEqual([
    { path: "check.sh", digest: digestOf("same"), withheld: true },
    { path: "test.js", digest: digestOf("older"), withheld: false },
  ]);
});
