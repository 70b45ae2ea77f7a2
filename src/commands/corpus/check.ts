import pLimit from "p-limit";
import { type Finding, finding, inspectCorpus } from "../../corpus/inspect.ts";
import { duplicateIds, noCorpus, readTasks } from "../../corpus/load.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { selectTasks, splitForLoop, type TaskFilter } from "../../corpus/select.ts";
import { UserError } from "../../domain/errors.ts";
import type { Host, Project } from "../../domain/project.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import { duration, plural } from "../../domain/words.ts";
import { describeNeverPassed, neverPassed } from "../../store/never-passed.ts";
import { type RehearserOptions, withRehearser } from "../../trial/rehearse.ts";
import { findingOf, tryTask } from "./task.ts";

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
