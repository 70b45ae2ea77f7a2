import { expect, test } from "vitest";
import { checkAnswer } from "../../src/checks/kinds/text.ts";
import { causesOf } from "../../src/evidence/causes.ts";
import { gradeWork } from "../checks/attempt.ts";

async function caseOf([answer, right, feedback = true], at) {
  const check = await checkAnswer({ answer: right }, { answer });
  const trial = { outcome: { kind: "scored", score: check.score, checks: [check] }, skills: [] };
  return { trial, task: { id: `t${at}`, feedback, checks: [{ answer: right }] } };
}
const causesIn = async (...rows) =>
  causesOf(await Promise.all(rows.map(caseOf))).map(({ cases, ...cause }) => ({ ...cause, count: cases.length }));

test("wrong answers are one cause, whatever each task expects", async () => {
  expect(await causesIn(["logo", "art"], ["icon", "art"], ["5", "7"], ["ops", "ops"])).toEqual([
    { cause: "wrong answer. The values differ: see each trial's feedback.", count: 3 },
  ]);
  expect(await causesIn(["5", "7"], ["5", "7"])).toEqual([{ cause: "wrong answer: expected 7, got 5", count: 2 }]);
});

test("a task that withholds its feedback gives away no answer", async () => {
  const row = ["logo", "secret", false];
  expect(await causesIn(row, row)).toEqual([{ cause: "A check failed.", count: 2 }]);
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
