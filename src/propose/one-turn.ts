import type { Findings } from "../domain/bundle.ts";
import type { Overlay } from "../domain/overlay.ts";
import type { Targets } from "../domain/targets.ts";
import type { Assignment } from "./prompt.ts";

const EXAMPLES = 3;

/** A proposer without tools cannot open the bundle, so it is shown a few failures and the targets. */
export function oneTurnPrompt(targets: Targets, findings: Findings, { index, focus, repair }: Assignment): string {
  const failures = findings.trials.filter(({ task, score }) => score < 1 && (!focus || focus.tasks.includes(task)));
  const shown = [...failures.slice(index), ...failures.slice(0, index)].slice(0, EXAMPLES);
  const several = Object.keys(targets).length > 1;
  return [
    "An assistant was given these instructions:",
    ...Object.entries(targets).map(
      ([path, text]) => `${several ? `${path}\n` : ""}<instructions>\n${text.trim()}\n</instructions>`,
    ),
    ...shown.map(({ prompt, answer, feedback }) => `Task: ${prompt}\nIts answer: ${answer}\nFeedback: ${feedback}`),
    repair && `Your last attempt could not be used: ${repair.problems.join(" ")}`,
    `Rewrite the instructions so that it gets such tasks right. State general rules, not these answers. Reply with ${several ? "the path of one file, then " : ""}the whole new text inside <instructions> tags.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The edit that a one-turn answer spells out. */
export function oneTurnEdits(targets: Targets, answer: string): Overlay {
  const [, before = "", text = answer] = /^([\s\S]*?)<instructions>([\s\S]*?)(?:<\/instructions>|$)/.exec(answer) ?? [];
  const paths = Object.keys(targets);
  const path =
    paths.length === 1 ? paths[0] : paths.sort((a, b) => b.length - a.length).find((one) => before.includes(one));
  return path && text.trim() ? { [path]: `${text.trim()}\n` } : {};
}
