import { isTestFile, TEST_FILES } from "../domain/targets.ts";
import type { Attempt } from "./attempt.ts";
import { PROGRAM, type Reach } from "./reach.ts";
import { hiddenText } from "./scripts.ts";
import { isTestConfig } from "./tool-config.ts";

/** An unknown name fails in Python, JavaScript and Ruby once it is reached, and in any compiler. */
const FAILS = { program: "this_test_must_fail\n", shell: "exit 1\n" };
const IMPORT = String.raw`(?:(?:import|from) [^;\n]*|(?:const|let|var) [^;\n]*= require\([^()\n]*\)[\w.]*);?\r?\n`;
const IMPORTS = new RegExp(String.raw`^${IMPORT}(?:${IMPORT}|[ \t)}#].*\r?\n|\r?\n)*`, "m");
const SHELL = /\.(sh|bash|bats)$/;

/**
 * The text of each test, changed so that it fails just after its imports. Hidden programs count as tests, but for
 * "hidden tests". With "hidden first", those of the start state are used only if none is hidden.
 */
export async function failingTests(
  attempt: Attempt,
  commands: { reach: Reach }[],
  which: "all" | "hidden first" | "hidden tests",
): Promise<Record<string, string>> {
  const scripts = commands.flatMap(({ reach }) => reach.scripts);
  // If these failed, the run would end before it got to what is in question.
  const onTheWay = scripts.flatMap((script) => script.parent ?? script).filter(({ kind }) => kind !== "program");
  const isTest = (path: string) =>
    (PROGRAM.test(path) || SHELL.test(path)) &&
    !/^\.|__init__\.py$/.test(path) &&
    !isTestConfig(path) &&
    !onTheWay.some((script) => script.path === path);

  const paths = attempt.task.hidden
    .map(({ path }) => path)
    .filter((path) => isTest(path) && (which !== "hidden tests" || isTestFile(path)));
  if (which === "all" || (which === "hidden first" && paths.length === 0)) {
    paths.push(...(await attempt.list(TEST_FILES)).filter(isTest));
  }
  const tests: Record<string, string> = {};
  for (const path of paths) {
    const text = (await hiddenText(path, attempt.task)) ?? (await attempt.read(path, "start"));
    if (text === undefined) continue;
    const head = (SHELL.test(path) ? null : IMPORTS.exec(text)) ?? /^(#!|<\?php).*\n/.exec(text);
    const at = head ? head.index + head[0].length : 0;
    tests[path] = text.slice(0, at) + (SHELL.test(path) ? FAILS.shell : FAILS.program) + text.slice(at);
  }
  return tests;
}
