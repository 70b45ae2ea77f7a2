import { posix } from "node:path";
import { listOf, type StepPattern } from "../../domain/check-kinds.ts";
import type { TranscriptEvent } from "../../domain/transcript.ts";
import { some } from "../../domain/words.ts";
import { type CheckGrader, passUnless } from "../attempt.ts";
import { countMatches, outside } from "../expectations.ts";

/** The step must occur, before the first `before` and after the last `after`. Those need occur only if it is `strict`. */
export const checkOrder: CheckGrader<"order"> = async (check, { transcript }, signal) => {
  const find = async (step?: StepPattern) => (step ? await positionsOf(step, transcript, signal) : []);
  const from = (await find(check.after)).at(-1) ?? -1;
  const to = (await find(check.before)).at(0) ?? Infinity;
  const isUnbounded = check.strict && ((check.after && from < 0) || (check.before && to === Infinity));
  const count = isUnbounded
    ? 0
    : (await find(check.step)).filter((position) => position > from && position < to).length;
  const name = [
    describeStep(check.step),
    check.after && `after the last ${describeStep(check.after)}`,
    check.before && `before the first ${describeStep(check.before)}`,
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
    const texts = found.map(([, event]) => textOf(event, key));
    const [counts = []] = await countMatches([value], texts, signal);
    found = found.filter((_, index) => counts[index]);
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
  return key === "tool"
    ? event.name.toLowerCase() === value?.toLowerCase()
    : key === "input" || event.action === (key === "command" ? "run" : key);
}

function textOf(event: TranscriptEvent, key: string): string {
  if (event.type !== "tool_call") return "";
  if (key === "command") return simpleCommands(event.subject ?? "").join("\n");
  return (key === "input" ? undefined : event.subject) ?? JSON.stringify(event.input) ?? "";
}

const HERE_DOCUMENT = /(?<!<)<<-? ?["']?(\w+)["']?(.*)\n[\s\S]*?(?:^\s*\1$|$(?![\s\S]))/gm;
const SHELL_TOKEN = /(#.*)|([;&|()`\n])|(?:'[^']*'?|"(?:\\[\s\S]|[^\\"])*"?|\\.|[<>]&|[^\s;&|()`'"\\])+/g;
const LAUNCHER = /^(\w+=.*|[!{]|if|then|else|do|while|env|sudo|time|timeout|exec|\d+[smh]?)$/;

/** The commands that a shell line starts, each from its program's name on. Text that is only quoted starts none. */
function simpleCommands(script: string): string[] {
  const commands: string[][] = [[]];
  const text = script.replace(HERE_DOCUMENT, "$2").replaceAll("\\\n", " ");
  for (const [token, comment, separator] of text.matchAll(SHELL_TOKEN)) {
    const words = commands.at(-1) as string[];
    if (separator) commands.push([]);
    else if (comment) continue;
    else if (words.length > 0) words.push(token.replace(/^(["'])([\s\S]*)\1$/, "$2"));
    else if (!LAUNCHER.test(token)) words.push(posix.basename(token));
  }
  return commands.flatMap((words) => {
    const [program = "", option = "", inner = ""] = words;
    if (/^(ba|da|z)?sh$/.test(program) && /^-\w*c$/.test(option)) return simpleCommands(inner);
    return program ? words.join(" ").replaceAll("\n", " ") : [];
  });
}

const describeStep = (step: StepPattern): string =>
  typeof step === "string" ? step : Object.entries(step).flat().join(" ");

export const checkSkill: CheckGrader<"skill"> = async (check, { transcript }) => {
  const { loads = true } = check;
  const names = listOf(check.skill);
  const skill = names.join(" or ");
  const loaded = [...new Set(transcript.flatMap((event) => (event.type === "skill" ? [event.name] : [])))];
  const name = `${skill} ${loads ? "loads" : "does not load"}`;
  if (loaded.some((other) => names.some((one) => isSkill(other, one))) === loads) return passUnless(name, []);
  const got = some(loaded) || "none";
  const problem = loads
    ? { kind: "missing skill", expected: skill, message: `The skill ${skill} did not load. Loaded: ${got}.` }
    : {
        kind: "needless skill",
        expected: `no ${skill}`,
        message: `The skill ${skill} loaded, and this task does not need it.`,
      };
  return passUnless(name, [{ ...problem, got }]);
};

/** A plugin's skill is reported as `plugin:skill`. */
const isSkill = (reported: string, name: string): boolean => reported === name || reported.endsWith(`:${name}`);
