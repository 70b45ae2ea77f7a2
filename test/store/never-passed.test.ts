import { expect, test } from "vitest";
import { digestOf } from "../../src/domain/digest.ts";
import { describeNeverPassed, neverPassed } from "../../src/store/never-passed.ts";
import { openTrialStore } from "../../src/store/trials.ts";
import { scratch } from "../support/scratch.ts";

const failing = (...tests) => ({
  name: "tests",
  score: 0,
  feedback: "",
  failures: tests.map((test) => ({ test, kind: "assertion" })),
});
const PASSING = { name: "tests", score: 1, feedback: "" };
const BROKEN_RULE = { name: "lint", score: 0, feedback: "", rule: "broken" };

test("a task is named once several trials of it, as it now stands, have all failed its own checks", async () => {
  const home = scratch();
  const store = openTrialStore(home);
  const trials = [
    ["unfair", "a", [failing("one", "two")]],
    ["unfair", "b", [failing("two", "three")]],
    ["unfair", "b", []],
    ["unfair", "a", [PASSING], "an older version"],
    ["once", "a", [failing("one")]],
    ["solved", "a", [failing("one")]],
    ["solved", "a", [failing("one")]],
    ["solved", "b", [PASSING, BROKEN_RULE]],
  ];
  const now = new Date().toISOString();
  for (const [at, [task, arm, checks, version = task]] of trials.entries()) {
    await store.add({
      ...{ schemaVersion: 1, id: `${at}`, role: "agent", task, taskDigest: digestOf(version), split: "holdout" },
      ...{
        arm,
        armDigest: digestOf(arm),
        startedAt: now,
        finishedAt: now,
        usage: {},
        seconds: 1,
        skills: [],
        artifacts: {},
      },
      counts: { toolCalls: 0, outputBytes: 0, linesChanged: 0, questions: 0 },
      outcome: { kind: "scored", score: checks[0] === PASSING ? 1 / checks.length : 0, checks },
    });
  }
  await store.close();
  const found = await neverPassed(
    home,
    ["unfair", "once", "solved", "untried"].map((id) => ({ id, digest: digestOf(id) })),
  );
  expect(found).toEqual([{ id: "unfair", trials: 3, tests: ["two"] }]);
  expect(describeNeverPassed(found[0])).toBe("It has never passed in 3 trials. Always failing: two.");
});
