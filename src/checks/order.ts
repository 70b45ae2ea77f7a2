import type { Step } from "../domain/check-kinds.ts";
import type { TranscriptEvent } from "../domain/transcript.ts";
import { outside } from "./expectations.ts";
import { type Grader, passUnless } from "./grader.ts";
import { whichMatch } from "./regex.ts";
import { isSkill } from "./skill.ts";

/** The step must occur, before the first `before` and after the last `after` if those occur. */
export const checkOrder: Grader<"order"> = async (check, { transcript }, signal) => {
  const find = async (step?: Step) => (step ? await positionsOf(step, transcript, signal) : []);
  const from = (await find(check.after)).at(-1) ?? -1;
  const to = (await find(check.before)).at(0) ?? Infinity;
  const count = (await find(check.step)).filter((position) => position > from && position < to).length;
  const name = [
    describe(check.step),
    check.after && `after the last ${describe(check.after)}`,
    check.before && `before the first ${describe(check.before)}`,
  ]
    .filter(Boolean)
    .join(" ");
  return passUnless(name, outside(check, count, { noun: "step", value: name, shown: `The step "${name}"` }));
};

async function positionsOf(step: Step, transcript: TranscriptEvent[], signal: AbortSignal): Promise<number[]> {
  // Only Claude Code has a tool of that name, but every agent loads skills.
  const asTool = typeof step === "object" && step.tool === "Skill";
  let found = [...(asTool ? transcript.map(asSkillCall) : transcript).entries()];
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

const describe = (step: Step): string => (typeof step === "string" ? step : Object.entries(step).flat().join(" "));
