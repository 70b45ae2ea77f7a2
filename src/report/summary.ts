import { clip, describeGain, plural, points, printable } from "../domain/words.ts";
import type { Subject } from "./subject.ts";
import {
  dayOf,
  describeCarried,
  describeCostRatio,
  describeEarlyStop,
  describeErrorRate,
  describeSpent,
  EDITS_NOTE,
  FATES,
  headline,
  percent,
  RULES_NOTE,
  warningsOf,
} from "./words.ts";

/** Together they stay under the 65,536 characters of a pull request's body on GitHub. */
const MOST_DIFF_CHARACTERS = 42_000;
const MOST_EDIT_CHARACTERS = 6000;
const MOST_FLAG_CHARACTERS = 8000;
const MOST_RULE_CHARACTERS = 4000;

/** summary.md. It may be posted in public, so it names no held-out task, and an agent's text appears only inside a fence. */
export function summaryOf(subject: Subject): string {
  const { generation, record, carried, edits, diff, flags, rules, command, fate } = subject;
  const parts = [
    `## evolve: generation ${generation.id}`,
    `**${headline(subject)}**`,
    ...warningsOf(subject).map((warning) => `> ${warning}`),
    ["| Measure | Result |", "|---|---|", ...rowsOf(subject)].join("\n"),
    [describeEarlyStop(record.verdict), describeErrorRate(record), record.campaign].filter(Boolean).join(" "),
    rules.length > 0 &&
      `### House rules\n\n${RULES_NOTE}\n\n${fenced(rules.map(describeRule).join("\n"), "text", MOST_RULE_CHARACTERS)}`,
    edits.length > 0 &&
      `### Edits\n\n${EDITS_NOTE}\n\n${fenced(edits.map(describeEdit).join("\n"), "text", MOST_EDIT_CHARACTERS)}`,
    flags.length > 0 && `### For review\n\n${fenced(flags.join("\n"), "text", MOST_FLAG_CHARACTERS)}`,
    diff && "### The change",
    carried.length > 0 && describeCarried(subject),
    diff && fenced(diff, "diff", MOST_DIFF_CHARACTERS),
    command
      ? `To apply it from its record:\n\n${fenced(command, "sh", 2000)}`
      : fate && `This promotion ${FATES[fate]}.`,
    "The reasons, tasks and transcripts are in the generation's `report.html`.",
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}

function rowsOf({ generation, record, expiresAt }: Subject): string[] {
  const { verdict, test } = record;
  const promotion = record.decision === "promote" ? verdict : undefined;
  const beyond = verdict?.gainBeyondTasks;
  const level = test && percent(1 - test.setup.policy.alpha);
  const rows = [
    [`Gain on the held-out tasks (${level} interval)`, verdict?.gain && describeGain(verdict.gain)],
    ["Gain on other work like them", beyond && `${points(beyond.low)} to ${points(beyond.high)} points`],
    [
      "The verdict rests on",
      verdict && test && `${plural(verdict.pairs, "pair")}, drawn from ${plural(test.tasks.length, "task")}`,
    ],
    ["Tasks on which it scored lower", promotion?.lostOn?.length.toString()],
    ["Tasks with no pair in the verdict", promotion?.neverRan?.length.toString()],
    ["A trial of the candidate costs", describeCostRatio(record)],
    ["Cost of this generation", describeSpent(generation.outcome.spent)],
    ["Record expires", verdict && dayOf(expiresAt)],
  ];
  return rows.filter(([, value]) => value).map(([name, value]) => `| ${name} | ${value} |`);
}

const describeEdit = ({ id, title, evidence }: Subject["edits"][number]): string =>
  `${id}  ${title}\n      ${evidence}`;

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
