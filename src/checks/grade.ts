import { type CheckKind, type CheckOf, type CheckResult, type CheckSpec, kindOf } from "../domain/check.ts";
import type { Attempt, Grade } from "./attempt.ts";
import { checkCommand } from "./command.ts";
import { clip, type Grader } from "./grader.ts";

const GRADERS: { [Kind in CheckKind]?: Grader<Kind> } = {
  command: checkCommand,
};

/** Runs the task's checks on what the agent left. A judge's outage throws `FaultError`. */
export async function grade(attempt: Attempt, signal: AbortSignal): Promise<Grade> {
  const { checks } = attempt.task;
  const results = new Map<CheckSpec, CheckResult>();
  if (checks.some((check) => "run" in check)) await attempt.layHidden();
  for (const check of checks) results.set(check, await runCheck(check, attempt, signal));
  const all = [...results.values()];
  return { score: all.reduce((sum, result) => sum + result.score, 0) / all.length, checks: all };
}

export const needsJudge = (checks: readonly CheckSpec[]): boolean => checks.some((check) => "rubric" in check);

async function runCheck<Kind extends CheckKind>(check: CheckOf<Kind>, attempt: Attempt, signal: AbortSignal) {
  const grader = GRADERS[kindOf(check) as Kind];
  if (!grader) throw new Error(`No grader for ${kindOf(check)}.`);
  const result = await grader(check, attempt, signal);
  return { ...result, name: check.name ?? clip(result.name, 80) };
}
