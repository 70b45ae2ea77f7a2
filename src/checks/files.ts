import { listOf } from "../domain/check-kinds.ts";
import { folderMatcher } from "../domain/targets.ts";
import { some } from "../domain/words.ts";
import { type Grader, passUnless } from "./grader.ts";

export const checkFiles: Grader<"files"> = async (check, { changes }) => {
  const paths = changes.map(({ path }) => path);
  const untouched = listOf(check.changed).filter((glob) => !paths.some(folderMatcher([glob])));
  const [frozen, allowed] = [folderMatcher(listOf(check.unchanged)), folderMatcher(listOf(check.onlyChanged ?? "**"))];
  const forbidden = paths.filter((path) => frozen(path) || !allowed(path));
  return passUnless("changed files", [
    ...(untouched.length > 0 ? [`${some(untouched)} should have changed.`] : []),
    ...(forbidden.length > 0 ? [`${some(forbidden, 20)} should not have changed.`] : []),
  ]);
};
