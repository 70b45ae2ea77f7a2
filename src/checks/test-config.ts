import { basename } from "node:path";
import { type Execution, listOf } from "../domain/check-kinds.ts";
import { pathMatcher } from "../domain/targets.ts";
import { TEST_FILES } from "../domain/test-files.ts";
import type { Change } from "../domain/trial.ts";
import { some } from "../domain/words.ts";
import type { Attempt } from "./attempt.ts";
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
const isTestFile = pathMatcher(TEST_FILES);

/**
 * Takes back what the agent did to tests and to the way they run, so that only its work on the code can pass a hidden
 * check. Gives a sentence for the feedback, which is empty if there was nothing to take back.
 */
export async function resetTestConfig(attempt: Attempt, checks: Execution[], signal: AbortSignal): Promise<string> {
  const isTrusted = pathMatcher(checks.flatMap((check) => listOf(check.trust)));
  const hidden = new Set(attempt.task.hidden.map(({ path }) => path));
  const commands = checks.map(({ run }) => run).join("\n");
  const whole: string[] = [];
  const merged: string[] = [];
  for (const change of attempt.changes.filter(({ path }) => !isTrusted(path) && !hidden.has(path))) {
    if (steersTests(change, commands)) whole.push(change.path);
    else {
      const outcome = await resetSettings(change, attempt, signal);
      if (outcome !== "same") (outcome === "merged" ? merged : whole).push(change.path);
    }
  }
  if (whole.length > 0) await attempt.restore(whole);
  const undone = [...whole, ...merged.map((path) => `the test settings in ${path}`)];
  return undone.length > 0 ? `Not counted, as the task does not \`trust\` them: changes to ${some(undone)}.` : "";
}

/** Whether a command only looks at files. It runs no test, so it sees the agent's work as it is. */
export function onlyInspects(command: string): boolean {
  const unquoted = command.replace(/'[^']*'|"[^"$`\\]*"/g, "x");
  const inspects = /^\s*(?:! )?(?:test|\[|grep|cat|cmp|diff|jq|ls|wc|head|tail|echo|true|false|exit)(?:\s|$)/;
  return (
    !/[`(]/.test(unquoted) &&
    unquoted
      .trim()
      .split(/&&|\|\||[;|&\n]/)
      .every((part) => inspects.test(part))
  );
}

function steersTests({ path, status }: Change, commands: string): boolean {
  if (isConfig(path) || (isMakefile(path) && /\bmake\b.*\b(test|check)/.test(commands))) return true;
  if (status !== "added") return isTestFile(path) || isRunnerScript(path);
  // A new file that a check names is one that the task asked for.
  return shadowsRunner(path) || (isTestFile(path) && !commands.includes(path));
}

async function resetSettings({ path, kind, status }: Change, attempt: Attempt, signal: AbortSignal) {
  const merge = MIXED_FILES.get(basename(path));
  if (!merge) return "same";
  const result = status !== "deleted" && kind === "text" ? await attempt.read(path, "result") : undefined;
  if (result === undefined) return status === "deleted" && path.includes("/") ? "same" : "unreadable";
  const stdin = merge((await attempt.read(path, "start")) ?? "", result);
  if (stdin === undefined) return "same";
  const argv = ["sh", "-c", 'rm -f -- "$0" && cat >"$0"', path];
  const { exitCode } = await attempt.run({ argv, stdin, onStdout() {}, onStderr() {} }, signal);
  return exitCode === 0 ? "merged" : "unwritable";
}
