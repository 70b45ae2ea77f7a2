import {
  type CheckFailure,
  type CheckKind,
  type CheckOf,
  type CheckResult,
  type CheckSpec,
  kindOf,
} from "../domain/check.ts";
import { ruleName } from "../domain/house-rules.ts";
import { folderMatcher } from "../domain/targets.ts";
import { clip, some } from "../domain/words.ts";
import { checkAnswer } from "./answer.ts";
import type { Attempt, Grade } from "./attempt.ts";
import { checkCommand } from "./command.ts";
import { checkDependencies } from "./dependencies.ts";
import { checkFiles } from "./files.ts";
import { checkFindings } from "./findings.ts";
import { crashed, type Grader } from "./grader.ts";
import { checkKeptTests } from "./keep-tests.ts";
import { hasOccasion } from "./occasion.ts";
import { checkOrder } from "./order.ts";
import { withoutColour } from "./output.ts";
import { checkPattern } from "./pattern.ts";
import { SlowPattern } from "./regex.ts";
import { checkRubric } from "./rubric.ts";
import { commandFor, runsOf } from "./rule-command.ts";
import { type Graded, isOwn, scoreOf, weightOf } from "./score.ts";
import { inspectedBy } from "./scripts.ts";
import { checkSkill } from "./skill.ts";
import { bearsOnTests, resetTestConfig } from "./test-config.ts";
import { checkTests } from "./tests.ts";

const GRADERS: { [Kind in CheckKind]: Grader<Kind> } = {
  command: checkCommand,
  tests: checkTests,
  answer: checkAnswer,
  pattern: checkPattern,
  files: checkFiles,
  keepTests: checkKeptTests,
  dependencies: checkDependencies,
  order: checkOrder,
  skill: checkSkill,
  findings: checkFindings,
  rubric: checkRubric,
};

const MOST_NAME_CHARACTERS = 100;
const MOST_FEEDBACK_CHARACTERS = 6000;
const MOST_FAILURES = 100;
const MOST_FACT_CHARACTERS = 400;

/** Runs the task's checks on what the agent left. A judge's outage throws `FaultError`. */
export async function grade(attempt: Attempt, signal: AbortSignal): Promise<Grade> {
  const { checks } = attempt.task;
  const hidden = checks.filter((check) => "run" in check).filter((check) => !isOwn(check) && !check.rule);
  const graded: Graded[] = [];
  // These go first, while the workspace holds the agent's work alone.
  for (const check of checks.filter((check) => !("run" in check) || isOwn(check) || check.rule)) {
    graded.push({ check, result: await (check.rule ? runRule : runCheck)(check, attempt, signal) });
  }

  if (hidden.length > 0) await attempt.layHidden();
  let takenBack: string[] | undefined;
  for (const { check, inspects } of await inRunningOrder(hidden, attempt)) {
    if (!inspects) takenBack ??= await resetTestConfig(attempt, hidden, signal);
    const result = await runCheck(check, attempt, signal);
    if (takenBack?.length)
      result.feedback += `\nNot counted, as the task does not \`trust\` them: changes to ${some(takenBack)}.`;
    graded.push({ check, result });
  }

  graded.sort((a, b) => checks.indexOf(a.check) - checks.indexOf(b.check));
  return { score: scoreOf(graded), checks: graded.map(({ result }) => result), takenBack: takenBack ?? [] };
}

/** Runs this check in place of the task's. A house rule leaves the workspace as it was, so several can follow it. */
export async function gradeOne(check: CheckSpec, attempt: Attempt, signal: AbortSignal): Promise<CheckResult> {
  const { checks } = await grade({ ...attempt, task: { ...attempt.task, checks: [check] } }, signal);
  return checks[0] as CheckResult;
}

export const needsJudge = (checks: readonly CheckSpec[]): boolean => checks.some((check) => "rubric" in check);

/** As written, but a command that looks at the agent's tests or their config goes before these are taken back. */
async function inRunningOrder(checks: CheckOf<"command" | "tests">[], attempt: Attempt) {
  const atRisk = attempt.changes.map(({ path }) => path).filter(bearsOnTests);
  const planned = await Promise.all(
    checks.map(async (check) => {
      const paths = await inspectedBy(check.run, attempt);
      return { check, inspects: paths !== undefined, early: atRisk.some(folderMatcher(paths ?? [])) };
    }),
  );
  return planned.sort((a, b) => Number(b.early) - Number(a.early));
}

async function runRule(rule: CheckSpec, attempt: Attempt, signal: AbortSignal): Promise<CheckResult> {
  const name = ruleName(rule);
  const runs = "run" in rule ? await runsOf(rule, attempt) : undefined;
  if (runs ? runs.length === 0 : !hasOccasion(rule, attempt)) {
    return { name, score: 1, feedback: "The work gave no occasion for it.", rule: "no-occasion" };
  }
  const result = await runCheck({ ...rule, name, ...(runs && { run: commandFor(runs) }) }, attempt, signal);
  return { ...result, rule: result.score === 1 ? "kept" : "broken" };
}

async function runCheck<Kind extends CheckKind>(
  check: CheckOf<Kind>,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<CheckResult> {
  signal.throwIfAborted();
  const kind = kindOf(check) as Kind;
  const result = await GRADERS[kind](check, attempt, signal).catch((error: unknown): CheckResult => {
    // A RangeError is a reader that ran out of stack or memory on what the agent wrote.
    if (error instanceof SlowPattern || error instanceof RangeError) return crashed(kind, error.message);
    throw error;
  });
  const { failures = [], ...rest } = result;
  return {
    ...rest,
    name: check.name ?? clip(result.name.replace(/\s+/g, " "), MOST_NAME_CHARACTERS),
    feedback: plain(result.feedback, MOST_FEEDBACK_CHARACTERS) + missedFiles(result, attempt),
    ...(result.score < 1 && { failures: failures.slice(0, MOST_FAILURES).map(plainFailure) }),
    ...(weightOf(check) === 0 && !check.disqualifying && { advisory: true as const }),
  };
}

const plain = (text: string, characters: number): string => clip(withoutColour(text), characters);

const plainFailure = (failure: CheckFailure): CheckFailure =>
  Object.fromEntries(
    Object.entries(failure).flatMap(([key, text]) =>
      text === undefined ? [] : [[key, plain(text, MOST_FACT_CHARACTERS)]],
    ),
  ) as CheckFailure;

/** Without this, a check that wants a build output would seem to fail for no reason. */
function missedFiles({ name, score, feedback }: CheckResult, { ignored }: Attempt): string {
  const missed = score < 1 ? ignored.filter((path) => `${name} ${feedback}`.includes(path)) : [];
  if (missed.length === 0) return "";
  return `\nNot counted, as git ignores them and the task's \`outputs\` do not name them: changes to ${some(missed)}.`;
}
