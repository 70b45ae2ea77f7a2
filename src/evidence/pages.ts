import { mean } from "simple-statistics";
import { withoutColour } from "../checks/output.ts";
import type { NotebookEntry } from "../domain/generation.ts";
import { clip, dollars, plural } from "../domain/words.ts";
import type { Findings } from "../store/bundles.ts";
import type { TrainCase } from "./causes.ts";

/** index.md: where a proposer starts. */
export function overviewOf({ causes, trials }: Findings, cases: TrainCase[]): string {
  const score = cases.length > 0 ? mean(cases.map(({ trial }) => trial.outcome.score)) : 0;
  const contrasts = trials.flatMap((failure) => {
    const pass = trials.find((other) => other.task === failure.task && other.score > failure.score);
    return pass ? [`- ${failure.task}: compare ${failure.folder} with ${pass.folder}`] : [];
  });
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ["", `## ${title}`, "", ...lines] : [];
  return `${[
    "# Evidence",
    "",
    `The current targets scored ${Math.round(100 * score)} of 100 over ${plural(cases.length, "train trial")}.`,
    "Each trial's folder holds task.md (prompt, answer, check feedback), transcript.jsonl and patch.diff.",
    "notebook.md lists what was tried before, learnings.jsonl has notes from real use, and manifest.json says what was cut.",
    ...section(
      "Failures by cause",
      causes.map(({ cause, tasks }, at) => `${at + 1}. ${cause} (${tasks.join(", ")})`),
    ),
    ...section("The same task, failed and passed", contrasts),
    ...section(
      "Trials",
      trials.map(({ folder, score, usd, skills }) => {
        const cost = usd === undefined ? "" : `, ${dollars(usd)}`;
        return `- ${folder}: score ${Number(score.toFixed(2))}${cost}, skills loaded: ${skills.join(", ") || "none"}`;
      }),
    ),
  ].join("\n")}\n`;
}

/** What the checks printed. The names and commands of a task's own stay hidden, since those can hold the answer. */
export function feedbackOf({ trial, task }: TrainCase): string {
  const { cap, checks } = trial.outcome;
  if (cap) return `The agent ran into its cap on ${cap}.`;
  if (!task.feedback) return "This task withholds what its checks print.";
  return checks
    .flatMap(({ name, score, feedback, rule }, at) => {
      const verdict = score === 1 ? "passed" : `scored ${Number(score.toFixed(2))}`;
      if (rule) return rule === "broken" ? [`The house rule "${name}" was broken. ${feedback}`] : [];
      return [`Check ${at + 1} ${verdict}. ${feedback}`];
    })
    .map((text) => withoutColour(text).trim())
    .join("\n");
}

const DECISIONS = {
  promote: "Promoted.",
  keep_incumbent: "Rejected by the gate.",
  insufficient_evidence: "Not shown to help.",
};

/** notebook.md, the newest entry first. */
export function notebookOf(entries: NotebookEntry[]): string {
  const pages = entries.toReversed().map(({ generation, idea, diff, setback, staged, decision }) => {
    const verdict = decision ? DECISIONS[decision] : "Not tested yet.";
    const fate = setback
      ? `Left out: ${setback}`
      : staged
        ? `Staged, and so part of the text under edit. ${verdict}`
        : verdict;
    return `## ${generation}: ${idea}\n\n${fate}\n\n${clip(diff, 3000).replace(/^(?=.)/gm, "    ")}`;
  });
  return `# Notebook\n\n${pages.join("\n") || "Nothing has been tried yet.\n"}`;
}
