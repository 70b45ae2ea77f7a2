import type { AgentRun } from "./runner.ts";

const CODE = /```[\s\S]*?```|`[^`\n]*`/g;
const QUESTION_END = /\?[*_)]*(?=\s|$)|[？؟]/g;

/** No one answers an agent in a trial, so it asks by ending with its questions, unless it has a tool for them. */
export function countQuestions({ transcript, answer }: Pick<AgentRun, "transcript" | "answer">): number {
  const calls = transcript.filter((event) => event.type === "tool_call" && event.action === "ask");
  return calls.length + (answer.replace(CODE, "code").match(QUESTION_END)?.length ?? 0);
}
