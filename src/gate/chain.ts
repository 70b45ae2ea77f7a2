import type { ChainLink, Verdict } from "../domain/verdict.ts";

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
