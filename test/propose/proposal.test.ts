import { expect, test } from "vitest";
import { readProposal } from "../../src/propose/proposal.ts";

const ACCOUNT = { title: "Name the `lint` script", rationale: "It was never run.", claims: ["a_1", "b-2"], unfair: [] };

test.each([
  "Title: Name the `lint` script\nWhy: It was never run.\nFixes: a_1, b-2",
  "Name the `lint` script\n\nIt was never run.\n\nFixes: a_1, b-2.\n",
  "I've finished the edit. Here is the proposal:\n\n---\n\n## Name the `lint` script\nIt was never run.\nFixes: a_1 b-2",
  "All set, and I checked it.\n\n**Title:** Name the `lint` script\n\n**Why**: It was never run.\n\n**Fixes:** `a_1`, `b-2`",
  "# Proposal\n## Title\n\n**Name the `lint` script**\n## Why\nIt was never run.\n## Fixes\n- `a_1`\n- b-2\n\nThat is all.",
  "```text\r\n- title: Name the `lint` script\r\n- rationale: It was never run.\r\n- fixes: [a_1, b-2]\r\n```",
  "Title: Name the `lint` script\nFixes: a_1\nFixes: b-2\nWhy: It was never run.",
])("%j is read", (answer) => {
  expect(readProposal(answer)).toEqual(ACCOUNT);
});

test("one line is the title, whatever it says", () => {
  expect(readProposal("Here is a rule:\n")).toMatchObject({ title: "Here is a rule:", rationale: "", claims: [] });
  expect(readProposal("").title).toBe("(no description)");
});

test("a rationale keeps its paragraphs and lists", () => {
  const why = "Two causes.\n\n- The path moved.\n- Title: the flag is gone.";
  expect(readProposal(`Title: T\nWhy: ${why}\n\nFixes: a`).rationale).toBe(why);
});

test.each([
  "Unfair: a: It needs a name.\nUnfair: b - It needs a name.",
  "**Unfair:** `a`, `b`: It needs a name.",
  "### Unfair\n- **a**: It needs a name.\n- b — It needs a name.\n\nI made no edit.",
])("%j reports two tasks", (answer) => {
  expect(readProposal(answer).unfair).toEqual(["a", "b"].map((task) => ({ task, reason: "It needs a name." })));
});
