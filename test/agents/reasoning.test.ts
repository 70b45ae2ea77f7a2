import { expect, test } from "vitest";
import { withoutReasoning } from "../../src/domain/transcript.ts";
import { askModel } from "../../src/gateway/ask.ts";
import { gatewayTo } from "../support/gateway.ts";
import { runAgent } from "./harness.ts";

test.each([
  ["<think>\nA or B.\n</think>\n\nA", "A"],
  ["A or B. It's ``` hard.\n</think>\n\nA", "A"],
  ['It says "B"</think>A', "A"],
  ["<think>A or", ""],
  ["<think>One.</think>A\n<think>Or else", "A\n"],
  ["<think>One.</think>A, <think>two</think>and B", "A, and B"],
])("%j is answered by %j", (reply, answer) => {
  expect(withoutReasoning(reply)).toBe(answer);
});

test.each([
  "  Plain text.\n",
  "Cut between `<think>` and `</think>`.",
  'Split at "</think>".',
  "The <think> tag opens it.",
  "Like this:\n```\n<think>\nsteps\n</think>\n```\n",
])("%j holds no reasoning", (reply) => {
  expect(withoutReasoning(reply)).toBe(reply);
});

test("no answer, transcript or ruling holds reasoning", async () => {
  const script = () => ({ text: "<think>Perhaps 7.</think>\n8" });
  const run = await runAgent({ kind: "builtin", model: "gpt-5.5", tools: false }, { script });
  expect([run.answer, run.transcript.at(-1).text]).toEqual(["8", "8"]);
  const session = await (await gatewayTo(script)).open();
  expect(await askModel(session, { model: "gpt-5.5" }, "How many?", session.ended)).toBe("8");
});

test("a reply that is cut off before any tag is an answer only for an arm that asked for a short one", async () => {
  const script = () => ({ text: "Perhaps 7, or", cutShort: true });
  const answerOf = async (agent, options) =>
    (await runAgent({ kind: "builtin", model: "gpt-5.5", tools: false, ...agent }, { script, ...options })).answer;
  expect(await answerOf({})).toBe("");
  expect(await answerOf({ maxTokens: 4 })).toBe("Perhaps 7, or");
  expect(await answerOf({ maxTokens: 4 }, { evidence: { "index.md": "" } })).toBe("");
  const session = await (await gatewayTo(script)).open();
  expect(await askModel(session, { model: "gpt-5.5" }, "How many?", session.ended)).toBe("");
});
