import { expect, test } from "vitest";
import { cliIn } from "../support/cli.ts";
import { commit } from "../support/scratch.ts";
import { projectWith } from "./project.ts";

const WANTS_FIX = { hidden: { "check.sh": "grep -q fixed out.txt" }, checks: [{ run: "sh check.sh" }] };
const SOUND = { ...WANTS_FIX, solution: { files: { "out.txt": "fixed" } } };

async function check(tasks, ...args) {
  const lines = tasks.map((task) => JSON.stringify({ prompt: task.id, split: "holdout", ...task }));
  const { home } = await projectWith(
    { "t.jsonl": lines.join("\n"), "AGENTS.md": "Be brief.", "old/copy.sh": "echo secret | cmp - out.txt" },
    "corpus: t.jsonl",
  );
  commit(home);
  const { exitCode, stdout } = await cliIn(home)("corpus", "check", "--json", ...args);
  const report = JSON.parse(stdout);
  return { exitCode, ...report, found: report.findings.map(({ tasks, kind }) => `${tasks} ${kind}`.trim()).sort() };
}

test("finds each kind of broken task, and exits 1", async () => {
  const report = await check(
    [
      { id: "sound", ...SOUND },
      { id: "easy", checks: [{ run: "grep -q brief AGENTS.md" }] },
      { id: "wrong", ...WANTS_FIX, solution: { run: "echo broken >out.txt" } },
      { id: "stale", ...WANTS_FIX, solution: { patch: "--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n" } },
      { id: "leaky", ...SOUND, workspace: WANTS_FIX.hidden },
      { id: "committed", ref: "HEAD", hidden: { "check.sh": "echo secret | cmp - out.txt" }, checks: WANTS_FIX.checks },
      { id: "twin", expected: "a" },
      { id: "twin", expected: "b" },
      { id: "lost", ref: "0000000", expected: "a" },
      { id: "unready", ...SOUND, environment: { setup: "false" } },
      { id: "dear", expensive: true, checks: [{ run: "true" }] },
    ],
    ...["--runs", "1"],
  );
  expect(report.found).toEqual([
    "committed hidden-visible",
    "easy passes-untouched",
    "leaky hidden-visible",
    "lost cannot-start",
    "stale fails-on-solution",
    "too-small",
    "twin duplicate-id",
    "unready cannot-start",
    "wrong fails-on-solution",
  ]);
  expect(report.exitCode).toBe(1);
});

test("a check whose score varies is flaky", async () => {
  const run = "echo 0.$(od -An -N4 -tu4 /dev/urandom | tr -d ' ') >/tmp/reward";
  expect((await check([{ id: "dice", checks: [{ run, reward: "/tmp/reward" }] }])).found).toContain("dice flaky");
});

test("what only an agent or a judge can satisfy is no error, and warnings fail only with --strict", async () => {
  const judged = [{ rubric: "It is polite." }, { skill: "release" }, { contains: "done" }];
  const tasks = [
    { id: "judged", ...SOUND, checks: [...SOUND.checks, ...judged] },
    { id: "guarded", checks: [{ rubric: "It is polite." }, { run: "true", disqualifying: true }] },
    { id: "abstains", checks: [{ skill: "release", loads: false }] },
    { id: "half", ...SOUND, checks: [...SOUND.checks, { unchanged: "a.txt" }] },
    { id: "tool", checks: [{ run: "no-such-program" }] },
  ];
  expect(await check(tasks, "--runs", "1")).toMatchObject({
    exitCode: 0,
    found: ["half free-points", "too-small", "tool missing-program"],
  });
  expect(await check(tasks, "abstains", "--strict")).toMatchObject({ exitCode: 1, tried: 1 });
});
