import { readTasks } from "../../corpus/load.ts";
import { pinTasks } from "../../corpus/pin.ts";
import type { Host, Project } from "../../domain/project.ts";
import type { PinnedTask, Task } from "../../domain/task.ts";
import { watchedFor } from "../../loop/checkups/reach.ts";
import { readIncumbent } from "../../store/incumbent.ts";
import { dryRun } from "../../trial/dry-run.ts";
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
export class Unmet extends Error {}

export const needs = <T>(part: Promise<T>, what: string): Promise<T> =>
  part.catch(() => Promise.reject(new Unmet(`This needs ${what}.`)));

/** A project under examination. Each part is opened once, by the first check that asks for it. */
export class Patient {
  constructor(
    readonly project: Project,
    readonly host: Host,
    readonly options: DoctorOptions,
  ) {}

  readonly sandboxed = once(() => openSandboxed(this.project, this.host, this.options));
  readonly workingSite = () => needs(this.sandboxed(), "a sandbox that works");
  readonly tree = once(() => readIncumbent(this.project));
  readonly targets = async () => (await this.tree().catch(() => undefined))?.targets ?? {};
  readonly tasks = once(() => readTasks(this.project).catch((): Task[] => []));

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

  /** The incumbent, up to its first request. */
  readonly firstRequest = once(async () => {
    const [sandboxed, targets] = [await this.workingSite(), await this.targets()];
    const arm = await sandboxed.armOf("incumbent", targets);
    const request = { task: await this.sample(), arm, watched: watchedFor(targets) };
    return { arm, run: await dryRun(sandboxed, request, this.options.signal) };
  });
}

function once<T>(open: () => Promise<T>): () => Promise<T> {
  let opened: Promise<T> | undefined;
  return () => (opened ??= open());
}
