import { readTasks } from "../../corpus/load.ts";
import { pinTasks } from "../../corpus/pin.ts";
import { tasksInScope } from "../../corpus/select.ts";
import type { Host, Project } from "../../domain/project.ts";
import { confinedIncumbent, laidTargets } from "../../domain/skill-scope.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import { firstRequestOf } from "../../loop/checkups.ts";
import { readIncumbent } from "../../store/incumbent.ts";
import { openSandboxed } from "../../trial/sandboxed.ts";

export interface DoctorOptions {
  /** Add one small paid trial. */
  live?: boolean;
  /** Dollars, in place of `budget.usd`. */
  budget?: number;
  unsafeNoSandbox?: boolean;
  signal: AbortSignal;
  say(line: string): void;
}

/** A check cannot be made, for a cause that another check reports. */
export class CheckSkipped extends Error {}

const needs = <T>(part: Promise<T>, what: string): Promise<T> =>
  part.catch(() => Promise.reject(new CheckSkipped(`This needs ${what}.`)));

/** What the checks of a project share. Each part is opened once, by the first check that asks for it. */
export class ProjectParts {
  constructor(
    readonly project: Project,
    readonly host: Host,
    readonly options: DoctorOptions,
  ) {}

  readonly sandboxed = once(() => openSandboxed(this.project, this.host, this.options));
  readonly workingSandbox = () => needs(this.sandboxed(), "a sandbox that works");
  readonly tree = once(async () => {
    const { only } = this.project;
    const tree = confinedIncumbent(await readIncumbent(this.project), only);
    return { ...tree, targets: laidTargets(tree.targets, only) };
  });
  readonly targets = async () => (await this.tree().catch(() => undefined))?.targets ?? {};
  readonly tasks = once(() =>
    readTasks(this.project)
      .then((tasks) => tasksInScope(tasks, this.project.only))
      .catch((): Task[] => []),
  );

  /** A task of the corpus or, until there is one, the repository's last commit. */
  readonly sample = once(async (): Promise<PinnedTask> => {
    const { configFile: file, config } = this.project;
    const tasks = (await this.tasks()).filter(({ expensive }) => !expensive);
    const blank: Task = {
      ...{ id: "doctor", file, prompt: "Say hello.", split: "train", caps: {}, environment: config.environment },
      ...{ tags: [], checks: [], outputs: [], workspace: [], hidden: [] },
      ...{ critical: false, expensive: false, feedback: false },
    };
    const real = tasks.find(({ split }) => split === "train") ?? tasks[0];
    for (const task of [...(real ? [real] : []), { ...blank, commit: { repo: config.repo, ref: "HEAD" } }]) {
      const [pinned] = await pinTasks([task], this.host).catch(() => []);
      if (pinned) return pinned;
    }
    return (await pinTasks([blank], this.host))[0] as PinnedTask;
  });

  readonly firstRequest = once(async () =>
    firstRequestOf(await this.workingSandbox(), await this.targets(), await this.sample(), this.options.signal),
  );
  readonly workingAgent = () => needs(this.firstRequest(), "an agent that runs in the sandbox");
  readonly readableTree = () => needs(this.tree(), "targets that can be read");
}

function once<T>(open: () => Promise<T>): () => Promise<T> {
  let opened: Promise<T> | undefined;
  return () => (opened ??= open());
}
