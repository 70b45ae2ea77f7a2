import { listOf } from "../../domain/check-kinds.ts";
import { folderMatcher, pathMatcher, TEST_FILES } from "../../domain/targets.ts";
import { some } from "../../domain/words.ts";
import { type CheckGrader, type Problem, passUnless } from "../attempt.ts";

export const checkFiles: CheckGrader<"files"> = async (check, { changes }) => {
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

/** Each finds a test that is switched on, and captures its name. */
const DECLARATIONS = [
  /(?<![\w.])(?:it|test|specify)(?:\.(?:only|concurrent|serial))?[ (]\s{0,80}(["'`])(?<name>.{1,300}?)\1/g,
  /(?<![\w.])(?:it|test)\.each\b[^;]{0,2000}?[)`]\(\s{0,80}(["'`])(?<name>.{1,300}?)\1/g,
  /\b(?:def|func|function) (?<name>[tT]est\w{0,300}) ?\(/g,
  /#\[(?:\w{1,40}::)?test\b[^{]{0,300}?fn (?<name>\w{1,300})/g,
  /(?:@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test)\])[^{]{0,300}?\b(?:void|fun|Task) (?<name>\w{1,300})/g,
];
const SKIPS =
  /\b(?:describe|suite)\.skip\b|\bxdescribe\b|\.only\(|\.mark\.(?:skip|xfail)|@(?:unittest\.)?skip|\.skipTest\(|\bt\.[sS]kip|\bskip: true|#\[ignore|@Disabled|@Ignore/g;
const COMMENT_LINE = /^[ \t]*(?:\/\/|#(?!\[)).*$|^[ \t]*\/\*[\s\S]*?(?:\*\/|(?![\s\S]))/gm;

// Rust keeps unit tests beside the code.
const SEARCHED = [...TEST_FILES, "**/*.rs"];

/** A test may move to another file. One that is deleted, renamed, commented out or skipped is lost. */
export const checkKeptTests: CheckGrader<"keepTests"> = async (check, attempt) => {
  const isTestFile = pathMatcher(check.keepTests === true ? SEARCHED : listOf(check.keepTests));
  const balance = new Map<string, number>();
  const problems: Problem[] = [];
  const report = (kind: string, got: string, message: string) =>
    problems.push({ kind, expected: "none", got, message });
  for (const { path, status } of attempt.changes.filter((change) => isTestFile(change.path))) {
    const before = activeText(await attempt.read(path, "start"));
    const after = activeText(await attempt.read(path, "result"));
    for (const name of testsIn(before)) balance.set(name, (balance.get(name) ?? 0) - 1);
    for (const name of testsIn(after)) balance.set(name, (balance.get(name) ?? 0) + 1);
    if (status === "modified" && skipsIn(after) > skipsIn(before))
      report("skipped tests", path, `${path} skips more tests than it did.`);
    // Its tests are in a form that is not known here, so only the file can be followed.
    const isOpaque = check.keepTests !== true && testsIn(before).length === 0;
    if (status === "deleted" && isOpaque) report("lost tests", path, `${path} was deleted.`);
  }
  const lost = [...balance].filter(([, count]) => count < 0).map(([name]) => `"${name}"`);
  if (lost.length > 0) report("lost tests", some(lost, 20), `Tests that are gone: ${some(lost, 20)}.`);
  return passUnless("existing tests kept", problems);
};

const activeText = (text = ""): string => text.replace(COMMENT_LINE, "");
const skipsIn = (text: string): number => text.match(SKIPS)?.length ?? 0;

const testsIn = (text: string): string[] =>
  DECLARATIONS.flatMap((declaration) => [...text.matchAll(declaration)].map((match) => match.groups?.name ?? ""));
