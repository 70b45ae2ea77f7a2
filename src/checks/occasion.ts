import { type CheckOf, type CheckSpec, kindOf } from "../domain/check.ts";
import { listOf } from "../domain/check-kinds.ts";
import { folderMatcher } from "../domain/targets.ts";
import type { Attempt } from "./attempt.ts";
import { said } from "./pattern.ts";

/** Whether the work is of the sort that a house rule is about. */
export function hasOccasion(rule: CheckSpec, attempt: Attempt): boolean {
  const paths = attempt.changes.map(({ path }) => path);
  if (rule.when) return paths.some(folderMatcher(listOf(rule.when)));
  return paths.length > 0 || (readsWords(rule) && said(attempt).some((text) => text.trim()));
}

/** Whether a check looks at the answer or the transcript. */
function readsWords(check: CheckSpec): boolean {
  if ("findings" in check) return !check.from;
  if ("rubric" in check) return listOf(check.show ?? "answer").some((part) => part !== "diff");
  if (kindOf(check) !== "pattern") return "answer" in check || "step" in check || "skill" in check;
  const { file, in: subject } = check as CheckOf<"pattern">;
  return !file && subject !== "diff";
}
