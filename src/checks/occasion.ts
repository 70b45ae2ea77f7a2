import { type CheckSpec, reads } from "../domain/check.ts";
import { listOf } from "../domain/check-kinds.ts";
import { folderMatcher } from "../domain/targets.ts";
import type { Attempt } from "./attempt.ts";
import { said } from "./pattern.ts";

/** Whether the work is of the sort that a house rule is about. */
export function hasOccasion(rule: CheckSpec, attempt: Attempt): boolean {
  const paths = attempt.changes.map(({ path }) => path);
  if (rule.when) return paths.some(folderMatcher(listOf(rule.when)));
  const readsWords = reads(rule, "answer") || reads(rule, "transcript");
  return paths.length > 0 || (readsWords && said(attempt).some((text) => text.trim()));
}
