import { grade } from "../../checks/grade.ts";
import { weightOf } from "../../checks/score.ts";
import { type Finding, finding, visibleHidden } from "../../corpus/inspect.ts";
import { type CheckResult, type CheckSpec, kindOf } from "../../domain/check.ts";
import { UserError } from "../../domain/errors.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import { FaultError } from "../../domain/trial.ts";
import { clip, some } from "../../domain/words.ts";
import { SolutionFailed } from "../../trial/rehearse.ts";
import type { Rehearser } from "./rehearser.ts";

interface TaskTryout {
  rehearser: Rehearser;
  runs: number;
  signal: AbortSignal;
}

/** One check's results on one state, a run each. */
interface Tried {
  check: CheckSpec;
  results: CheckResult[];
}

const MOST_FEEDBACK_CHARACTERS = 800;

/** What shows when a task's start state is built, and its checks run on it untouched and solved. */
export async function tryTask(task: Task, pinned: PinnedTask, tryout: TaskTryout): Promise<Finding[]> {
  const { rehearser, signal } = tryout;
  const findings: Finding[] = [];
  try {
    if (pinned.commit && pinned.hidden.length > 0)
      findings.push(...visibleHidden(pinned, await rehearser.startFiles(pinned, signal)));
    const free = pinned.checks.filter((check) => kindOf(check) !== "rubric" && !("own" in check && check.own));
    const untouched = await tryChecks({ ...pinned, checks: free.filter(({ rule }) => !rule) }, undefined, tryout);
    findings.push(...flaky(task, untouched, "untouched"), ...needsNoWork(task, untouched));
    if (!task.solution) return [...findings, ...missingPrograms(task, untouched)];

    const solvable = free.filter((check) => !needsAgent(check, task.solution?.answer));
    const solved = await tryChecks({ ...pinned, checks: solvable }, task, tryout);
    return [...findings, ...flaky(task, solved, "on the solution"), ...failsOnSolution(task, solved)];
  } catch (error) {
    signal.throwIfAborted();
    if (error instanceof SolutionFailed) return [...findings, finding("fails-on-solution", [task.id], error.message)];
    if (error instanceof FaultError) return [...findings, finding("cannot-start", [task.id], error.message)];
    if (error instanceof UserError)
      return [...findings, finding("cannot-start", [task.id], `${error.message} ${error.hint}`)];
    throw error;
  }
}

async function tryChecks(
  pinned: PinnedTask,
  solved: Task | undefined,
  { rehearser, runs, signal }: TaskTryout,
): Promise<Tried[]> {
  const tried: Tried[] = pinned.checks.map((check) => ({ check, results: [] }));
  // Only a command can give another result on the same files.
  const times = pinned.checks.some((check) => "run" in check) ? runs : 1;
  for (let run = 0; run < times; run++) {
    const { checks } = await rehearser.inspect(pinned, solved, signal, (attempt) => grade(attempt, signal));
    for (const [index, result] of checks.entries()) tried[index]?.results.push(result);
  }
  return tried;
}

function flaky({ id }: Task, tried: Tried[], state: string): Finding[] {
  return tried.flatMap(({ results }) => {
    const scores = results.map(({ score }) => score);
    if (new Set(scores).size <= 1) return [];
    return [
      finding("flaky", [id], `The check "${results[0]?.name}" is flaky: ${state}, it scored ${scores.join(", ")}.`),
    ];
  });
}

function needsNoWork({ id, checks }: Task, untouched: Tried[]): Finding[] {
  const weighted = checks.filter((check) => !check.rule && weightOf(check) > 0);
  const passing = untouched.filter(({ results }) => results.every(({ score }) => score === 1));
  const earning = passing.filter(({ check }) => weighted.length === 0 || weighted.includes(check));
  // That a skill stays unloaded, or a step is not taken, is meant to hold when nothing is done.
  const names = earning.filter(({ check }) => !readsSteps(check)).map(({ results }) => `"${results[0]?.name}"`);
  if (names.length === 0) return [];
  if (passing.length === untouched.length && earning.length >= weighted.length) {
    return [
      finding(
        "passes-untouched",
        [id],
        `Its checks pass on an untouched workspace, so doing nothing solves it: ${some(names)}.`,
      ),
    ];
  }
  if (weighted.length === 0) return [];
  const message = `An untouched workspace earns points from ${some(names)}. Mark a check that only guards as \`disqualifying\`.`;
  return [finding("free-points", [id], message)];
}

function failsOnSolution({ id }: Task, solved: Tried[]): Finding[] {
  return solved.flatMap(({ results }) => {
    const [first] = results;
    if (!first || first.score === 1 || results.some(({ score }) => score !== first.score)) return [];
    const said = clip(first.feedback, MOST_FEEDBACK_CHARACTERS);
    return first.rule
      ? [
          finding(
            "breaks-rule",
            [id],
            `Its own solution breaks the house rule "${first.name}". Limit the rule with \`tags\` or \`when\`.\n${said}`,
          ),
        ]
      : [
          finding(
            "fails-on-solution",
            [id],
            `The check "${first.name}" fails on the solution (score ${first.score}).\n${said}`,
          ),
        ];
  });
}

/** With no solution to tell, a check that can never pass looks like one that waits for the work. */
function missingPrograms({ id }: Task, untouched: Tried[]): Finding[] {
  return untouched.flatMap(({ results: [first] }) => {
    const line = first?.unrunnable;
    const message = `The check "${first?.name}" gave no result (${line}). Unless the agent is to write what is missing, add it to hidden/ or to \`environment\`.`;
    return line ? [finding("missing-program", [id], message)] : [];
  });
}

/** Whether a check can judge only a real trial, and not files with this answer. */
export const needsAgent = (check: CheckSpec, answer: string | undefined): boolean =>
  kindOf(check) === "rubric" || readsSteps(check) || (answer === undefined && readsAnswer(check));

const readsSteps = (check: CheckSpec): boolean =>
  "step" in check || kindOf(check) === "skill" || ("in" in check && check.in === "transcript");

function readsAnswer(check: CheckSpec): boolean {
  if ("findings" in check) return !check.from;
  return (
    "answer" in check || (kindOf(check) === "pattern" && ("in" in check ? check.in === "answer" : !("file" in check)))
  );
}
