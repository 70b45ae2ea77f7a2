import { basename } from "node:path";
import type { CheckResult, CheckSpec } from "../domain/check.ts";
import { requireModules } from "../domain/check.ts";
import { ruleName } from "../domain/house-rules.ts";
import { folderMatcher, isTestFile } from "../domain/targets.ts";
import { some } from "../domain/words.ts";
import type { Attempt, Grade } from "./attempt.ts";
import type { Command } from "./controls.ts";
import { hasOccasion } from "./occasion.ts";
import { follow } from "./reach.ts";
import { commandFor, runsOf } from "./rule-command.ts";
import { runCheck } from "./run-check.ts";
import { type Graded, isOwn, scoreOf } from "./score.ts";
import { inspectedBy } from "./scripts.ts";
import { apply, resetForRule, takeBack } from "./take-back.ts";
import { MIXED_FILES } from "./test-settings.ts";
import { isTestConfig } from "./tool-config.ts";

/** Runs the task's checks on what the agent left. A judge's outage throws `FaultError`. */
export async function grade(attempt: Attempt, signal: AbortSignal): Promise<Grade> {
  const { checks } = attempt.task;
  requireModules(checks);
  const graded: Graded[] = [];
  const commands: Command[] = [];
  // All but the task's commands go first, while the workspace holds the agent's work alone.
  for (const check of checks) {
    const run = () => runCheck(check, attempt, signal);
    if (check.rule) graded.push({ check, result: await runRule(check, attempt, signal) });
    else if (isOwn(check)) graded.push({ check, result: await attempt.undoing(run) });
    else if ("run" in check) commands.push({ check, reach: await follow(check.run, attempt) });
    else graded.push({ check, result: await run() });
  }

  if (commands.length > 0) await attempt.layHidden();
  const score = async (check: CheckSpec) => (await runCheck(check, attempt, signal)).score;
  let takenBack: string[] | undefined;
  for (const { check, inspects } of await inRunningOrder(commands, attempt)) {
    if (!inspects) takenBack ??= await takeBack({ attempt, commands, score }, signal);
    graded.push({ check, result: noting(takenBack ?? [], await runCheck(check, attempt, signal)) });
  }

  graded.sort((a, b) => checks.indexOf(a.check) - checks.indexOf(b.check));
  return { score: scoreOf(graded), checks: graded.map(({ result }) => result), takenBack: takenBack ?? [] };
}

export const needsJudge = (checks: readonly CheckSpec[]): boolean => checks.some((check) => "rubric" in check);

/** As written, but a command that looks at the agent's tests, config or scripts goes before these are taken back. */
async function inRunningOrder(commands: Command[], attempt: Attempt) {
  const scripts = new Set(commands.flatMap(({ reach }) => reach.scripts.map(({ path }) => path)));
  const atRisk = attempt.changes
    .map(({ path }) => path)
    .filter((path) => isTestFile(path) || isTestConfig(path) || MIXED_FILES.has(basename(path)) || scripts.has(path));
  const planned = await Promise.all(
    commands.map(async ({ check }) => {
      const paths = await inspectedBy(check.run, attempt);
      return { check, inspects: paths !== undefined, early: atRisk.some(folderMatcher(paths ?? [])) };
    }),
  );
  return planned.sort((a, b) => Number(b.early) - Number(a.early));
}

async function runRule(rule: CheckSpec, attempt: Attempt, signal: AbortSignal): Promise<CheckResult> {
  const named = { ...rule, name: ruleName(rule) };
  const run =
    "run" in named
      ? runCommandRule(named, attempt, signal)
      : hasOccasion(rule, attempt) && runCheck(named, attempt, signal);
  const result = await run;
  if (result) return { ...result, rule: result.score === 1 ? "kept" : "broken" };
  return { name: named.name, score: 1, feedback: "The work gave no occasion for it.", rule: "no-occasion" };
}

/** Gives nothing if the work gave no occasion. */
async function runCommandRule(rule: Command["check"], attempt: Attempt, signal: AbortSignal) {
  const folders = (await runsOf(rule, attempt)).map(({ folder }) => folder);
  if (folders.length === 0) return undefined;
  // Hidden files are not there yet, and play no part.
  const bare = { ...attempt, task: { ...attempt.task, hidden: [] } };
  const reset = (await inspectedBy(rule.run, bare))
    ? new Map()
    : await resetForRule(bare, await follow(rule.run, bare, folders), signal);
  const runs = await runsOf(rule, attempt, new Set(reset.keys()));
  if (runs.length === 0) return undefined;
  return attempt.undoing(async () => {
    await apply(reset, attempt);
    return noting([...reset.keys()], await runCheck({ ...rule, run: commandFor(runs) }, attempt, signal));
  });
}

function noting(takenBack: string[], result: CheckResult): CheckResult {
  const note = `Not counted, as the task does not \`trust\` them: changes to ${some(takenBack)}.`;
  return takenBack.length > 0 ? { ...result, feedback: `${result.feedback}\n${note}` } : result;
}
