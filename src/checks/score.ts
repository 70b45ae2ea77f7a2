import { product, sum } from "simple-statistics";
import type { CheckResult, CheckSpec } from "../domain/check.ts";

const RULE_WEIGHT = 0.5;

export interface Graded {
  check: CheckSpec;
  result: CheckResult;
}

/** The task's own checks earn the score. A house rule can only take from it, so one that is kept dilutes no gain. */
export function scoreOf(graded: Graded[]): number {
  if (graded.some(({ result }) => result.crashed && !result.advisory)) return 0;
  if (graded.some(({ check, result }) => check.disqualifying && result.score < 1)) return 0;
  const rules = graded.filter(({ check }) => check.rule);
  const left = product(rules.map(({ check, result }) => 1 - weightOf(check) * (1 - result.score)));
  return left * earnedBy(graded.filter(({ check }) => !check.rule));
}

function earnedBy(graded: Graded[]): number {
  const total = sum(graded.map(({ check }) => weightOf(check)));
  if (total === 0) return graded.some(({ check }) => check.disqualifying && !isOwn(check)) ? 1 : 0;
  return sum(graded.map(({ check, result }) => weightOf(check) * result.score)) / total;
}

export function weightOf(check: CheckSpec): number {
  if (check.rule) return check.weight ?? RULE_WEIGHT;
  // Doing no harm is not progress, so a disqualifying check earns nothing unless it is given a weight.
  return check.weight ?? (check.disqualifying || isOwn(check) ? 0 : 1);
}

/** Whether it runs the tests that the agent wrote. */
export const isOwn = (check: CheckSpec): boolean => "own" in check && check.own === true;
