import { availableParallelism } from "node:os";
import type { Attempt } from "../../checks/attempt.ts";
import { filePinner } from "../../corpus/files.ts";
import type { Host, Project } from "../../domain/project.ts";
import type { Targets } from "../../domain/targets.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { readIncumbent } from "../../store/incumbent.ts";
import { concealedPaths } from "../../store/layout.ts";
import { type CheckoutWork, openRehearsal, type RehearsalRequest, type StartFile } from "../../trial/rehearse.ts";
import { openSandboxed } from "../../trial/sandboxed.ts";
import { skillFilesOf } from "../../trial/skill-files.ts";

export interface RehearserOptions {
  workers?: number;
  unsafeNoSandbox?: boolean;
}

/** A project's tasks in its sandbox, with no agent. Trials reuse the start states that it builds. */
export interface Rehearser {
  project: Project;
  host: Host;
  sandbox: Sandbox;
  targets: Targets;
  workers: number;
  /** Hands `use` a workspace that is untouched, or holds the solution of a task or the work in a checkout. */
  inspect<T>(
    task: PinnedTask,
    solved: Task | CheckoutWork | undefined,
    signal: AbortSignal,
    use: (attempt: Attempt) => Promise<T>,
  ): Promise<T>;
  checkOut(task: PinnedTask, into: { folder: string; targets: boolean }, signal: AbortSignal): Promise<void>;
  startFiles(task: PinnedTask, signal: AbortSignal): Promise<StartFile[]>;
}

export async function withRehearser<T>(
  project: Project,
  host: Host,
  options: RehearserOptions,
  work: (rehearser: Rehearser) => Promise<T>,
): Promise<T> {
  const { sandbox } = await openSandboxed(project, host, options);
  // More tests at once than there are cores only makes them slow, and their time-outs fail.
  const workers = options.workers ?? Math.min(project.config.workers, availableParallelism());
  // Checks may read or run a target, and every trial has the targets laid in.
  const { targets } = await readIncumbent(project);
  const skillFiles = await skillFilesOf(project, host, targets);
  const rehearsal = openRehearsal({ host, sandbox, slots: workers });
  const place = { conceal: concealedPaths(project), targetGlobs: project.config.targets, targets, skillFiles };
  return work({
    project,
    host,
    sandbox,
    targets,
    workers,
    inspect: async (task, solved, signal, use) =>
      rehearsal.inspect({ ...place, task, solution: workOf(solved) }, signal, use),
    checkOut: (task, into, signal) =>
      rehearsal.checkOut(
        { ...place, task, ...(!into.targets && { targets: {}, skillFiles: [] }) },
        into.folder,
        signal,
      ),
    startFiles: (task, signal) => rehearsal.startFiles({ ...place, task }, signal),
  }).finally(() => rehearsal.close());
}

function workOf(solved: Task | CheckoutWork | undefined): RehearsalRequest["solution"] {
  if (!solved || "folder" in solved) return solved;
  return solved.solution && { ...solved.solution, files: filePinner()(solved.solution.files, solved.file) };
}
