import pLimit from "p-limit";
import { grade } from "../../checks/grade.ts";
import { weightOf } from "../../checks/run-check.ts";
import { type Finding, finding, inspectCorpus, visibleHidden } from "../../corpus/inspect.ts";
import { duplicateIds, noCorpus, readTasks } from "../../corpus/load.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { selectTasks, splitForLoop, type TaskFilter } from "../../corpus/select.ts";
import { type CheckResult, type CheckSpec, kindOf, reads } from "../../domain/check.ts";
import { UserError } from "../../domain/errors.ts";
import type { Host, Project } from "../../domain/project.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import { FaultError } from "../../domain/trial.ts";
import { clip, duration, plural, some } from "../../domain/words.ts";
import { describeNeverPassed, neverPassed } from "../../store/never-passed.ts";
import { type Rehearser, type RehearserOptions, SolutionFailed, withRehearser } from "../../trial/rehearse.ts";

interface CheckOptions extends RehearserOptions {
  /** The tasks whose checks are run. What needs no run is looked for in all. */
  filter: TaskFilter;
  /** How many times each check runs on each state. */
  runs: number;
  /** No further task is started after this time. */
  seconds?: number;
  signal: AbortSignal;
  say(line: string): void;
}

/** Finds what would make a verdict on this corpus worthless. It calls no model. */
export async function checkCorpus(project: Project, host: Host, options: CheckOptions) {
  const start = performance.now();
  const tasks = await readTasks(project);
  if (tasks.length === 0) throw noCorpus(project);
  const selected = new Set(selectTasks(tasks, options.filter));
  const findings = duplicateIds(tasks).map(([a, b]) =>
    finding("duplicate-id", [a.id], `Duplicate id: both ${a.file} and ${b.file} have it.`),
  );
  const pinned = new Map<Task, PinnedTask>();
  // One task that cannot be pinned must not hide what is wrong with the others, so a failed batch is halved.
  const pin = async (batch: Task[]): Promise<void> => {
    try {
      for (const [at, task] of (await pinTasks(batch, host)).entries()) pinned.set(batch[at] as Task, task);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      if (batch.length === 1) return void findings.push(findingOf(error, batch[0] as Task));
      await pin(batch.slice(0, batch.length >> 1));
      await pin(batch.slice(batch.length >> 1));
    }
  };
  await pin(tasks);
  findings.push(...inspectCorpus([...pinned.values()]));
  for (const task of await neverPassed(project.home, [...pinned.values()])) {
    const message = `${describeNeverPassed(task)} Check that its prompt asks for all that its checks need.`;
    findings.push(finding("never-passed", [task.id], message));
  }
  findings.push(...tooSmall(tasks));

  const trials = [...pinned].filter(([task]) => selected.has(task));
  const started: Task[] = [];
  let done = 0;
  const tried = await withRehearser(project, host, options, (rehearser) =>
    pLimit(rehearser.workers).map(trials, async ([task, pinnedTask]) => {
      if (performance.now() - start > 1000 * (options.seconds ?? Number.POSITIVE_INFINITY)) return [];
      started.push(task);
      const found = await tryTask(task, pinnedTask, rehearser, options);
      options.say(`${++done}/${trials.length}  ${task.id}  ${found.map(({ kind }) => kind).join(", ") || "ok"}`);
      return found;
    }),
  );
  // A mount that is missing, or a hidden file in workspace/, is found both ways.
  const known = new Set(findings.map(({ kind, tasks }) => `${kind} ${tasks}`));
  findings.push(...tried.flat().filter(({ kind, tasks }) => !known.has(`${kind} ${tasks}`)));
  return {
    tasks: tasks.length,
    /** How many had their checks run, and how many of those on a solution too. */
    tried: started.length,
    solved: started.filter((task) => task.solution).length,
    broken: [...new Set(findings.filter(({ severity }) => severity === "error").flatMap((each) => each.tasks))].sort(),
    findings,
    seconds: (performance.now() - start) / 1000,
  };
}
type CheckReport = Awaited<ReturnType<typeof checkCorpus>>;

export function describeCheck({ tasks, tried, solved, broken, findings, seconds }: CheckReport): string {
  const of = (severity: string): Finding[] => findings.filter((each) => each.severity === severity);
  const line = ({ severity, kind, tasks, message }: Finding): string =>
    `${severity}: ${tasks.join(", ") || "corpus"} (${kind})\n${message.trimEnd().replace(/^/gm, "  ")}\n`;
  return [
    ...[...of("warning"), ...of("error")].map(line),
    `Checked ${plural(tasks, "task")} in ${duration(seconds)}: ${broken.length} broken, ${plural(of("warning").length, "warning")}.`,
    ...(tried < tasks
      ? [`The checks of ${plural(tasks - tried, "task")} were not run (filtered out, expensive or unreadable).`]
      : []),
    ...(solved < tried
      ? [`Without a solution, nothing shows that ${plural(tried - solved, "task")} can be passed.`]
      : []),
  ].join("\n");
}

function tooSmall(tasks: Task[]): Finding[] {
  try {
    splitForLoop(
      tasks.filter(({ expensive }) => !expensive),
      { needsTrain: true },
    );
    return [];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [finding("too-small", [], `${error.message}\n${error.hint}`)];
  }
}

/** One check's results on one state, a run each. */
interface CheckRuns {
  check: CheckSpec;
  first: CheckResult;
  scores: number[];
}

type ReportFinding = (kind: Finding["kind"], message: string) => void;

const MOST_FEEDBACK_CHARACTERS = 800;

/** What shows when a task's start state is built, and its checks run on it untouched and solved. */
export async function tryTask(
  task: Task,
  pinned: PinnedTask,
  rehearser: Rehearser,
  { runs, signal }: { runs: number; signal: AbortSignal },
): Promise<Finding[]> {
  const findings: Finding[] = [];
  const report: ReportFinding = (kind, message) => findings.push(finding(kind, [task.id], message));
  const tryChecks = async (checks: CheckSpec[], solved?: Task): Promise<CheckRuns[]> => {
    const tried: CheckRuns[] = [];
    // Only a command can give another result on the same files.
    for (let left = checks.some((check) => ("run" in check)) ? runs : 1; left > 0; left--) {
      const graded = await rehearser.inspect({ ...pinned, checks }, solved, signal, (work) => grade(work, signal));
      for (const [at, result] of graded.checks.entries()) {
        tried[at] ??= { check: checks[at] as CheckSpec, first: result, scores: [] };
        tried[at].scores.push(result.score);
      }
    }
    const state = solved ? "on the solution" : "untouched";
    for (const { first, scores } of tried.filter(isFlaky))
      report("flaky", `The check "${first.name}" is flaky: ${state}, it scored ${scores.join(", ")}.`);
    return tried;
  };

  try {
    if (pinned.commit && pinned.hidden.length > 0)
      findings.push(...visibleHidden(pinned, await rehearser.startFiles(pinned, signal)));
    const free = pinned.checks.filter((check) => kindOf(check) !== "rubric" && !("own" in check && check.own));
    const untouched = await tryChecks(free.filter(({ rule }) => !rule));
    reportFreePoints(task.checks, untouched, report);
    const solvable = free.filter((check) => !needsAgent(check, task.solution?.answer));
    if (task.solution) reportFailures(await tryChecks(solvable, task), report);
    else reportMissingPrograms(untouched, report);
    return findings;
  } catch (error) {
    signal.throwIfAborted();
    return [...findings, findingOf(error, task)];
  }
}

/** Throws an error that is not the task's. */
function findingOf(error: unknown, { id }: Task): Finding {
  if (error instanceof SolutionFailed) return finding("fails-on-solution", [id], error.message);
  if (error instanceof FaultError) return finding("cannot-start", [id], error.message);
  if (error instanceof UserError) return finding("cannot-start", [id], `${error.message} ${error.hint}`);
  throw error;
}

const isFlaky = ({ scores }: CheckRuns): boolean => new Set(scores).size > 1;

function reportFreePoints(checks: CheckSpec[], untouched: CheckRuns[], report: ReportFinding): void {
  if (untouched.some(({ check, scores }) => check.disqualifying && scores.every((score) => score < 1))) return;
  const weighted = checks.filter((check) => !check.rule && weightOf(check) > 0);
  const passing = untouched.filter(({ scores }) => scores.every((score) => score === 1));
  const earning = passing.filter(({ check }) => weighted.length === 0 || weighted.includes(check));
  // That a skill stays unloaded, or a step is not taken, is meant to hold when nothing is done.
  const names = some(earning.filter(({ check }) => !reads(check, "transcript")).map(({ first }) => `"${first.name}"`));
  if (!names) return;
  if (passing.length === untouched.length && earning.length >= weighted.length) {
    report("passes-untouched", `Its checks pass on an untouched workspace, so doing nothing solves it: ${names}.`);
  } else if (weighted.length > 0) {
    const fix = "Set `disqualifying: true` on a check that only forbids something.";
    report("free-points", `An untouched workspace earns points from ${names}. ${fix}`);
  }
}

function reportFailures(solved: CheckRuns[], report: ReportFinding): void {
  for (const { first } of solved.filter((runs) => runs.first.score !== 1 && !isFlaky(runs))) {
    const { name, rule, score } = first;
    const said = clip(first.feedback, MOST_FEEDBACK_CHARACTERS);
    const fix = "Limit the rule with `tags`, `except` or `when`.";
    if (rule) report("breaks-rule", `Its own solution breaks the house rule "${name}". ${fix}\n${said}`);
    else report("fails-on-solution", `The check "${name}" fails on the solution (score ${score}).\n${said}`);
  }
}

/** With no solution to tell, a check that can never pass looks like one that waits for the work. */
function reportMissingPrograms(untouched: CheckRuns[], report: ReportFinding): void {
  const fix = "Unless the agent is to write what is missing, add it to hidden/ or to `environment`.";
  for (const { name, unrunnable } of untouched.map(({ first }) => first))
    if (unrunnable) report("missing-program", `The check "${name}" gave no result (${unrunnable}). ${fix}`);
}

/** Whether a check can judge only a real trial, and not files with this answer. */
export const needsAgent = (check: CheckSpec, answer: string | undefined): boolean =>
  kindOf(check) === "rubric" || reads(check, "transcript") || (answer === undefined && reads(check, "answer"));
