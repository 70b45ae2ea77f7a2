import type { TrialSpend } from "../domain/generation.ts";
import type { Verdict } from "../domain/verdict.ts";
import { dollars, plural, some } from "../domain/words.ts";
import { endingOf, KEEP_STAGING, wordsFor } from "./ending.ts";
import { describeEditStanding, PROMOTION_STATES } from "./standing.ts";
import type { Subject } from "./subject.ts";

// But for `describeGaps`, these sentences go into pull requests, so they name no held-out task.

export function headline({ generation, verdict }: Subject): string {
  const { label, why = "" } = wordsFor(endingOf(generation, verdict));
  return `${label}. ${why}`.trim();
}

/** What has become of the generation's change, and what the reader can do. Commands are between backticks. */
export function nextStepsOf(subject: Subject): { status: string; steps: string[] } {
  const { generation, verdict, record, standing, edits, expiresAt } = subject;
  const isStaged = edits.some((edit) => edit.standing?.state === "staged");
  const { next = "" } = wordsFor(endingOf(generation, verdict));
  if (standing) {
    const again = isStaged
      ? "The next runs test its edits again."
      : "To test it again, pass its overlay folder to `evolve run --overlay`.";
    const steps = {
      pending: `The proof expires on ${dayOf(expiresAt)}. Run the command in the project's folder. To decline the change, run \`evolve dismiss ${record.generation}\`.`,
      applied: "Commit the change if you have not yet. `evolve rollback` undoes the last apply.",
      declined: "No run will apply it or propose it again.",
      expired: again,
      blocked: `\`evolve status\` says what stands in the way. ${again}`,
    };
    const status = `This promotion ${PROMOTION_STATES[standing.state]}.`;
    return { status, steps: [steps[standing.state]] };
  }
  const own = !generation.candidate && edits[0]?.standing;
  if (own) return { status: `This edit ${describeEditStanding(own)}.`, steps: isStaged ? [KEEP_STAGING] : [] };
  const isOver = generation.outcome.closed;
  const staged = "Its edits stay staged for a later test, unless you take one out with `evolve drop NUMBER`.";
  return { status: "Your files were not changed.", steps: isStaged && isOver ? [next, staged] : [next] };
}

export const HOW_IT_WAS_TESTED =
  "evolve tested this change on held-out tasks, which are tasks that the model that proposes edits never sees. " +
  "A pair runs one task twice: with the current text (the incumbent) and with the change (the candidate). " +
  "A win is a pair in which the change scored higher.";

export const EDITS_NOTE =
  "The reasons are the proposing model's own words. Train tasks are the ones that it learns from, so its trials there " +
  "prove nothing. A test judges its edits together, and not one by one.";

export const RULES_NOTE = "How often each rule was kept, out of the paired trials to which it applied.";

/** Leads up to the command that measures a promotion. */
export const offerOfSample = (trials?: number): string =>
  "A test stops as soon as it has proof, so its own scores overstate the difference. " +
  `This measures it fairly, with ${trials ? plural(trials, "new trial") : "new trials"} (--dry-run shows their cost):`;

export const SIMULATED = "The model was simulated, so this says nothing about a real agent.";

/** What a reader must know before trusting the verdict. */
export function warningsOf({ generation, record, unsandboxed }: Subject): string[] {
  return [
    record.simulated && SIMULATED,
    unsandboxed && "The agents ran with no sandbox, so they could have seen the checks.",
    generation.repeats &&
      `Generation ${generation.repeats} has already tested this change, and its verdict is still valid.`,
  ].filter((warning) => typeof warning === "string");
}

export const describeCarried = ({ carried }: Subject): string =>
  `The diff includes the unapplied promotion of generation ${carried.join(" and ")}, which passed a test of its own. ` +
  "This verdict is about what comes on top of it.";

export const describeSpent = ({ trials, usd }: TrialSpend): string =>
  usd === undefined ? `${plural(trials, "trial")}, dollars unknown` : `${dollars(usd)} for ${plural(trials, "trial")}`;

export const percent = (share: number): string => `${Number((100 * share).toFixed(2))}%`;

export const dayOf = (time: string): string => new Date(time).toISOString().slice(0, 10);

/** A page cannot know when it is read. */
export const describeWriting = (now = new Date()): string =>
  `This page was written on ${now.toISOString().slice(0, 16).replace("T", " at ")} UTC. \`evolve report\` updates it.`;

/** A terminal names this many of each. The report and `--json` have them all. */
export const MOST_NAMED = 50;

/** The held-out tasks that a promotion's gain does not cover. With `most` at 0 it only counts them. */
export function describeGaps(
  { lostOn = [], neverRan = [] }: Pick<Verdict, "lostOn" | "neverRan">,
  most = Number.POSITIVE_INFINITY,
): string[] {
  const listed = (tasks: string[]): string => plural(tasks.length, "task") + (most > 0 ? `: ${some(tasks, most)}` : "");
  return [
    lostOn.length > 0 && `The change scored lower on ${listed(lostOn)}.`,
    neverRan.length > 0 && `The change was not compared on ${listed(neverRan)}.`,
  ].filter((sentence) => typeof sentence === "string");
}
