import { expect, test } from "vitest";
import { digestOf } from "../../src/domain/digest.ts";
import { jsonLines } from "../../src/store/journal.ts";
import { daysAgo, openTrialStore } from "../../src/store/trials.ts";
import { scratch } from "../support/scratch.ts";

const ARM = digestOf("arm");
const trial = (id, age, score = 1) => ({
  ...{ schemaVersion: 1, id, role: "agent", task: "t", taskDigest: digestOf("t"), split: "train", arm: "a" },
  ...{ armDigest: ARM, startedAt: daysAgo(age), finishedAt: daysAgo(age), usage: {}, seconds: 1, skills: [] },
  ...{ artifacts: {}, counts: { toolCalls: 0, outputBytes: 0, linesChanged: 0 } },
  outcome: { kind: "scored", score, checks: [] },
});

test("an old trial is parsed only when it is asked for, and the last line for an id counts", async () => {
  const lines = [trial("old", 300), trial("damaged", 200, "no number"), trial("twice", 2), trial("twice", 2, 0)];
  const store = openTrialStore(scratch({ [`evidence/trials/${ARM}.jsonl`]: jsonLines(lines) }));
  await store.add(trial("new", 0));
  const trials = await store.ofArm(ARM);
  await store.close();
  expect(trials.get("old").outcome.score).toBe(1);
  expect(trials.ofLastDays(30).map(({ id, outcome }) => `${id} ${outcome.score}`)).toEqual(["twice 0", "new 1"]);
  expect(() => trials.get("damaged")).toThrow(`${ARM}.jsonl:2`);
});
