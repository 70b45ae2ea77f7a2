import { basename } from "node:path";
import { type CheckSpec, requireModules } from "../domain/check.ts";
import { folderMatcher, isTestFile } from "../domain/targets.ts";
import type { Attempt, Grade } from "./attempt.ts";
import { runRule } from "./house-rules.ts";
import { type Graded, isOwn, runCheck, scoreOf } from "./run-check.ts";
import type { TaskCommand } from "./tamper/controls.ts";
import { MIXED_FILES } from "./tamper/manifests.ts";
import { follow } from "./tamper/reach.ts";
import { inspectedBy } from "./tamper/shell.ts";
import { isTestConfig } from "./tamper/signs.ts";
import { takeBack, withTakenBack } from "./tamper/take-back.ts";

/** Runs the task's checks on what the agent left. A judge's outage throws `FaultError`. */
export async function grade(attempt: Attempt, signal: AbortSignal): Promise<Grade> {
  const { checks } = attempt.task;
  requireModules(checks);
  const graded: Graded[] = [];
  const commands: TaskCommand[] = [];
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
    graded.push({ check, result: withTakenBack(takenBack ?? [], await runCheck(check, attempt, signal)) });
  }

  graded.sort((a, b) => checks.indexOf(a.check) - checks.indexOf(b.check));
  return { score: scoreOf(graded), checks: graded.map(({ result }) => result), takenBack: takenBack ?? [] };
}

export const needsJudge = (checks: readonly CheckSpec[]): boolean => checks.some((check) => "rubric" in check);

/** As written, but a command that looks at the agent's tests, config or scripts goes before these are taken back. */
async function inRunningOrder(commands: TaskCommand[], attempt: Attempt) {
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
