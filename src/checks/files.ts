import { listOf } from "../domain/check-kinds.ts";
import { folderMatcher } from "../domain/targets.ts";
import { some } from "../domain/words.ts";
import { type Grader, type Problem, passUnless } from "./grader.ts";

export const checkFiles: Grader<"files"> = async (check, { changes }) => {
  const paths = changes.map(({ path }) => path);
  const untouched = listOf(check.changed).filter((glob) => !paths.some(folderMatcher([glob])));
  const [frozen, allowed] = [listOf(check.unchanged), listOf(check.onlyChanged ?? "**")];
  const [isFrozen, isAllowed] = [folderMatcher(frozen), folderMatcher(allowed)];
  const outside = paths.filter((path) => !isAllowed(path) && !isFrozen(path));
  return passUnless("changed files", [
    ...untouched.map((glob) => ({ kind: "missing change", expected: glob, message: `${glob} should have changed.` })),
    ...forbidden(paths.filter(isFrozen), `no change to ${frozen.join(", ")}`),
    ...forbidden(outside, `changes only to ${allowed.join(", ")}`),
  ]);
};

function forbidden(paths: string[], expected: string): Problem[] {
  const got = some(paths, 20);
  return got ? [{ kind: "forbidden change", expected, got, message: `${got} should not have changed.` }] : [];
}
