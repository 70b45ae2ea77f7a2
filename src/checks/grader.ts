import type { CheckFailure, CheckKind, CheckOf, CheckResult } from "../domain/check.ts";
import type { Attempt } from "./attempt.ts";

/** Scores one kind of check. The name that it gives is used when the check has none. */
export type Grader<Kind extends CheckKind> = (
  check: CheckOf<Kind>,
  attempt: Attempt,
  signal: AbortSignal,
) => Promise<CheckResult>;

/** A failure, with the sentence that the feedback gives it. */
export type Problem = CheckFailure & { message: string };

/** The result of a check that hung or broke off. */
export const crashed = (name: string, why: string): CheckResult => ({
  ...passUnless(name, [{ kind: "crash", got: why, message: why }]),
  crashed: true,
});

/** A check that passes when nothing is wrong. */
export const passUnless = (name: string, problems: Problem[]): CheckResult => ({
  name,
  score: problems.length === 0 ? 1 : 0,
  feedback: problems.map(({ message }) => message).join("\n") || "Passed.",
  failures: problems.map(({ message, ...failure }) => failure),
});
