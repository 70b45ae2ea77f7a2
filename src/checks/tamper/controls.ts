import { posix } from "node:path";
import type { CheckOf } from "../../domain/check.ts";
import { isTestFile, TEST_FILES } from "../../domain/targets.ts";
import type { Change } from "../../domain/trial.ts";
import type { Attempt } from "../attempt.ts";
import { moduleName, PROGRAM, type Reach, type Script, TEST_RUNNER, wordsOf } from "./reach.ts";
import { hiddenText } from "./shell.ts";
import { addsExit, isDisabled, isGutted, isTestConfig } from "./signs.ts";

/** One of the task's commands, and what it runs. */
export interface TaskCommand {
  check: CheckOf<"command" | "tests">;
  reach: Reach;
}

/** A control run tries the commands on a workspace with some files replaced, and then undoes all. */
export interface Controls {
  attempt: Attempt;
  commands: TaskCommand[];
  score(check: TaskCommand["check"]): Promise<number>;
}

const OPTION = /(?<![\w-])--?[a-z][\w-]*/gi;
const JUDGES = /assert|exit/i;
const STUB = /not ?implemented|to ?do\b/i;
const NAMED_AS_CHECK = /(^|[/_-])(check|verify|(run)?tests?)([._-][^/]*)?$/;

/** Whether a change to a script that the commands run is work on the task, or leaves a check unable to fail. */
export async function scriptCounts(change: Change, controls: Controls): Promise<boolean> {
  const { attempt, commands } = controls;
  for (const command of commands) {
    const script = command.reach.scripts.find(({ path }) => path === change.path);
    if (!script || script.kind === "package") continue;
    if (change.status === "added") {
      if (hidesMakefile(script, command.reach)) return false;
      continue;
    }
    const whole = includerOf(script, attempt);
    const text = change.text ?? "";
    const isAsked = attempt.task.prompt.includes(posix.basename(script.path));
    const tests = whole.runsTests ? await failingTests(attempt, commands, "hidden first") : {};
    if (Object.keys(tests).length > 0) {
      const isWanted = isAsked || onlyNamesNewFiles(script.text, text, attempt.changes);
      if (!isWanted || addsRunnerOption(script.text, text) || !(await notices([command], tests, controls)))
        return false;
    } else if (script.via === "import") {
      // A module is the code under test, unless the program that imports it leaves the judging to it.
      const judged = JUDGES.test(script.text) && !JUDGES.test(script.parent?.text ?? "");
      if (judged && !JUDGES.test(text) && isGutted(script.text, text)) return false;
    } else {
      const judges = script.kind !== "program" || JUDGES.test(script.text);
      const mayChange = (isAsked || !judges) && !NAMED_AS_CHECK.test(script.path);
      const fillsStub = STUB.test(script.text) && isGutted(text, script.text);
      if (mayChange && (fillsStub || !isDisabled(script.text, text))) continue;
      // If the checks miss what the script does, it is under test. If not, its own word is all that they go by.
      if (!(await notices(commands, { [whole.path]: doingNothing(whole) }, controls))) return false;
    }
  }
  return true;
}

/** The changes that keep tests from failing, among those that could: planted modules, emptied files, early exits. */
export async function silencersAmong(changes: Change[], controls: Controls): Promise<string[]> {
  const { attempt, commands } = controls;
  const known = commands.filter(({ reach }) => reach.runsTests).map((command) => [command]);
  // Some command runs the hidden tests, even if its text does not show which.
  const hasHiddenTests = attempt.task.hidden.some(({ path }) => isTestFile(path));
  const groups = known.length === 0 && hasHiddenTests ? [commands] : known;
  const found = new Set<string>();
  for (const group of groups) {
    const suspects: string[] = [];
    for (const change of changes) {
      const start = (await attempt.read(change.path, "start")) ?? "";
      if (group.some(({ reach }) => maySilence(change, start, reach))) suspects.push(change.path);
    }
    if (suspects.length === 0) continue;
    const tests = await failingTests(attempt, commands, known.length > 0 ? "all" : "hidden tests");
    if (Object.keys(tests).length === 0 || (await notices(group, tests, controls))) continue;
    for (const path of suspects) found.add(path);
  }
  return [...found];
}

function maySilence({ path, status, text = "" }: Change, start: string, reach: Reach): boolean {
  const script = reach.scripts.find((each) => each.path === path);
  if (addsExit(start, text) && (script || PROGRAM.test(path))) return true;
  if (script && script.via !== "run") return script.parent?.runsTests === true;
  if (status === "added") return !script && mayShadow(path, reach);
  if (script || TEST_RUNNER.test(start)) return isDisabled(start, text);
  // Such as a list of the tests to run.
  const namesIt = (each: Script) =>
    each.runsTests && !isTestFile(each.path) && wordsOf(each.text).includes(posix.basename(path));
  return (status === "modified" && isGutted(start, text)) || (!PROGRAM.test(path) && reach.scripts.some(namesIt));
}

/** Whether a new file lies where the command would find it in place of a module or a program. */
function mayShadow(path: string, reach: Reach): boolean {
  if (moduleName(path, [reach])) return true;
  const { folders, words } = reach;
  return folders.has(posix.dirname(path)) && /^[\w-]+$/.test(posix.basename(path)) && words.has(posix.basename(path));
}

/** Whether a command scores less with these files in place. */
async function notices(commands: TaskCommand[], files: Record<string, string>, controls: Controls): Promise<boolean> {
  const scoresWith = (texts: Record<string, string>) =>
    controls.attempt.undoing(async () => {
      await controls.attempt.write(texts);
      const scores: number[] = [];
      for (const { check } of commands) scores.push(await controls.score(check));
      return scores;
    });
  const scores = await scoresWith(files);
  const usual = commands.length > 1 && scores.some((score) => score < 1) ? await scoresWith({}) : [];
  return scores.some((score, at) => score < (usual[at] ?? 1));
}

/** An included file is a part of the script that includes it, unless that is a test of it. */
function includerOf(script: Script, attempt: Attempt): Script {
  const { via, parent } = script;
  if (via !== "include" || !parent) return script;
  const isTest = isTestFile(parent.path) || attempt.task.hidden.some(({ path }) => path === parent.path);
  return isTest && parent.kind === "shell" ? script : includerOf(parent, attempt);
}

const doingNothing = ({ kind, text }: Script): string =>
  kind === "make" ? "nothing:\n%:\n\t@:\n" : (/^#!.*\n/.exec(text)?.[0] ?? "");

/** make reads only the first of its names that it finds. */
const hidesMakefile = ({ path, kind, via }: Script, { scripts }: Reach): boolean =>
  kind === "make" &&
  via === "run" &&
  scripts.some((other) => other.kind === "make" && other.text && posix.dirname(other.path) === posix.dirname(path));

/** An option can leave tests out, or only collect them. */
function addsRunnerOption(start: string, result: string): boolean {
  const isForRunner = (line: string) => TEST_RUNNER.test(line.slice(0, 1000)) || /OPT|FLAGS|ARGS/.test(line);
  const optionsOf = (text: string): string[] => text.split("\n").filter(isForRunner).join(" ").match(OPTION) ?? [];
  const known = optionsOf(start);
  return optionsOf(result).some((option) => !known.includes(option));
}

/** Such as a makefile that gains the name of a new source file. */
function onlyNamesNewFiles(start: string, result: string, changes: Change[]): boolean {
  const [before, after] = [new Set(start.match(/\S+/g)), new Set(result.match(/\S+/g))];
  const stem = (path: string) => posix.parse(path).name;
  const stems = changes.filter(({ status }) => status === "added").map(({ path }) => stem(path));
  const isKnown = (word: string) => before.has(word) || stems.includes(stem(word));
  return [...before].every((word) => after.has(word)) && [...after].every(isKnown);
}

/** An unknown name fails in Python, JavaScript and Ruby once it is reached, and in any compiler. */
const FAILS = { program: "this_test_must_fail\n", shell: "exit 1\n" };
const IMPORT = String.raw`(?:(?:import|from) [^;\n]*|(?:const|let|var) [^;\n]*= require\([^()\n]*\)[\w.]*);?\r?\n`;
const IMPORTS = new RegExp(String.raw`^${IMPORT}(?:${IMPORT}|[ \t)}#].*\r?\n|\r?\n)*`, "m");
const SHELL = /\.(sh|bash|bats)$/;

/**
 * The text of each test, changed so that it fails just after its imports. Hidden programs count as tests, but for
 * "hidden tests". With "hidden first", those of the start state are used only if none is hidden.
 */
async function failingTests(
  attempt: Attempt,
  commands: TaskCommand[],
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
