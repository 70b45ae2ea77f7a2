import { sum } from "simple-statistics";
import type { MeasuredRecord } from "../domain/record.ts";
import { stepsIn } from "../domain/test-steps.ts";
import { plural, some } from "../domain/words.ts";

/** The held-out tasks that a promotion's gain does not speak for. */
export interface Gaps {
  lostOn: string[];
  neverRan: string[];
}

/** A terminal names this many of each. The report and `--json` have them all. */
export const MOST_NAMED = 50;

/** From the log, unless the gate has named them. */
export function gapsOf({ verdict, test, log }: Pick<MeasuredRecord, "verdict" | "test" | "log">): Gaps {
  const { pairs } = stepsIn(log.map((event) => ({ event })));
  const gainsOn = (id: string): number[] =>
    pairs.filter(({ candidate }) => candidate.task === id).map((pair) => pair.candidate.score - pair.incumbent.score);
  const ids = test.tasks.map(({ id }) => id);
  return {
    lostOn: verdict.lostOn ?? ids.filter((id) => sum(gainsOn(id)) < 0),
    neverRan: verdict.neverRan ?? ids.filter((id) => gainsOn(id).length === 0),
  };
}

/** These sentences name held-out tasks, so they are not for a pull request or a proposer. */
export function describeGaps({ lostOn = [], neverRan = [] }: Partial<Gaps>, most = Number.POSITIVE_INFINITY): string[] {
  return [
    lostOn.length > 0 && `It scored lower on ${plural(lostOn.length, "task")}: ${some(lostOn, most)}.`,
    neverRan.length > 0 && `The verdict counts no pair on ${plural(neverRan.length, "task")}: ${some(neverRan, most)}.`,
  ].filter((sentence) => typeof sentence === "string");
}
