import type { Cause, Findings } from "../../domain/bundle.ts";
import { clip } from "../../domain/words.ts";
import type { Assignment } from "../prompt.ts";

type Trial = Findings["trials"][number];

const EXAMPLES = 3;
const SKILL_CHARS = 2000;

/**
 * A proposer without tools cannot open the bundle, and a small model loses its way in a long prompt. So it is asked one
 * narrow question about one cause, and sees only what that needs. With no failure, it shortens `text`.
 */
export function oneTurnPrompt(text: string, { trials }: Findings, { focus, turn, repair }: Assignment): string {
  const question = focus ? questionOn(focus, text, trials, turn) : shortening(text);
  return [repair && `Your last attempt could not be used: ${repair.problems.join(" ")}`, ...question]
    .filter(Boolean)
    .join("\n\n");
}

function questionOn(
  { cause, tasks, form, label, skill }: Cause,
  text: string,
  trials: Trial[],
  turn: number,
): string[] {
  const own = trials.filter(({ task, score }) => score < 1 && tasks.includes(task));
  // Each lap of the examples starts one further on.
  const steps = own.length > EXAMPLES ? turn * EXAMPLES + Math.floor((turn * EXAMPLES) / own.length) : turn;
  const failures = rotated(own, steps).slice(0, EXAMPLES);
  if (skill) return onSkill(text, failures);
  if (label) return onLabel(label, failures, rotated(trials, turn));
  if (form) return onForm(failures);

  const passes = trials.filter(({ score }) => score === 1);
  const contrast = passes.find(({ task }) => failures.some((failure) => failure.task === task)) ?? passes[0];
  return [
    `An assistant was told: ${text.trim()}`,
    ...(contrast ? [`Task: ${contrast.prompt}\nAnswer: ${contrast.answer}\nFeedback: Passed.`] : []),
    ...failures.map(exampleOf),
    ...(failures.length === 0 ? [`Its answers keep getting this complaint: ${cause}`] : []),
    "Write one strict, general instruction that would have prevented its failures. Reply with that one line alone.",
  ];
}

/** Without tasks of other labels beside its own, the model cannot see what sets them apart. */
function onLabel(label: string, failures: Trial[], trials: Trial[]): string[] {
  const others = new Map(trials.map((trial) => [rightAnswerOf(trial)?.toLowerCase(), trial]));
  others.delete(undefined);
  others.delete(label.toLowerCase());
  const shown = [...[...others.values()].slice(0, EXAMPLES), ...failures];
  return [
    `Tasks and their right answers:\n${shown.map((trial) => `${trial.prompt} => ${rightAnswerOf(trial)}`).join("\n")}`,
    `When is the answer "${label}"? Reply with one short, general rule: If ..., answer "${label}".`,
  ];
}

/** The tasks are left out, or the model would set about solving them. */
const onForm = (failures: Trial[]): string[] => [
  ...failures.map(({ answer, expected }) => `Wrong reply: ${answer.trim()}\nRight reply: ${expected}`),
  "How does the form of the right replies differ? Write one strict instruction, in one line, that says what a reply must consist of and what it must not contain.",
];

const onSkill = (text: string, failures: Trial[]): string[] => [
  `An assistant loads a skill when its description fits the task. This one was needed, and was not loaded:\n${clip(text.trim(), SKILL_CHARS)}`,
  ...failures.map(({ prompt }) => `Task: ${prompt}`),
  "Write a better description, which says what the skill does and for which kinds of task to load it. Reply with that one line alone.",
];

const shortening = (text: string): string[] => [
  `An assistant was told: ${text.trim()}`,
  "Shorten the instructions and keep their meaning. Reply with the whole new text inside <instructions> tags.",
];

export const rightAnswerOf = ({ score, answer, expected }: Trial): string | undefined =>
  score === 1 ? answer.trim() : expected;

/** A small model copies what it reads, so it is spared the checks' numbers, and an answer that the feedback quotes. */
function exampleOf({ prompt, answer, feedback }: Trial): string {
  const said = feedback.includes(answer.trim()) ? "" : `\nAnswer: ${answer}`;
  return `Task: ${prompt}${said}\nFeedback: ${feedback.replace(/^Check \d+ scored [\d.]+ /gm, "")}`;
}

/** Each try sees other examples, so that it can come to another idea even at temperature 0. */
function rotated<Item>(items: Item[], steps: number): Item[] {
  const start = steps % items.length;
  return [...items.slice(start), ...items.slice(0, start)];
}
