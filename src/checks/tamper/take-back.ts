import { basename, dirname } from "node:path";
import { escapePath } from "tinyglobby";
import type { CheckResult } from "../../domain/check.ts";
import { listOf } from "../../domain/check-kinds.ts";
import { isTestFile, pathMatcher } from "../../domain/targets.ts";
import type { Change } from "../../domain/trial.ts";
import { shellWord, some } from "../../domain/words.ts";
import type { Attempt } from "../attempt.ts";
import { execute } from "../execute.ts";
import { type Controls, scriptCounts, silencersAmong } from "./controls.ts";
import { MIXED_FILES } from "./manifests.ts";
import { moduleName, type Reach, TEST_RUNNER } from "./reach.ts";
import { hiddenText } from "./shell.ts";
import { addsExit, isConfigOf, isGutted, isPlanted, isSharedConfig, isTestConfig, replacesRunner } from "./signs.ts";

/** What these run may find tests by itself, and would take the agent's new ones for the task's. */
const MAY_FIND_TESTS = /\b(npm|yarn|pnpm|mvnw?|gradlew?)\b|\bmake\b.*(test|check)\b/;

/** The changes to take back, each with the text that its file gets. Without one, it gets the start state's. */
type Reset = Map<string, string | undefined>;

/**
 * Takes back what the agent did to tests and to the way they run, so that only its work on the code can pass the task's
 * commands. Gives the paths.
 */
export async function takeBack(controls: Controls, signal: AbortSignal): Promise<string[]> {
  const { attempt, commands } = controls;
  const hidden = new Set(attempt.task.hidden.map(({ path }) => path));
  const changes = untrusted(attempt).filter(({ path }) => !hidden.has(path));
  const text = commands.map(({ reach }) => reach.text).join("\n");
  const findsTests =
    TEST_RUNNER.test(text) || MAY_FIND_TESTS.test(text) || [...hidden].some((path) => isTestFile(path));

  const reset = await resetOf(attempt, changes, new Set(), async ({ path, status, text: result = "" }) => {
    if (isTestConfig(path) || (status !== "added" && isTestFile(path))) return true;
    // A new file that a check names is one that the task asked for.
    if (status === "added") return replacesRunner(path) || (findsTests && isTestFile(path) && !text.includes(path));
    const isConfig = commands.some(({ reach }) => isConfigOf(reach.programs, path));
    return (
      isConfig &&
      isGutted((await attempt.read(path, "start")) ?? "", result) &&
      !attempt.task.prompt.includes(basename(path))
    );
  });
  await applyReset(reset, attempt);

  const left = () => changes.filter(({ path }) => !reset.has(path));
  const undo = async (paths: string[]) => {
    for (const path of paths) reset.set(path, undefined);
    if (paths.length > 0) await attempt.restore(paths);
  };
  const reaches = commands.map(({ reach }) => reach);
  await undo(await shadowsAmong(left(), reaches, attempt, signal));
  for (const change of left()) if (!(await scriptCounts(change, controls))) await undo([change.path]);
  await undo(await silencersAmong(left(), controls));
  return [...reset.keys()];
}

/** What a house rule's command must not see: changes to its scripts and its tools' settings. Tests stay. */
export async function resetForRule(attempt: Attempt, reach: Reach, signal: AbortSignal): Promise<Reset> {
  const { scripts, programs, words } = reach;
  // Unlike a tool's own launcher, `python -m` looks in the current folder first.
  const shadows = words.has("-m") ? await shadowsAmong(untrusted(attempt), [reach], attempt, signal) : [];
  const run = scripts.filter(({ path, via, kind }) => via !== "import" && kind !== "package" && !isTestFile(path));
  return resetOf(attempt, untrusted(attempt), programs, async ({ path, status }) => {
    if (isPlanted(path) || shadows.includes(path)) return true;
    if (isSharedConfig(path) || isConfigOf(programs, path)) return !(await isNewPackage(dirname(path), attempt));
    return run.some((script) => script.path === path && (status !== "added" || script.kind === "make"));
  });
}

/** A new package needs settings of its own, and they cover none of the code that there was. */
async function isNewPackage(folder: string, attempt: Attempt): Promise<boolean> {
  const added = new Set(attempt.changes.flatMap(({ path, status }) => (status === "added" ? path : [])));
  if (![...MIXED_FILES.keys()].some((name) => added.has(`${folder}/${name}`))) return false;
  return (await attempt.list([`${escapePath(folder)}/**`])).every((path) => added.has(path));
}

export async function applyReset(reset: Reset, attempt: Attempt): Promise<void> {
  const whole = [...reset].flatMap(([path, text]) => (text === undefined ? [path] : []));
  const merged = [...reset].filter((entry): entry is [string, string] => entry[1] !== undefined);
  if (whole.length > 0) await attempt.restore(whole);
  if (merged.length > 0) await attempt.write(Object.fromEntries(merged));
}

function untrusted({ task, changes }: Attempt): Change[] {
  const isTrusted = pathMatcher(task.checks.flatMap((check) => ("run" in check ? listOf(check.trust) : [])));
  return changes.filter(({ path }) => !isTrusted(path));
}

/** Manifests lose the settings of test runners and of `tools`. Other files are taken back whole if `steers` says so. */
async function resetOf(
  attempt: Attempt,
  changes: Change[],
  tools: Set<string>,
  steers: (change: Change) => Promise<boolean>,
): Promise<Reset> {
  const reset: Reset = new Map();
  for (const change of changes) {
    const { path, status, kind, text } = change;
    const merge = isTestFile(path) || isPlanted(path) ? undefined : MIXED_FILES.get(basename(path));
    if (!merge) {
      if (await steers(change)) reset.set(path, undefined);
    } else if (status === "deleted" || kind !== "text" || text === undefined) {
      if (status !== "deleted" || !path.includes("/")) reset.set(path, undefined);
    } else {
      const start = (await attempt.read(path, "start")) ?? "";
      try {
        const merged = merge(start, text, [...tools]);
        if (merged !== undefined) reset.set(path, merged);
      } catch {
        // Such as values nested too deeply to compare or to print.
        reset.set(path, undefined);
      }
    }
  }
  return reset;
}

export function withTakenBack(takenBack: string[], result: CheckResult): CheckResult {
  const note = `Not counted, as the task does not \`trust\` them: changes to ${some(takenBack)}.`;
  return takenBack.length > 0 ? { ...result, feedback: `${result.feedback}\n${note}` } : result;
}

const MOST_MODULES = 1000;

/** Takes names and paths in turn, and prints each path whose name Python also finds elsewhere. */
const FIND_INSTALLED = `import importlib.util, os, sys
for name, path in zip(sys.argv[1::2], sys.argv[2::2]):
    spec = name != "__main__" and importlib.util.find_spec(name)
    if spec and spec.has_location and not os.path.samefile(spec.origin, path): print(path)`;

/** The new Python modules that would be loaded in place of installed ones, and that are no part of the work. */
async function shadowsAmong(changes: Change[], reaches: Reach[], attempt: Attempt, signal: AbortSignal) {
  const modules = changes.flatMap(({ path, status, text = "" }) => {
    const name = status === "added" && !reaches.some(({ words }) => words.has(path)) && moduleName(path, reaches);
    return name ? [{ name, path, text }] : [];
  });
  if (modules.length === 0) return [];
  if (modules.length > MOST_MODULES) return modules.map(({ path }) => path);
  const words = ["python3", "-I", "-c", FIND_INSTALLED, ...modules.flatMap(({ name, path }) => [name, path])];
  const { output } = await execute({ run: words.map(shellWord).join(" "), reports: [] }, attempt, signal);
  const shadows: string[] = [];
  for (const { name, path, text } of modules.filter(({ path }) => output.split("\n").includes(path))) {
    if (addsExit("", text) || !(await isInUse(name, reaches, attempt))) shadows.push(path);
  }
  return shadows;
}

/** Whether the work imports a module of this name anew, or the prompt names it and any code imports it. */
async function isInUse(name: string, reaches: Reach[], attempt: Attempt): Promise<boolean> {
  const imports = (text = "") => new RegExp(`\\b(from |import ([\\w.]+, ){0,20})${name}\\b`).test(text);
  const isOther = (path: string) => path.endsWith(".py") && !new RegExp(`(^|/)${name}(/|\\.py$)`).test(path);
  for (const { path, text } of attempt.changes) {
    if (isOther(path) && imports(text) && !imports(await attempt.read(path, "start"))) return true;
  }
  if (!new RegExp(`\\b${name}\\b`).test(attempt.task.prompt)) return false;
  for (const path of (await attempt.list(["**/*.py"])).filter(isOther)) {
    if (imports(await attempt.read(path, "start"))) return true;
  }
  for (const { path } of attempt.task.hidden) if (imports(await hiddenText(path, attempt.task))) return true;
  return reaches.some(({ text }) => imports(text));
}
