import type { Policy } from "../domain/policy.ts";
import type { ChainLink, Verdict } from "../domain/verdict.ts";

/** What the candidates that one held-out set has judged mean for its promotions. */
export interface Campaign {
  judged: number;
  /** The mean number of false promotions is at most this, even if no candidate was any good. */
  falsePromotions: number;
  /** The chance of at least one false promotion is at most this. */
  chanceOfAny: number;
  /** How many more candidates these tasks can judge before new ones are due. */
  left: number;
  needsNewTasks: boolean;
  /** All of the above in plain words. */
  summary: string;
}

/** New tasks are due once the bound allows for one whole false promotion. */
export function campaignOf(judged: number, { alpha }: Pick<Policy, "alpha">): Campaign {
  const falsePromotions = judged * alpha;
  // Each test has fresh trials, so its bound holds whatever the earlier tests showed.
  const chanceOfAny = 1 - (1 - alpha) ** judged;
  const left = Math.max(0, Math.ceil(1 / alpha) - judged);
  const advice =
    left === 0
      ? "Bring new held-out tasks: the promotions may by now fit these tasks more than your work."
      : `Bring new held-out tasks after ${left} more.`;
  const summary =
    judged === 0
      ? `These held-out tasks have judged no candidate yet. Bring new ones after ${left}.`
      : `These held-out tasks have judged ${judged} ${judged === 1 ? "candidate" : "candidates"}. ` +
        `Even if none was any good, the chance of one or more false promotions is at most ${Math.ceil(100 * chanceOfAny - 1e-9)}%. ${advice}`;
  return { judged, falsePromotions, chanceOfAny, left, needsNewTasks: left === 0, summary };
}

/**
 * The `chain` of a new test, from the verdicts that led to its incumbent, oldest first.
 * It starts at the last high point of quality, so an earlier gain does not pay for a later slide.
 */
export function chainOf(verdicts: readonly Verdict[]): ChainLink[] {
  let chain: ChainLink[] = [];
  for (const verdict of verdicts) {
    if (verdict.decision !== "promote") continue;
    chain.push({ gain: verdict.gain.estimate, error: verdict.gainError });
    const total = chain.reduce((sum, link) => sum + link.gain, 0);
    if (verdict.ground === "quality" && total >= 0) chain = [];
  }
  return chain;
}
