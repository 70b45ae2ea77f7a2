import { listOf } from "../domain/check-kinds.ts";
import { pathMatcher } from "../domain/targets.ts";
import { some } from "../domain/words.ts";
import { type Grader, passUnless } from "./grader.ts";

export const checkFiles: Grader<"files"> = async (check, { changes }) => {
  const paths = changes.map(({ path }) => path);
  const untouched = listOf(check.changed).filter((glob) => !paths.some(matcher([glob])));
  const [frozen, allowed] = [matcher(listOf(check.unchanged)), matcher(listOf(check.onlyChanged ?? "**"))];
  const forbidden = paths.filter((path) => frozen(path) || !allowed(path));
  return passUnless("changed files", [
    ...(untouched.length > 0 ? [`${some(untouched)} should have changed.`] : []),
    ...(forbidden.length > 0 ? [`${some(forbidden, 20)} should not have changed.`] : []),
  ]);
};

/** A folder's name stands for all that is in it, or `unchanged: tests/` could never fail. */
function matcher(globs: string[]): (path: string) => boolean {
  const matches = pathMatcher(globs.flatMap((glob) => [glob, `${glob.replace(/\/$/, "")}/**`]));
  return (path) => matches(path);
}
