import stringify from "safe-stable-stringify";
import { loadCorpus } from "../corpus/load.ts";
import { pinTasks } from "../corpus/pin.ts";
import { type FrozenTask, redacted } from "../domain/generation.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Task } from "../domain/task.ts";
import type { CurrentSetup } from "../promotion/bindings.ts";
import type { SandboxedProject } from "../trial/sandboxed.ts";

/** The project as it stands, for comparing with what a test measured. A run gives the `corpus` that it has read. */
export function currentSetupOf({ project, host, sandbox, armOf }: SandboxedProject, corpus?: Task[]): CurrentSetup {
  return {
    ...currentFilesOf(project, host, corpus),
    agentVersion: async () => (await armOf("", {})).agentVersion,
    sandbox: (environment) => sandbox.describe(environment),
  };
}

/** The part of it that needs no sandbox. */
export function currentFilesOf(project: Project, host: Host, corpus?: Task[]): CurrentSetup {
  return {
    config: project.config,
    redact: host.redact,
    async tasks(frozen) {
      const stated = new Map((corpus ?? (await loadCorpus(project))).map((task) => [task.id, task]));
      const tasks = frozen.flatMap((then) => {
        const task = stated.get(then.id);
        return task ? asFrozen(task, then, host) : [];
      });
      return pinTasks(tasks, host);
    },
  };
}

/** A branch moves and house rules come and go, while the task stays the same. A test keeps both as they were. */
function asFrozen(task: Task, { commit, ref, rules = [] }: FrozenTask, { redact }: Host): Task {
  const checks = task.checks.filter(({ rule }) => !rule);
  const byStored = new Map(task.checks.map((own) => [stringify(redacted(own, redact)), own]));
  for (const { at, check } of rules) checks.splice(at, 0, byStored.get(stringify(check)) ?? check);
  const now = task.commit;
  const isSameRef = now && (ref ? ref === now.ref : !/^[0-9a-f]{7,64}$/.test(now.ref));
  return { ...task, checks, ...(isSameRef && commit && { commit: { ...now, ref: commit } }) };
}
