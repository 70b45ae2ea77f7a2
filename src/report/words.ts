import type { Decision, Generation, TrialSpend } from "../domain/generation.ts";
import type { PromotionRecord } from "../domain/record.ts";
import type { Verdict } from "../domain/verdict.ts";
import { dollars, plural, points, some } from "../domain/words.ts";
import type { Fate } from "../promotion/lineage.ts";
import type { Tone } from "./page/html.ts";
import type { Subject } from "./subject.ts";

// These sentences go into pull requests, so they are made from figures alone: a verdict's own reasons name tasks.

const DECISIONS: Record<Decision, string> = {
  promote: "Promote",
  keep_incumbent: "Keep the incumbent",
  insufficient_evidence: "Not enough evidence",
};

const TONES: Record<Decision, Tone> = {
  promote: "good",
  keep_incumbent: "neutral",
  insufficient_evidence: "unsure",
};

export const FATES: Record<Fate, string> = {
  pending: "awaits review",
  applied: "has been applied",
  declined: "was declined or rolled back",
  expired: "has expired",
  outdated: "no longer fits the targets",
};

const STOPS: Record<Extract<Verdict, { decision: "keep_incumbent" }>["stoppedBy"], string> = {
  scouting: "the candidate showed no sign of a gain when it ran alone",
  futility: "the candidate showed too little promise to pay for more trials",
  critical: "the candidate does worse on a critical task",
  workflow: "the candidate does worse on one kind of task",
  lone_task: "the candidate's gain rests on a single task",
  slide: "a chain of cost wins would lose too much quality",
  cost_rise: "the candidate costs too much more",
  unused: "the changed text did not reach the model",
  faults: "too many trials ended in a fault",
  house_rule: "the candidate saves by breaking a house rule more often",
  few_passes: "too few trials pass for a saving to count",
  uneven_cost: "the saving does not hold over all the tasks",
};

/** The verdict in a sentence. */
export function headline({ generation, record }: Subject): string {
  const { label, why = because(record) } = standingOf(generation);
  return `${label}: ${why}.`;
}

/** What became of a generation. Most end with their edit's screen, and have no test. */
export function standingOf({ edit, candidate, outcome }: Generation): { label: string; tone: Tone; why?: string } {
  if (!outcome) return { label: "Unfinished", tone: "unsure" };
  const { fate, aim } = (!candidate && edit?.screening) || {};
  if (!fate) return { label: DECISIONS[outcome.decision], tone: TONES[outcome.decision] };
  if (fate === "kept")
    return { label: "Staged", tone: "unsure", why: "the edit helped on train tasks, and no test had proven it yet" };
  const why =
    fate === "harmful"
      ? "broke train tasks that passed before"
      : `showed no ${aim === "cost" ? "saving" : "gain that carries over"} on train tasks`;
  return { label: "Dropped", tone: "neutral", why: `the edit ${why}` };
}

export const EDITS_NOTE =
  "A screen's figure is a rough estimate from a few train trials. A test vouches for its edits together, and not for each.";

function because({ verdict, decision }: PromotionRecord): string {
  if (!verdict) {
    return decision === "keep_incumbent" ? "there was no candidate to test" : "no candidate has been tested yet";
  }
  if (verdict.decision === "keep_incumbent") return STOPS[verdict.stoppedBy];
  if (verdict.decision === "insufficient_evidence") {
    const ending = verdict.closed ? "the test reached its limit of pairs" : "the budget ran out";
    return `${ending}, about ${plural(verdict.moreTrials, "trial")} short of a verdict`;
  }
  if (verdict.ground === "cost") return "the candidate costs less, at a quality within the margin";
  return `the candidate scores ${points(verdict.gain.estimate).slice(1)} points higher on held-out tasks`;
}

export const RULES_NOTE = "How often each rule was kept, out of the paired trials whose work gave occasion for it.";

export const SIMULATED = "The model was simulated, so this says nothing about a real agent.";

/** What a reader must know before trusting the verdict. */
export function warningsOf({ generation, record, unsandboxed }: Subject): string[] {
  return [
    record.simulated && SIMULATED,
    unsandboxed && "The agents ran with no sandbox, so they could have seen the checks.",
    generation.repeats &&
      `Generation ${generation.repeats} has already judged this candidate, and its verdict is still valid.`,
  ].filter((warning) => typeof warning === "string");
}

export function describeCarried({ carried }: Subject): string {
  const gains = carried.map(({ id, outcome }) => `${id} (${points(outcome?.verdict?.gain?.estimate ?? 0)} points)`);
  return `The diff includes the unapplied promotion of generation ${gains.join(" and ")}. The gain is on top of that.`;
}

export function describeErrorRate({ decision, test }: PromotionRecord): string | undefined {
  if (!test || decision !== "promote") return undefined;
  return `A candidate that is neither better nor cheaper is promoted at most ${percent(test.setup.policy.alpha)} of the time.`;
}

export const describeEarlyStop = (verdict?: Verdict): string | undefined =>
  verdict?.decision === "promote" && verdict.ground === "quality"
    ? "A test stops once a gain is proven, so its size is rough and may be overstated."
    : undefined;

export function describeCostRatio({ verdict, test }: PromotionRecord): string | undefined {
  if (verdict?.costRatio === undefined || !test) return undefined;
  const change = Math.round(100 * (verdict.costRatio - 1));
  const { costMetric } = test.setup.policy;
  const amount = change === 0 ? "the same" : `${Math.abs(change)}% ${change < 0 ? "less" : "more"}`;
  return costMetric === "usd" ? amount : `${amount} in ${costMetric}`;
}

export const describeSpent = ({ trials, usd }: TrialSpend): string =>
  usd === undefined ? `${plural(trials, "trial")}, dollars unknown` : `${dollars(usd)} for ${plural(trials, "trial")}`;

export const percent = (share: number): string => `${Number((100 * share).toFixed(2))}%`;

export const dayOf = (time: string): string => new Date(time).toISOString().slice(0, 10);

/** A terminal names this many of each. The report and `--json` have them all. */
export const MOST_NAMED = 50;

/** Names the held-out tasks that a promotion's gain does not cover, so it is not for a pull request or a proposer. */
export function describeGaps(
  { lostOn = [], neverRan = [] }: Pick<Verdict, "lostOn" | "neverRan">,
  most = Number.POSITIVE_INFINITY,
): string[] {
  return [
    lostOn.length > 0 && `It scored lower on ${plural(lostOn.length, "task")}: ${some(lostOn, most)}.`,
    neverRan.length > 0 && `The verdict counts no pair on ${plural(neverRan.length, "task")}: ${some(neverRan, most)}.`,
  ].filter((sentence) => typeof sentence === "string");
}
