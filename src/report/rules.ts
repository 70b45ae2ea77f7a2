import type { TestLine } from "../domain/generation.ts";
import { type RuleTally, tallyRules } from "../domain/house-rules.ts";
import { stepsIn } from "../domain/test-steps.ts";
import { isScored } from "../domain/trial.ts";
import type { GateTrial } from "../domain/verdict.ts";

export type RuleScore = { name: string } & Partial<Record<GateTrial["arm"], RuleTally>>;

export const RULES_NOTE = "How often each rule was kept, out of the paired trials whose work gave occasion for it.";

/** Only pairs count, so that both arms are scored on the same tasks. */
export function ruleScoresOf(lines: TestLine[]): RuleScore[] {
  const { pairs } = stepsIn(lines);
  const scores = new Map<string, RuleScore>();
  for (const arm of ["incumbent", "candidate"] as const) {
    for (const tally of tallyRules(pairs.flatMap((pair) => pair[arm].result ?? []).filter(isScored))) {
      scores.set(tally.name, { ...scores.get(tally.name), name: tally.name, [arm]: tally });
    }
  }
  return [...scores.values()];
}

export const keptOf = (tally?: RuleTally): string =>
  tally?.applied ? `${tally.kept} of ${tally.applied}` : "no occasion";
