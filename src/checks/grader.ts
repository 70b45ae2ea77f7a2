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

/** Keeps both ends of a long text: a run's first error and its summary. */
export function clip(text: string, most: number): string {
  if (text.length <= most) return text;
  return `${text.slice(0, most / 2)} […] ${text.slice(-most / 2)}`;
}

/** The value of JSON that an agent or its code wrote, if it is JSON. */
export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}
