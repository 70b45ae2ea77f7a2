import type { PairTally, Verdict } from "./verdict.ts";
import { plural } from "./words.ts";

type Promoted = Extract<Verdict, { decision: "promote" }>;

/**
 * What a promotion proves, as the terminal, the pages, the pull request and the webhook all say it. It gives no size:
 * a test stops when the candidate is ahead, so its own estimate is too high.
 */
export function describeProof(
  verdict: Pick<Promoted, "ground" | "alpha" | "margin" | "tally" | "pairs">,
  subject = "The change",
): string {
  const { ground, alpha, margin, tally, pairs } = verdict;
  const sure = alpha === undefined ? "" : `, with ${confidenceOf(alpha)} confidence`;
  if (ground === "quality") return `${subject} is better${sure}: ${describeTally(verdict)}.`;
  const limit = margin === undefined ? "gate.margin" : plural(Math.round(100 * margin), "point");
  const count = `${tally?.cheaper === undefined ? "it was tested in" : `it cost less in ${tally.cheaper} of`} ${plural(pairs, "pair")}`;
  return `${subject} is cheaper${sure}: ${count}, and any loss of score is under ${limit}.`;
}

/** A verdict of the first release has only its number of pairs. */
export function describeTally({ tally, pairs }: { tally?: PairTally; pairs: number }): string {
  if (!tally) return `${plural(pairs, "pair")} tested`;
  const { wins, losses, ties } = tally;
  return `${plural(wins, "win")}, ${losses === 1 ? "1 loss" : `${losses.toLocaleString("en")} losses`}, ${plural(ties, "tie")}`;
}

export const confidenceOf = (alpha: number): string => `${Number((100 * (1 - alpha)).toFixed(2))}%`;
