import { parseDocument } from "yaml";
import type { Cause, Findings } from "../../domain/bundle.ts";
import { splitFrontMatter } from "../../domain/front-matter.ts";
import { isSkill, skillOf, type Targets } from "../../domain/targets.ts";
import { withLineEnd } from "../../domain/words.ts";
import { rightAnswerOf } from "./prompt.ts";

/** What a file could become, and the reviewer's account of it. */
export interface Edit {
  idea: string;
  text: string;
}

/**
 * A rule goes where the failing trials would have read it: `read` are the agent's instruction files.
 * With no failure, the longest target is shortened.
 */
export function targetFor(targets: Targets, read: readonly string[], { trials }: Findings, focus?: Cause) {
  const paths = Object.keys(targets).sort((a, b) => (targets[b]?.length ?? 0) - (targets[a]?.length ?? 0));
  if (!focus) return paths[0];
  const loaded = trials.filter(({ task }) => focus.tasks.includes(task)).flatMap(({ skills }) => skills);
  const skills = focus.skill ? [focus.skill] : loaded;
  return (
    paths.find((path) => isSkill(path) && skills.includes(skillOf(path) ?? "")) ??
    read.find((path) => paths.includes(path)) ??
    paths.find(isSkill) ??
    paths[0]
  );
}

/** The edits that a one-turn answer spells out: the shorter text, a skill's description, or a rule at the file's end. */
export function editsIn(answer: string, text: string, findings: Findings, focus?: Cause): Edit[] {
  if (!focus) {
    const shorter = answer.split(/<\/?instructions>/)[1]?.trim();
    return shorter ? [{ idea: "Say the same in fewer words", text: `${shorter}\n` }] : [];
  }
  const line = lineIn(answer, focus.label);
  if (!line) return [];
  const { header, body } = splitFrontMatter(text);
  if (focus.skill) return header ? described(header, body, line) : [];

  const head = text.slice(0, text.length - body.length);
  const after = (kept: string): string => `${withLineEnd(head + kept)}${line}\n`;
  const fresh = focus.label ? withoutStaleLines(body, findings, focus) : body;
  return [
    { idea: line, text: after(body) },
    ...(fresh === body ? [] : [{ idea: `${line} (in place of a rule that misled)`, text: after(fresh) }]),
  ];
}

function described(header: string, body: string, description: string): Edit[] {
  const document = parseDocument(header.trim());
  if (document.errors.length > 0 || !document.has("description")) return [];
  document.set("description", description);
  return [
    { idea: `Describe the skill as: ${description}`, text: `---\n${document.toString({ lineWidth: 0 })}---\n${body}` },
  ];
}

const PREAMBLE = /:$|^(?:(?:sure|certainly|okay)\b\W*)?here(?: is|'s| are)\b|^```/i;

/** The first line that is no preamble, without the marks that a model wraps it in. */
function lineIn(answer: string, label = ""): string | undefined {
  const lines = answer.split("\n").map((line) =>
    line
      .trim()
      .replace(/^(?:\d+[.)]|[-*>])\s+/, "")
      .replace(/^\**(?:rule|instruction|description)\**:\**\s*/i, "")
      .replace(/^\*\*([^*]*)\*\*$/, "$1")
      .replace(/^"([^"]*)"$/, "$1"),
  );
  return lines.find(
    (line) =>
      /\p{L} +\S|\p{Lo}/u.test(line) && !PREAMBLE.test(line) && line.toLowerCase().includes(label.toLowerCase()),
  );
}

/** A line may be stale if it names an answer that the agent keeps giving and that no task in sight wants. */
function withoutStaleLines(text: string, { trials }: Findings, { tasks }: Cause): string {
  const given = trials
    .filter(({ task, score }) => score < 1 && tasks.includes(task))
    .map(({ answer }) => plain(answer));
  const right = trials.map((trial) => plain(rightAnswerOf(trial) ?? ""));
  const stale = given.filter((answer, at) => answer.trim() && given.indexOf(answer) < at && !right.includes(answer));
  const lines = text.split("\n");
  return lines.filter((line) => !stale.some((answer) => plain(line).includes(answer))).join("\n");
}

/** With a space on each side, so that only whole words match. */
const plain = (text: string): string => ` ${(text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(" ")} `;
