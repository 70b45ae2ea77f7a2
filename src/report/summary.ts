import { describeSize } from "../domain/size.ts";
import { describeTally } from "../domain/verdict-words.ts";
import { clip, plural, printable } from "../domain/words.ts";
import { describeEditStanding } from "./standing.ts";
import type { ShownEdit, Subject } from "./subject.ts";
import * as words from "./words.ts";

/** In characters. Together they stay under the 65,536 of a pull request's body on GitHub. */
const MOST = { diff: 32_000, edits: 16_000, flags: 7000, rules: 4000, command: 1000 };
/** GitHub does not wrap the lines in a fence. */
const COLUMNS = 100;

/**
 * summary.md, which is all that the reviewer of a pull request gets. It may be posted in public, so it names no
 * held-out task, and an agent's text appears only inside a fence.
 */
export function summaryOf(subject: Subject): string {
  const { generation, verdict, carried, edits, diff, flags, rules } = subject;
  const section = (title: string, ...parts: (string | false | undefined)[]): string =>
    [`### ${title}`, ...parts].filter(Boolean).join("\n\n");
  const perEdit = Math.max(200, MOST.edits / edits.length - 1000);
  const parts = [
    `## evolve: generation ${generation.id}`,
    `**${words.headline(subject)}**`,
    ...words.warningsOf(subject).map((warning) => `> ${warning}`),
    verdict && words.HOW_IT_WAS_TESTED,
    findingsOf(subject)
      .map((finding) => `- ${finding}`)
      .join("\n"),
    section("What to do next", ...nextOf(subject)),
    flags.length > 0 && section("For review", fenced(flags.join("\n"), "text", MOST.flags)),
    diff &&
      section("The change", carried.length > 0 && words.describeCarried(subject), fenced(diff, "diff", MOST.diff)),
    edits.length > 0 &&
      section(
        "Edits",
        words.EDITS_NOTE,
        fenced(edits.map((edit) => describeEdit(edit, perEdit)).join("\n\n"), "text", MOST.edits),
      ),
    (subject.size || subject.commands.measure) && section("How large is the difference?", ...sizeOf(subject)),
    rules.length > 0 &&
      section("House rules", words.RULES_NOTE, fenced(rules.map(describeRule).join("\n"), "text", MOST.rules)),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

/** A promotion's reasons are made of figures. Those of any other verdict may name a task. */
function findingsOf({ generation, record, verdict }: Subject): string[] {
  const tested =
    verdict?.decision === "promote"
      ? [...(verdict.tally ? verdict.reasons.slice(1) : []), ...words.describeGaps(verdict, 0)]
      : [verdict?.pairs ? `Its pairs ended in ${describeTally(verdict)}.` : undefined];
  return [...tested, record.campaign, `This generation took ${words.describeSpent(generation.outcome.spent)}.`].filter(
    (finding) => finding !== undefined,
  );
}

function nextOf(subject: Subject): string[] {
  const { status, steps } = words.nextStepsOf(subject);
  const { apply } = subject.commands;
  if (!apply) return [[status, ...steps].join(" ")];
  const inRequest =
    "In a pull request, merge it to accept the change or close it to decline. Otherwise, apply it with:";
  return [`${status} ${inRequest}`, fenced(apply, "sh", MOST.command), ...steps];
}

const sizeOf = ({ size, commands: { measure = "" }, sampleTrials }: Subject): string[] =>
  size
    ? [describeSize(size).join(" ")]
    : [`It has not been measured. ${words.offerOfSample(sampleTrials)}`, fenced(measure, "sh", MOST.command)];

function describeEdit({ id, title, rationale, evidence, standing }: ShownEdit, most: number): string {
  const details = [
    rationale && `Why: ${clip(rationale, most)}`,
    `Evidence: ${evidence}`,
    standing && standing.state !== "promoted" && `Now: It ${describeEditStanding(standing)}.`,
  ];
  const lines = details.filter(Boolean).join("\n").split("\n").flatMap(wrapped);
  return [`${id}  ${title}`, ...lines.map((line) => `      ${line}`)].join("\n");
}

const wrapped = (line: string): string[] =>
  (line.match(new RegExp(`.{1,${COLUMNS}}(?:\\s+|$)|\\S+\\s*`, "gs")) ?? []).map((part) => part.trimEnd());

const describeRule = ({ name, incumbent, candidate }: Subject["rules"][number]): string =>
  `${name}: incumbent ${incumbent}, candidate ${candidate}`;

function fenced(text: string, language: string, most: number): string {
  // GitHub's parser counts a fence only up to 255 marks, so no fence would outlast a longer run.
  const whole = printable(text).replace(/`{100,}/g, (run) => `[${run.length} backticks]`);
  const shown = clip(whole, most).replace(/\n$/, "");
  const longest = (shown.match(/`+/g) ?? []).reduce((length, run) => Math.max(length, run.length), 2);
  const fence = "`".repeat(longest + 1);
  const cut = whole.length > most ? `\n\n**${plural(whole.length - most, "character")} are left out, at […].**` : "";
  return `${fence}${language}\n${shown}\n${fence}${cut}`;
}
