import { availableParallelism } from "node:os";
import type { Attempt } from "../../checks/attempt.ts";
import { filePinner } from "../../corpus/files.ts";
import type { Host } from "../../domain/host.ts";
import type { Project } from "../../domain/project.ts";
import type { Targets } from "../../domain/targets.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { readIncumbent } from "../../store/incumbent.ts";
import { concealedPaths } from "../../store/layout.ts";
import { openRehearsal, type StartFile } from "../../trial/rehearse.ts";
import { openSite } from "../../trial/site.ts";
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
  /** Hands `use` a workspace that is untouched, or holds the solution of `solved`. */
  inspect<T>(
    task: PinnedTask,
    solved: Task | undefined,
    signal: AbortSignal,
    use: (attempt: Attempt) => Promise<T>,
  ): Promise<T>;
  startFiles(task: PinnedTask, signal: AbortSignal): Promise<StartFile[]>;
}

export async function withRehearser<T>(
  project: Project,
  host: Host,
  options: RehearserOptions,
  work: (rehearser: Rehearser) => Promise<T>,
): Promise<T> {
  const { sandbox } = await openSite(project, host, options);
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
    async inspect(task, solved, signal, use) {
      const solution = solved?.solution && {
        ...solved.solution,
        files: filePinner()(solved.solution.files, solved.file),
      };
      return rehearsal.inspect({ ...place, task, solution }, signal, use);
    },
    startFiles: (task, signal) => rehearsal.startFiles({ ...place, task }, signal),
  }).finally(() => rehearsal.close());
}
