import { INSTRUCTION_FILES } from "../../agents/adapters.ts";
import type { Cause, Findings } from "../../domain/bundle.ts";
import { isSkill, skillOf, type Targets } from "../../domain/targets.ts";
import { rightAnswerOf } from "./prompt.ts";

/** What a file could become, and the reviewer's account of it. */
export interface Edit {
  idea: string;
  text: string;
}

/** A rule goes where the failing trials would have read it. With no failure, the longest target is shortened. */
export function targetFor(targets: Targets, { trials }: Findings, focus?: Cause): string | undefined {
  const paths = Object.keys(targets).sort((a, b) => a.length - b.length);
  if (!focus) return paths.sort((a, b) => (targets[b]?.length ?? 0) - (targets[a]?.length ?? 0))[0];
  const loaded = trials.filter(({ task }) => focus.tasks.includes(task)).flatMap(({ skills }) => skills);
  return (
    paths.find((path) => isSkill(path) && loaded.includes(skillOf(path) ?? "")) ??
    paths.find((path) => INSTRUCTION_FILES.has(path)) ??
    paths.find(isSkill) ??
    paths[0]
  );
}

/** The edits that a one-turn answer spells out: the shorter text, or the rule at the end of the file. */
export function editsIn(answer: string, text: string, findings: Findings, focus?: Cause): Edit[] {
  if (!focus) {
    const shorter = answer.split(/<\/?instructions>/)[1]?.trim();
    return shorter ? [{ idea: "Say the same in fewer words", text: `${shorter}\n` }] : [];
  }
  const rule = ruleIn(answer, focus.label);
  if (!rule) return [];
  const after = (kept: string): string => `${kept.trimEnd()}\n${rule}\n`.trimStart();
  const fresh = withoutStaleLines(text, findings, focus);
  return [
    { idea: rule, text: after(text) },
    ...(fresh === text ? [] : [{ idea: `${rule} (in place of a rule that misled)`, text: after(fresh) }]),
  ];
}

/** The first line that is no preamble, without the marks that a model wraps it in. */
function ruleIn(answer: string, label = ""): string | undefined {
  const lines = answer.split("\n").map((line) =>
    line
      .replaceAll("**", "")
      .trim()
      .replace(/^(?:\d+[.)]|[-*>])\s+/, "")
      .replace(/^(?:rule|instruction):\s*/i, "")
      .replace(/^"([^"]*)"$/, "$1"),
  );
  return lines.find((line) => /\w\s+\S.*[^:]$/.test(line) && line.toLowerCase().includes(label.toLowerCase()));
}

/** A line is stale if it names an answer that the agent keeps giving and that is right for no task. */
function withoutStaleLines(text: string, { trials }: Findings, { tasks, label }: Cause): string {
  const given = trials
    .filter(({ task, score }) => score < 1 && tasks.includes(task))
    .map(({ answer }) => plain(answer));
  const right = trials.map((trial) => plain(rightAnswerOf(trial) ?? ""));
  const stale = given.filter((answer, at) => label && given.indexOf(answer) < at && !right.includes(answer));
  const lines = text.split("\n");
  return lines.filter((line) => !stale.some((answer) => answer.trim() && plain(line).includes(answer))).join("\n");
}

/** With a space on each side, so that only whole words match. */
const plain = (text: string): string => ` ${(text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(" ")} `;
