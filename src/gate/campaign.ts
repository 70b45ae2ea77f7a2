import type { Policy } from "../domain/policy.ts";
import type { ChainLink, Verdict } from "../domain/verdict.ts";
import { plural } from "../domain/words.ts";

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

/** How far a held-out set has been used. Without `risk`, each test is taken to have had the policy's `alpha`. */
export interface HoldoutUse {
  judged: number;
  risk?: number;
}

type ErrorRates = Pick<Policy, "alpha" | "lifetimeAlpha">;

/** Under `lifetimeAlpha`, each test gets this share of what is left. Most sets see few tests, so the first gets most. */
const SHARE = 0.6;
/** A test at a lower rate would cost more than new tasks do. */
const LEAST_ALPHA = 0.0005;

/** Each test has fresh trials, so its bound holds whatever the earlier tests showed. */
export const riskOf = ({ judged, risk }: HoldoutUse, { alpha }: ErrorRates): number =>
  risk ?? 1 - (1 - alpha) ** judged;
export const riskAfter = (risk: number, alpha: number): number => risk + (1 - risk) * alpha;

/** The next test's rate of false promotions. There is none once `lifetimeAlpha` is used up. */
export function nextAlpha(risk: number, { alpha, lifetimeAlpha }: ErrorRates): number | undefined {
  if (lifetimeAlpha === undefined) return alpha;
  const share = SHARE * (lifetimeAlpha - risk);
  return share < LEAST_ALPHA ? undefined : Math.min(alpha, share);
}

/** Without `lifetimeAlpha`, new tasks are due once the bound allows for one whole false promotion. */
export function campaignOf(use: HoldoutUse, policy: ErrorRates): Campaign {
  const { judged } = use;
  const chanceOfAny = riskOf(use, policy);
  const testsAfter = (risk: number): number => {
    const alpha = nextAlpha(risk, policy);
    return alpha ? 1 + testsAfter(riskAfter(risk, alpha)) : 0;
  };
  const left = policy.lifetimeAlpha ? testsAfter(chanceOfAny) : Math.max(0, Math.ceil(1 / policy.alpha) - judged);
  const why = policy.lifetimeAlpha
    ? "these have used up gate.lifetimeAlpha"
    : "the promotions may by now fit these tasks more than your work";
  const advice =
    left === 0 ? `Add new held-out tasks: ${why}.` : `Add new held-out tasks after ${plural(left, "more test")}.`;
  const summary =
    judged === 0
      ? `These held-out tasks have judged no candidate yet. Add new ones after ${plural(left, "test")}.`
      : `These held-out tasks have judged ${plural(judged, "candidate")}. ` +
        `Even if none was any good, the chance of one or more false promotions is at most ${Math.ceil(100 * chanceOfAny - 1e-9)}%. ${advice}`;
  const falsePromotions = policy.lifetimeAlpha ? -Math.log(1 - chanceOfAny) : judged * policy.alpha;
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
