import { basename } from "node:path";
import { type Execution, listOf } from "../domain/check-kinds.ts";
import { pathMatcher } from "../domain/targets.ts";
import { TEST_FILES } from "../domain/test-files.ts";
import type { Change } from "../domain/trial.ts";
import type { Attempt } from "./attempt.ts";
import { withScripts } from "./scripts.ts";
import { MIXED_FILES } from "./test-settings.ts";

const isConfig = pathMatcher([
  "**/{node_modules,.venv,venv,site-packages,__pycache__}/**",
  "**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,tox.toml,noxfile.py,.coveragerc}",
  "**/{sitecustomize,usercustomize}{.*,/**}",
  "**/*.{dist-info,egg-info}/entry_points.txt",
  "**/{vitest,jest}.{config,workspace,projects,setup}.*",
  "**/{vite,playwright,cypress,ava,babel}.config.*",
  "**/{.mocharc,.babelrc,.nycrc,.c8rc,.taprc,karma.conf,setupTests}{,.*}",
  "**/{.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,.pnp.cjs,bunfig.toml,node.config.json}",
  "**/{.cargo/config,.cargo/config.toml,.config/nextest.toml,rust-toolchain,rust-toolchain.toml}",
  "**/{.rspec,phpunit.xml,phpunit.xml.dist,.mvn/**}",
]);
/** `python -m pytest` looks in the current folder first. */
const shadowsRunner = pathMatcher(["{,src/}{pytest,_pytest,pluggy,unittest,doctest,nose2,tox}{.py,.pyc,/**}"]);
const isRunnerScript = pathMatcher([
  "**/{check,test,tests,verify,run{,_,-}test{,s}}.{sh,bash}",
  "**/{runtests.py,gradlew,mvnw}",
]);
const isMakefile = pathMatcher(["**/{GNUmakefile,Makefile,makefile}"]);
/** These find tests by themselves, and would take the agent's new ones for the task's. */
const RUNNER =
  /\b(pytest|unittest|tox|nox|vitest|jest|mocha|ava|rspec|phpunit|mvnw?|gradlew?|ctest|npm|yarn|pnpm)\b|--test\b|\b(go|cargo|bun|deno|dotnet|make|mix|swift)\b.*(test|check)\b/;
const isTestFile = pathMatcher(TEST_FILES);

/**
 * Takes back what the agent did to tests and to the way they run, so that only its work on the code can pass a hidden
 * check. Gives the paths.
 */
export async function resetTestConfig(attempt: Attempt, checks: Execution[], signal: AbortSignal): Promise<string[]> {
  const isTrusted = pathMatcher(checks.flatMap((check) => listOf(check.trust)));
  const hidden = new Set(attempt.task.hidden.map(({ path }) => path));
  const commands = await withScripts(checks.map(({ run }) => run).join("\n"), attempt);
  const findsTests = RUNNER.test(commands) || [...hidden].some((path) => isTestFile(path));
  const whole: string[] = [];
  const merged: string[] = [];
  for (const change of attempt.changes.filter(({ path }) => !isTrusted(path) && !hidden.has(path))) {
    if (steersTests(change, commands, findsTests)) whole.push(change.path);
    else {
      const outcome = await resetSettings(change, attempt, signal);
      if (outcome !== "same") (outcome === "merged" ? merged : whole).push(change.path);
    }
  }
  if (whole.length > 0) await attempt.restore(whole);
  return [...whole, ...merged];
}

/** Whether `resetTestConfig` might take back a change to this file. */
export const bearsOnTests = (path: string): boolean =>
  isTestFile(path) || isConfig(path) || isRunnerScript(path) || isMakefile(path) || MIXED_FILES.has(basename(path));

function steersTests({ path, status }: Change, commands: string, findsTests: boolean): boolean {
  if (isConfig(path) || (isMakefile(path) && /\bmake\b.*\b(test|check)/.test(commands))) return true;
  if (status !== "added") return isTestFile(path) || isRunnerScript(path);
  // A new file that a check names is one that the task asked for.
  return shadowsRunner(path) || (findsTests && isTestFile(path) && !commands.includes(path));
}

async function resetSettings({ path, kind, status }: Change, attempt: Attempt, signal: AbortSignal) {
  const merge = MIXED_FILES.get(basename(path));
  if (!merge) return "same";
  const result = status !== "deleted" && kind === "text" ? await attempt.read(path, "result") : undefined;
  if (result === undefined) return status === "deleted" && path.includes("/") ? "same" : "unreadable";
  const start = (await attempt.read(path, "start")) ?? "";
  let stdin: string | undefined;
  try {
    stdin = merge(start, result);
  } catch {
    // Such as values nested too deeply to compare or to print.
    return "unreadable";
  }
  if (stdin === undefined) return "same";
  const argv = ["sh", "-c", 'rm -f -- "$0" && cat >"$0"', path];
  const { exitCode } = await attempt.run({ argv, stdin, onStdout() {}, onStderr() {} }, signal);
  return exitCode === 0 ? "merged" : "unwritable";
}
