import { expect, onTestFinished, test } from "vitest";
import { grade } from "../../src/checks/grade.ts";
import { digestOf } from "../../src/domain/digest.ts";
import { FaultError } from "../../src/domain/trial.ts";
import { openSandbox } from "../../src/sandbox/open.ts";
import { openRehearsal, SolutionFailed } from "../../src/trial/rehearse.ts";
import { pinned, pinnedFiles } from "../support/jobs.ts";
import { commit, scratch, testHost } from "../support/scratch.ts";

const { signal } = new AbortController();

async function open() {
  const host = testHost();
  const rehearsal = openRehearsal({ host, sandbox: await openSandbox(host, { kind: "bubblewrap" }), slots: 1 });
  onTestFinished(() => rehearsal.close());
  return rehearsal;
}

test("grades the untouched start state, and a solution of files, patch and command", async () => {
  const { inspect } = await open();
  const rehearse = (request, signal) =>
    inspect(request, signal, async (attempt) => ({ ...(await grade(attempt, signal)), changes: attempt.changes }));
  const checks = [{ run: "grep -x 2 a && test -f b -a -f c" }, { answer: "done" }];
  const request = { task: pinned({ workspace: { a: "1\n" }, checks }), conceal: [] };
  const solution = {
    files: pinnedFiles({ b: "", "/solution/solve.sh": "touch c" }),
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
  await expect(rehearse({ task, conceal: [] }, signal)).rejects.toThrow(FaultError);
});

test("lists a start state's files, and marks those that trials withhold", async () => {
  const repo = scratch();
  const id = commit(repo, { "check.sh": "same", "test.js": "older", "corpora/x": "" });
  const task = pinned({ commit: { repo, id }, hidden: { "check.sh": "same", "test.js": "newer" } });
  expect(await (await open()).startFiles({ task, conceal: ["corpora"] }, signal)).toEqual([
    { path: "check.sh", digest: digestOf("same"), withheld: true },
    { path: "test.js", digest: digestOf("older"), withheld: false },
  ]);
});
