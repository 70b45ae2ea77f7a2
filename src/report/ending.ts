import type { EditGoal } from "../domain/edit.ts";
import type { Decision, Generation } from "../domain/generation.ts";
import type { Verdict } from "../domain/verdict.ts";
import { describeProof } from "../domain/verdict-words.ts";
import { plural } from "../domain/words.ts";
import type { Tone } from "./page/html.ts";

// These sentences go into pull requests, so they are made from figures alone: a verdict's own reasons name tasks.

/** How a generation ended. It has an `idea` if it had a candidate to test. */
export interface Ending {
  decision?: Decision;
  aim?: EditGoal["aim"];
  edit?: Generation["edit"];
  idea?: string;
  verdict?: Verdict;
}

export const endingOf = ({ train, edit, candidate, outcome }: Generation, verdict = outcome?.verdict): Ending => ({
  decision: outcome?.decision,
  aim: train?.goal?.aim,
  edit,
  idea: candidate?.idea,
  verdict,
});

export interface EndingWords {
  label: string;
  tone: Tone;
  /** A sentence. A generation that repeats another has no verdict of its own to give one. */
  why?: string;
  /** What to do next. For a promotion, that depends on what has become of it. */
  next?: string;
}

const DECISIONS: Record<Decision, EndingWords> = {
  promote: { label: "Promoted", tone: "good" },
  keep_incumbent: { label: "Not promoted", tone: "neutral" },
  insufficient_evidence: { label: "Not enough evidence", tone: "unsure" },
};

const TOO_SMALL = "Keep the current text. A larger change, or tasks that depend more on this one, may show a gain.";
const READ_LOSSES = "Read the pairs that it lost in the report, to find the line that does the harm.";
const NO_SAVING = "Keep the current text.";

const STOPS: Record<Extract<Verdict, { decision: "keep_incumbent" }>["stoppedBy"], [why: string, next: string]> = {
  scouting: ["The change showed no sign of a gain in its first trials.", TOO_SMALL],
  futility: ["The change showed too little gain to be worth more trials.", TOO_SMALL],
  critical: ["The change does worse on a critical task.", READ_LOSSES],
  workflow: ["The change does worse on one kind of task.", READ_LOSSES],
  lone_task: [
    "The change helps on only one task.",
    "If that kind of work matters to you, add more held-out tasks like it and run evolve again.",
  ],
  slide: ["Together with earlier savings, the change would lose too much score.", NO_SAVING],
  cost_rise: [
    "The change makes trials too expensive.",
    "Make the change shorter, or raise gate.maxCostRise if you accept the cost.",
  ],
  unused: [
    "The model never saw the changed text.",
    "Run `evolve doctor` to see what the agent loads, and check that a held-out task calls for this text.",
  ],
  faults: [
    "Too many trials ended in a fault, such as an outage, so the test says nothing about the change.",
    "Run `evolve doctor --live`, fix what it finds, and run evolve again.",
  ],
  house_rule: ["The change saves money by breaking a house rule more often.", NO_SAVING],
  few_passes: [
    "The agent passes too few trials for a saving to mean anything.",
    "Run `evolve corpus check`, or add held-out tasks that the agent can pass.",
  ],
  uneven_cost: ["The change may save nothing over all the tasks together.", NO_SAVING],
};

export const KEEP_STAGING =
  "Run evolve again. It adds edits, and tests them together once they are worth the cost of a test. " +
  "`evolve status` lists the staged edits, and `evolve drop NUMBER` takes one out.";
const RESUME = "Run the same command again. It continues where it stopped, and repeats no trial.";
const TRY_ANOTHER = "Run evolve again for another proposal. A note left with `evolve learn` can point it to a cause.";
export const MAKE_ROOM =
  "A better score needs checks or tasks that the agent fails. `evolve corpus rules` makes checks from your " +
  "instructions and lessons, and docs/checks.md shows how to write a house rule yourself.";
const nextAfterMiss = (aim: Ending["aim"]): string =>
  aim === "cost"
    ? `The agent passes nearly every train task, so evolve can only try to cut its cost. ${MAKE_ROOM}`
    : TRY_ANOTHER;

export function wordsFor({ decision, aim, edit, idea, verdict }: Ending): EndingWords {
  if (!decision) return { label: "Unfinished", tone: "unsure" };
  if (idea !== undefined) return { ...DECISIONS[decision], ...(verdict && testWords(verdict)) };
  if (edit?.screening) return screenWords(edit.screening);
  if (decision === "insufficient_evidence") {
    return { ...DECISIONS[decision], why: "The budget ran out before an edit could be tried.", next: RESUME };
  }
  const [why, next] = !edit
    ? ["No train task gave the proposer anything to fix.", "Add tasks that the agent fails, or run evolve again."]
    : edit.unfinished
      ? ["The proposer did not finish.", "Run `evolve doctor --live` to check the proposer, then run evolve again."]
      : ["The proposer gave no edit that could be tried.", nextAfterMiss(aim)];
  return { label: "No edit", tone: "neutral", why, next };
}

function testWords(verdict: Verdict): Pick<EndingWords, "why" | "next"> {
  if (verdict.decision === "promote") return { why: describeProof(verdict) };
  if (verdict.decision === "keep_incumbent") {
    const [why, next] = STOPS[verdict.stoppedBy];
    return { why, next };
  }
  const short = `about ${plural(verdict.moreTrials, "trial")} short of a verdict`;
  return verdict.closed
    ? { why: `The test reached its limit of pairs, ${short}.`, next: `${TOO_SMALL} gate.maxPairs sets the limit.` }
    : { why: `The budget ran out, ${short}.`, next: RESUME };
}

function screenWords({ fate, aim, scores }: NonNullable<NonNullable<Ending["edit"]>["screening"]>): EndingWords {
  if (fate === "kept") {
    const why = `The edit ${aim === "cost" ? "looked cheaper" : "seemed to help"} on train tasks, which is not yet proof.`;
    return { label: "Staged", tone: "unsure", why, next: KEEP_STAGING };
  }
  const why = scores.every(({ score }) => score === undefined)
    ? "The edit could not be tried, because its train tasks gave no score."
    : fate === "harmful"
      ? "The edit broke train tasks that passed before."
      : `The edit showed no ${aim === "cost" ? "saving" : "convincing gain"} on train tasks.`;
  return { label: "Dropped", tone: "neutral", why, next: nextAfterMiss(aim) };
}
