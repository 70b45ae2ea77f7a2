import type { CheckKind, CheckOf, CheckResult } from "../domain/check.ts";
import type { Attempt } from "./attempt.ts";

/** Scores one kind of check. The name that it gives is used when the check has none. */
export type Grader<Kind extends CheckKind> = (
  check: CheckOf<Kind>,
  attempt: Attempt,
  signal: AbortSignal,
) => Promise<CheckResult>;

/** A check that passes when nothing is wrong. */
export const passUnless = (name: string, problems: string[]): CheckResult => ({
  name,
  score: problems.length === 0 ? 1 : 0,
  feedback: problems.join("\n") || "Passed.",
});
