import { expect, test } from "vitest";
import { oneTurnEdits, oneTurnPrompt } from "../../src/propose/one-turn.ts";

const one = { "AGENTS.md": "Be kind.\n\n" };

test("each of the first three listed rules is a candidate of its own", () => {
  const answer = 'Sure!\r\n\r\n1. "Be brief."\r\n2) Use digits.\r\n- Stop there.\r\n4. One too many.';
  expect(oneTurnEdits(one, answer)).toEqual(
    ["Be brief.", "Use digits.", "Stop there."].map((text) => ({
      text,
      edits: { "AGENTS.md": `Be kind.\n${text}\n` },
    })),
  );
});

test("tags hold a whole new text, for the file that is named before them", () => {
  const two = { ...one, "web/AGENTS.md": "Be quick.\n" };
  expect(oneTurnEdits(two, "web/AGENTS.md\n<instructions>\n1. Hurry.\n</instructions>")[0].edits).toEqual({
    "web/AGENTS.md": "1. Hurry.\n",
  });
  expect(oneTurnEdits(two, "1. Hurry.")).toEqual([]);
});

test("chatter is no edit", () => {
  expect(oneTurnEdits(one, "I am sorry to hear that.")).toEqual([]);
});

test("the prompt gives what the failures have in common, and examples after a rejection", () => {
  const complaint = (got) => `Got "${got}"; expected "UTC".`;
  const trials = ["GMT", "CET"].map((task) => ({
    ...{ folder: task, task, score: 0, skills: [], prompt: `Do ${task}`, answer: task },
    feedback: `Check 1 scored 0. ${complaint(task)}`,
  }));
  const promptOf = (causes, retry) => oneTurnPrompt(one, { schemaVersion: 1, causes, trials }, { index: 0, retry });
  const causes = [{ cause: complaint("GMT"), tasks: ["GMT", "CET"] }];
  expect(promptOf(causes, false)).toContain(complaint("..."));
  expect(promptOf(causes, false)).not.toContain("GMT");
  expect(promptOf(causes, true)).toContain(`Task: Do CET\nFeedback: ${complaint("CET")}`);
  expect(promptOf([], false)).toContain("Shorten");
});
