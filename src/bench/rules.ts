import { mean } from "simple-statistics";
import type { BenchSettings } from "../domain/bench.ts";
import { type RuleTally, tallyRules } from "../domain/house-rules.ts";
import { seededRandom } from "../domain/random.ts";
import type { BenchArm, RuleEffect } from "./result.ts";
import { pairsToSeeLoss, permutationTest } from "./statistics.ts";
import type { TrialTable } from "./table.ts";

/** Runs of one task tend to agree, so a finding needs this many tasks. */
const LEAST_TASKS = 5;

/** Two arms that differ only in having the instructions: the one with them first. */
export function withAndWithout(arms: BenchArm[]): [BenchArm, BenchArm] | undefined {
  const isBare = ({ targets }: BenchArm): boolean => targets !== undefined && Object.keys(targets).length === 0;
  const bare = arms.find(isBare);
  const told = arms.find((arm) => arm.targets && !isBare(arm) && arm.agentDigest === bare?.agentDigest);
  return bare && told && [told, bare];
}

/** Each house rule with and without the instructions. */
export function ruleEffects(table: TrialTable, arms: BenchArm[], settings: BenchSettings): RuleEffect[] | undefined {
  const compared = withAndWithout(arms);
  if (!compared) return undefined;
  const tasks = table.slices.filter(({ scope }) => scope.kind === "task");
  const talliesOf = ({ name }: BenchArm): RuleTally[][] =>
    tasks.map(({ rows }) => tallyRules(rows.flatMap((row) => row.arms.get(name)?.trial ?? [])));
  const byArm = compared.map(talliesOf);
  return [...new Set(byArm.flat(2).map(({ name }) => name))].sort().map((name) => {
    const [withText = [], without = []] = byArm.map((byTask) =>
      byTask.map((tallies) => tallies.find((tally) => tally.name === name && tally.applied > 0)),
    );
    return {
      name,
      with: totalOf(withText),
      without: totalOf(without),
      finding: findingOf(withText, without, settings),
    };
  });
}

/** A place for each task, which is empty if the rule never applied there. */
type ByTask = (RuleTally | undefined)[];

function totalOf(byTask: ByTask): RuleEffect["with"] {
  const tallies = byTask.flatMap((tally) => tally ?? []);
  const total = (key: "applied" | "kept"): number => tallies.reduce((sum, tally) => sum + tally[key], 0);
  return { tasks: tallies.length, applied: total("applied"), kept: total("kept") };
}

function findingOf(withText: ByTask, without: ByTask, { alpha, margin }: BenchSettings): RuleEffect["finding"] {
  const [told, bare] = [totalOf(withText), totalOf(without)];
  if (told.applied + bare.applied === 0) return "never applied";
  const gains = withText.flatMap((own, at) => {
    const other = without[at];
    return own && other ? own.kept / own.applied - other.kept / other.applied : [];
  });
  const isProven = gains.length > 0 && mean(gains) > 0 && permutationTest(gains, seededRandom(gains.length)) <= alpha;
  if (isProven) return "needed";
  if (told.tasks >= LEAST_TASKS && told.kept < told.applied / 2) return "ignored";
  const isEnough = bare.tasks >= LEAST_TASKS && bare.applied >= pairsToSeeLoss(margin, alpha);
  return isEnough && bare.kept === bare.applied ? "kept anyway" : "unclear";
}
