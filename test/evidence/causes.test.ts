import { expect, test } from "vitest";
import { checkAnswer } from "../../src/checks/answer.ts";
import { causesOf, expectedIn } from "../../src/evidence/causes.ts";
import { gradeWork } from "../checks/attempt.ts";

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

const gradedCase = async (id, checks, work, feedback = true) => ({
  trial: { outcome: await gradeWork(checks, work), skills: [] },
  task: { id, feedback, checks },
});
const tasksByCause = (cases) => causesOf(cases).map((cause) => cause.cases.map(({ task }) => task.id).join());

test("each missing text is a cause", async () => {
  const texts = ["v1", "v2", "a/b", "a/c", "v1"];
  const cases = await Promise.all(texts.map((text, at) => gradedCase(at, [{ contains: text }], {})));
  expect(tasksByCause(cases)).toEqual(["0,4", "1", "2", "3"]);
});

test("a house rule is one cause, however it was broken", async () => {
  const checks = [{ changed: "*" }, { rule: true, name: "quiet", in: "diff", notContains: ["alert", "print"] }];
  const broke = (text, feedback) => gradedCase(text, checks, { edits: { a: `${text}\n` } }, feedback);
  const cases = await Promise.all([broke("alert"), broke("print"), broke("alert!", false)]);
  expect(tasksByCause(cases)).toEqual(["alert,print", "alert!"]);
  expect(causesOf(cases).map(({ cause }) => cause)).toEqual([
    expect.stringContaining('rule "quiet"'),
    "A check failed.",
  ]);
});

test("results that were stored without facts are grouped by their feedback", () => {
  const stored = (feedback, id) => ({
    trial: { outcome: { score: 0, checks: [{ name: "a", score: 0, feedback }] }, skills: [] },
    task: { id, feedback: true, checks: [] },
  });
  const cases = ["\x1b[31mNo entry\x1b[0m in 2 s", "No entry in 3 s", "No date"].map(stored);
  expect(tasksByCause(cases)).toEqual(["0,1", "2"]);
});
