import type { Findings } from "../domain/bundle.ts";
import type { Overlay } from "../domain/overlay.ts";
import type { Targets } from "../domain/targets.ts";
import type { Assignment } from "./prompt.ts";

const EXAMPLES = 2;
const MOST_RULES = 3;

/**
 * A proposer without tools cannot open the bundle, so it is shown the targets and one cause of failure. It is asked for
 * rules to add, since a small model that rewrites a file tends to paraphrase it. With no failure, it shortens.
 */
export function oneTurnPrompt(targets: Targets, findings: Findings, { focus, retry, repair }: Assignment): string {
  const cause = focus ?? findings.causes[0];
  const failures = findings.trials.filter(({ task, score }) => score < 1 && cause?.tasks.includes(task));
  const several = Object.keys(targets).length > 1;
  // Particulars lead a small model to write about them, so it gets them only when the common part will not do.
  const examples = retry || failures.length < 2 ? failures.slice(0, EXAMPLES) : [];
  return [
    ...Object.entries(targets).map(
      ([path, text]) => `An assistant was told${several ? `, in ${path}` : ""}: ${text.trim()}`,
    ),
    ...examples.map(exampleOf),
    cause && `Its answers keep getting this complaint: ${commonPart(cause.cause, failures)}`,
    repair && `Your last attempt could not be used: ${repair.problems.join(" ")}`,
    several && "First give the path of the one file to change.",
    cause
      ? "Write three short commands that tell the assistant how to answer from now on, so that the complaint stops. Use a numbered list."
      : "Shorten the instructions and keep their meaning. Reply with the whole new text inside <instructions> tags.",
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The complaint without the quoted values that differ from one failure to the next. */
const commonPart = (complaint: string, failures: Findings["trials"]): string =>
  complaint.replace(/"[^"]*"/g, (quoted) =>
    failures.every(({ feedback }) => feedback.includes(quoted)) ? quoted : '"..."',
  );

/** A small model copies what it reads, so it is spared the checks' numbers, and an answer that the feedback quotes. */
function exampleOf({ prompt, answer, feedback }: Findings["trials"][number]): string {
  const said = feedback.includes(answer.trim()) ? "" : `\nAnswer: ${answer}`;
  return `Task: ${prompt}${said}\nFeedback: ${feedback.replace(/^Check \d+ scored [\d.]+ /gm, "")}`;
}

/** The candidates that a one-turn answer spells out: a file's whole new text, or each listed rule added to the file. */
export function oneTurnEdits(targets: Targets, answer: string): { text: string; edits: Overlay }[] {
  const [before = "", rewritten] = answer.split(/<\/?instructions>/);
  const paths = Object.keys(targets).sort((a, b) => b.length - a.length);
  const path = paths.length === 1 ? paths[0] : paths.find((one) => before.includes(one));
  if (!path) return [];
  if (rewritten?.trim()) return [{ text: answer, edits: { [path]: `${rewritten.trim()}\n` } }];

  const items = [...answer.matchAll(/^[ \t]*(?:\d+[.)]|[-*])[ \t]+(\S.*)/gm)];
  const rules = items.map(([, item = ""]) => item.trim().replace(/^"([^"]*)"$/, "$1"));
  const kept = `${targets[path]?.trimEnd()}\n`;
  return rules.slice(0, MOST_RULES).map((rule) => ({ text: rule, edits: { [path]: `${kept}${rule}\n` } }));
}
