import type { Verdict } from "../domain/verdict.ts";
import { plural, some } from "../domain/words.ts";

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
