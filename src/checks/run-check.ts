import { product, sum } from "simple-statistics";
import {
  type CheckFailure,
  type CheckKind,
  type CheckOf,
  type CheckResult,
  type CheckSpec,
  kindOf,
} from "../domain/check.ts";
import { messageOf } from "../domain/errors.ts";
import { isOutsideCause } from "../domain/trial.ts";
import { clip, some } from "../domain/words.ts";
import { type Attempt, type CheckGrader, crashed } from "./attempt.ts";
import { checkFiles, checkKeptTests } from "./kinds/changes.ts";
import { checkCommand } from "./kinds/command.ts";
import { checkDependencies } from "./kinds/dependencies.ts";
import { checkFindings } from "./kinds/findings.ts";
import { checkByModule } from "./kinds/module.ts";
import { checkNewCode } from "./kinds/new-code.ts";
import { checkRubric } from "./kinds/rubric.ts";
import { checkOrder, checkSkill } from "./kinds/steps.ts";
import { checkTests } from "./kinds/tests.ts";
import { checkAnswer, checkPattern } from "./kinds/text.ts";
import { withoutColour } from "./output.ts";

const GRADERS: { [Kind in CheckKind]: CheckGrader<Kind> } = {
  command: checkCommand,
  tests: checkTests,
  answer: checkAnswer,
  pattern: checkPattern,
  newCode: checkNewCode,
  files: checkFiles,
  keepTests: checkKeptTests,
  dependencies: checkDependencies,
  order: checkOrder,
  skill: checkSkill,
  findings: checkFindings,
  rubric: checkRubric,
  module: checkByModule,
};

const MOST_NAME_CHARACTERS = 100;
const MOST_FEEDBACK_CHARACTERS = 6000;
const MOST_FAILURES = 100;
const MOST_FACT_CHARACTERS = 400;

/** Runs one check on the workspace as it is. Whatever the work breaks inside it fails the check. */
export async function runCheck<Kind extends CheckKind>(
  check: CheckOf<Kind>,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<CheckResult> {
  signal.throwIfAborted();
  const kind = kindOf(check) as Kind;
  const result = await GRADERS[kind](check, attempt, signal).catch((error: unknown): CheckResult => {
    if (signal.aborted || isOutsideCause(error)) throw error;
    return crashed(kind, messageOf(error));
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

const RULE_WEIGHT = 0.5;

export interface Graded {
  check: CheckSpec;
  result: CheckResult;
}

/** The task's own checks earn the score. A house rule can only take from it, so one that is kept dilutes no gain. */
export function scoreOf(graded: Graded[]): number {
  if (graded.some(({ result }) => result.crashed && !result.advisory)) return 0;
  if (graded.some(({ check, result }) => check.disqualifying && result.score < 1)) return 0;
  const rules = graded.filter(({ check }) => check.rule);
  const left = product(rules.map(({ check, result }) => 1 - weightOf(check) * (1 - result.score)));
  return left * earnedBy(graded.filter(({ check }) => !check.rule));
}

function earnedBy(graded: Graded[]): number {
  const total = sum(graded.map(({ check }) => weightOf(check)));
  if (total === 0) return graded.some(({ check }) => check.disqualifying && !isOwn(check)) ? 1 : 0;
  return sum(graded.map(({ check, result }) => weightOf(check) * result.score)) / total;
}

export function weightOf(check: CheckSpec): number {
  if (check.rule) return check.weight ?? RULE_WEIGHT;
  // Doing no harm is not progress, so a disqualifying check earns nothing unless it is given a weight.
  return check.weight ?? (check.disqualifying || isOwn(check) ? 0 : 1);
}

/** Whether it runs the tests that the agent wrote. */
export const isOwn = (check: CheckSpec): boolean => "own" in check && check.own === true;
