import fc from "fast-check";
import { expect, test } from "vitest";
import { checkAnswer } from "../../src/checks/answer.ts";
import { describeMismatch, mismatchIn } from "../../src/domain/mismatch.ts";
import { causesOf, expectedIn } from "../../src/evidence/causes.ts";

async function caseOf([answer, right, feedback = true], at) {
  const check = await checkAnswer({ answer: right }, { answer });
  const trial = { outcome: { kind: "scored", score: check.score, checks: [check] }, skills: [] };
  return { trial, task: { id: `t${at}`, feedback, checks: [{ answer: right }] } };
}
const causesIn = async (...rows) =>
  causesOf(await Promise.all(rows.map(caseOf))).map(({ cases, ...cause }) => ({ ...cause, count: cases.length }));

test("answers that recur are labels, and each is a cause", async () => {
  expect(await causesIn(["logo", "art"], ["icon", "art"], ["bin", "ops"], ["ops", "ops"])).toMatchObject([
    { label: "art", count: 2 },
    { label: "ops", count: 1 },
  ]);
});

test("answers that do not recur have one cause if they are wrong, and another if they say too much", async () => {
  const rows = [
    ["It is\n4", "4"],
    ["To work this out, we", "12"],
    ["Well 9", "9"],
    ["5", "7"],
    ["1", "8"],
  ];
  expect(await causesIn(...rows)).toEqual([
    { cause: expect.stringMatching(/wrong form/), form: true, count: 3 },
    { cause: 'The answer is wrong, such as "5" for "7".', count: 2 },
  ]);
});

test("a task that withholds its feedback gives away no answer", async () => {
  const row = ["logo", "secret", false];
  expect(await causesIn(row, row)).toEqual([{ cause: "A check failed.", count: 2 }]);
  expect(expectedIn(await caseOf(row, 0))).toBeUndefined();
});

test("no answer can pass itself off as the expected one", () => {
  const answers = fc.array(fc.constantFrom('"; expected "', '".', "\n", "x", '" or "')).map((parts) => parts.join(""));
  fc.assert(
    fc.property(answers, fc.boolean(), (answer, padded) => {
      const read = mismatchIn(describeMismatch({ answer, accepted: ["yes", "ja"], padded }));
      expect(read).toEqual({ answer: answer.trim(), accepted: ["yes", "ja"], padded });
    }),
    { seed: 1 },
  );
});
