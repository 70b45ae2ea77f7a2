import { mean } from "simple-statistics";
import { withoutColour } from "../checks/output.ts";
import type { NotebookEntry } from "../domain/generation.ts";
import { clip, dollars, plural } from "../domain/words.ts";
import type { Findings } from "../store/bundles.ts";
import { complaintsOf, onePerTask, passed, type TrainCase } from "./causes.ts";

/** index.md: where a proposer starts. `isStartWithheld` is of the first trial's task. */
export function overviewOf(
  { causes, trials, copy }: Findings,
  cases: TrainCase[],
  { isStartWithheld, edits }: { isStartWithheld: boolean; edits: (TrainCase & { folder: string })[] },
): string {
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
    "A task's first folder may also hold solution.diff (the reference solution), tests.diff (its hidden tests) and reference.md (how they run).",
    "failing.md has every train task that fails, in brief.",
    "notebook.md lists what was tried before, learnings.jsonl has notes from real use, and manifest.json says what was cut.",
    ...section("Your working directory", [
      ...(isStartWithheld
        ? [`The start state of ${trials[0]?.task} is withheld: it might give away a held-out task.`]
        : []),
      ...(copy ? [copyNote(copy, trials.find(({ task }) => task === copy)?.folder)] : []),
    ]),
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
    ...section(
      "Trials of dropped edits, by their numbers in the notebook",
      edits.map(({ folder, trial }) => `- ${folder}: score ${Number(trial.outcome.score.toFixed(2))}`),
    ),
    ...section("The targets that reached the agent's model", reachOf(cases)),
  ].join("\n")}\n`;
}

const copyNote = (task: string, folder?: string): string =>
  `It holds the repository as the agent found it in ${task}, set up so that its commands run. The diffs in ${folder} apply to it with \`git apply\`. Those of other tasks may not.`;

const MOST_REACHED = 30;

function reachOf(cases: TrainCase[]): string[] {
  const exposures = cases.flatMap(({ trial: { exposure } }) => (exposure ? [exposure] : []));
  const count = (path: string, part: string) => exposures.filter((exposure) => exposure[path] === part).length;
  return [...new Set(exposures.flatMap(Object.keys))]
    .map((path) => ({ path, text: count(path, "text"), description: count(path, "description") }))
    .sort((a, b) => b.text - a.text)
    .slice(0, MOST_REACHED)
    .map(({ path, text, description }) => {
      const listed = description > 0 ? `, and only its description in ${description}` : "";
      const cuts = cases.flatMap(({ trial }) => trial.cutAt?.[path] ?? []);
      const cut =
        cuts.length > 0
          ? `. In ${cuts.length}, the model saw only its start, as little as ${Math.min(...cuts) - 1} lines`
          : "";
      return `- ${path}: its text in ${text} of ${plural(exposures.length, "trial")}${listed}${cut}`;
    });
}

/** failing.md: a few lines for each task, so that a proposer can claim those that have no folder too. */
export function failingOf(cases: TrainCase[]): string {
  const oneLine = (text: string): string => clip(text.replace(/\s+/g, " ").trim(), 240);
  const pages = onePerTask(cases.filter((one) => !passed(one)).reverse()).map((last) => {
    const own = cases.filter(({ task }) => task.id === last.task.id);
    const failed = `failed ${own.filter((one) => !passed(one)).length} of ${plural(own.length, "trial")}`;
    const causes = [...new Set(complaintsOf(last).map(({ cause }) => `- ${oneLine(cause)}\n`))].slice(0, 6);
    return `## ${last.task.id}: ${failed}\n\n${oneLine(last.task.prompt)}\n\n${causes.join("")}`;
  });
  return `# Failing train tasks\n\n${pages.join("\n") || "None.\n"}`;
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
