import { expect, test } from "vitest";
import { shownTask, shownTwins } from "../../src/corpus/twins.ts";

const task = (id, prompt, { start = "", answer = "yes", rules = [] } = {}) => ({
  id,
  prompt,
  bindings: { start, hidden: "" },
  checks: [{ answer }, ...rules],
  workspace: start ? [{}] : [],
  hidden: [],
});

const INVOICE = "Round the invoice total to whole cents before the tax is added, and keep the currency sign.";
const convert = (id, unit) => task(id, `Read the table and convert each distance in it to ${unit}.`);
const shown = [
  convert("miles", "miles"),
  task("invoice", INVOICE, { answer: "12.50" }),
  task("parser", "Fix the failing test.", { start: "parser" }),
  ...[0, 1, 2].map((at) => task(`q${at}`, `Answer question ${at}.`)),
];
const unseen = [
  convert("feet", "feet"),
  task("lexer", "Fix the failing test.", { start: "lexer" }),
  ...[3, 4, 5, 6].map((at) => task(`q${at}`, `Answer question ${at}.`)),
];
const twinOf = (added) =>
  [...shownTwins([...unseen, added], { shown: shown.map(shownTask), unseen: unseen.map(shownTask) }).values()].map(
    ({ id }) => id,
  );

test.each([
  ["renamed", task("new", INVOICE, { answer: "12.50" }), "invoice"],
  [
    "renamed under a new house rule",
    task("new", "Fix the failing test.", { start: "parser", rules: [{ rule: true }] }),
    "parser",
  ],
  [
    "reworded",
    task("new", `Please ${INVOICE.replace("keep", "leave").replace("whole", "full")}`, { answer: "12.50" }),
    "invoice",
  ],
  ["given another check", task("new", INVOICE, { answer: "12.5" }), "invoice"],
  ["given another prompt on the same files", task("new", "Make it pass.", { start: "parser" }), "parser"],
  ["made from a template, and reworded", task("new", "Please answer question 1."), "q1"],
  ["made from a template, and renamed", task("new", "Answer question 1."), "q1"],
])("a shown task is recognised when %s", (_how, added, id) => {
  expect(twinOf(added)).toEqual([id]);
});

test.each([
  ["the same prompt on other files", task("new", "Fix the failing test.", { start: "printer" })],
  ["the same template", task("new", "Answer question 7.")],
  ["a template that few tasks have", convert("new", "yards")],
  ["the same answer to another question", task("new", "What is half of 25?", { answer: "12.50" })],
])("a new task with %s may be held out", (_what, added) => {
  expect(twinOf(added)).toEqual([]);
});
