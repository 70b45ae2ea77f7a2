import type { StepPattern } from "../domain/check-kinds.ts";
import type { TranscriptEvent } from "../domain/transcript.ts";
import { outside } from "./expectations.ts";
import { type Grader, passUnless } from "./grader.ts";
import { whichMatch } from "./regex.ts";
import { isSkill } from "./skill.ts";

/** The step must occur, before the first `before` and after the last `after`. Those need occur only if it is `strict`. */
export const checkOrder: Grader<"order"> = async (check, { transcript }, signal) => {
  const find = async (step?: StepPattern) => (step ? await positionsOf(step, transcript, signal) : []);
  const from = (await find(check.after)).at(-1) ?? -1;
  const to = (await find(check.before)).at(0) ?? Infinity;
  const isUnbounded = check.strict && ((check.after && from < 0) || (check.before && to === Infinity));
  const count = isUnbounded
    ? 0
    : (await find(check.step)).filter((position) => position > from && position < to).length;
  const name = [
    describe(check.step),
    check.after && `after the last ${describe(check.after)}`,
    check.before && `before the first ${describe(check.before)}`,
  ]
    .filter(Boolean)
    .join(" ");
  return passUnless(name, outside(check, count, { noun: "step", value: name, shown: `The step "${name}"` }));
};

async function positionsOf(step: StepPattern, transcript: TranscriptEvent[], signal: AbortSignal): Promise<number[]> {
  const tool = typeof step === "object" ? step.tool : undefined;
  let found = [...(tool ? transcript.map((event) => asCallOf(tool, event)) : transcript).entries()];
  const conditions = typeof step === "string" ? [[step, undefined] as const] : Object.entries(step);
  for (const [key, value] of conditions) {
    found = found.filter(([, event]) => isOfKind(event, key, value));
    if (value === undefined || key === "skill" || key === "tool") continue;
    const matched = await whichMatch(
      value,
      found.map(([, event]) => textOf(event, key)),
      signal,
    );
    found = found.filter((_, index) => matched[index]);
  }
  return found.map(([position]) => position);
}

/** Claude Code's tools by what they do, the input that holds their subject, and the names of their near relatives. */
const CLAUDE_TOOLS = new Map<string, { action: string; key: string; not?: RegExp }>([
  ["Bash", { action: "run", key: "command" }],
  ["Read", { action: "read", key: "file_path" }],
  ["Write", { action: "edit", key: "file_path", not: /edit|replace/i }],
  ["Edit", { action: "edit", key: "file_path", not: /write|notebook/i }],
  ["Grep", { action: "search", key: "pattern", not: /glob|list/i }],
  ["Glob", { action: "search", key: "pattern", not: /grep/i }],
]);

/** Imported checks name Claude Code's tools. Another agent's call counts if it does the same. */
function asCallOf(tool: string, event: TranscriptEvent): TranscriptEvent {
  if (tool === "Skill") return asSkillCall(event);
  const known = CLAUDE_TOOLS.get(tool);
  if (event.type !== "tool_call" || event.action !== known?.action || known.not?.test(event.name)) return event;
  return event.name === tool
    ? event
    : { ...event, name: tool, input: { ...Object(event.input), [known.key]: event.subject } };
}

function asSkillCall(event: TranscriptEvent): TranscriptEvent {
  if (event.type === "skill")
    return { type: "tool_call", name: "Skill", action: "other", input: { skill: event.name } };
  return event.type === "tool_call" ? { ...event, name: "" } : event;
}

function isOfKind(event: TranscriptEvent, key: string, value: string | undefined): boolean {
  if (key === "skill") return event.type === "skill" && (value === undefined || isSkill(event.name, value));
  if (event.type !== "tool_call") return false;
  return key === "tool" ? event.name.toLowerCase() === value?.toLowerCase() : key === "input" || event.action === key;
}

function textOf(event: TranscriptEvent, key: string): string {
  if (event.type !== "tool_call") return "";
  return (key === "input" ? undefined : event.subject) ?? JSON.stringify(event.input) ?? "";
}

const describe = (step: StepPattern): string =>
  typeof step === "string" ? step : Object.entries(step).flat().join(" ");
