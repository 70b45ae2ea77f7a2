import { availableParallelism } from "node:os";
import { join } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import type { Attempt } from "../checks/attempt.ts";
import { filePinner } from "../corpus/files.ts";
import { gitStderr, isolatedGit } from "../corpus/git.ts";
import { namedPrograms, toolFor } from "../corpus/named-programs.ts";
import { type Digest, digestOf } from "../domain/digest.ts";
import type { Environment } from "../domain/environment.ts";
import type { Host, Project } from "../domain/project.ts";
import { pathMatcher, type Targets } from "../domain/targets.ts";
import type { PinnedTask, Task } from "../domain/task.ts";
import { FaultError } from "../domain/trial.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { readIncumbent } from "../store/incumbent.ts";
import { concealedPaths } from "../store/layout.ts";
import { capture } from "../workspace/capture.ts";
import { takeCheckout, writeCheckout } from "../workspace/checkout.ts";
import { digestOfFile, yieldIfBusy } from "../workspace/files.ts";
import { runScript } from "../workspace/programs.ts";
import { type Builder, type StartPlan, type StartRequest, sourceFiles } from "../workspace/start/start-state.ts";
import type { ArmFiles } from "../workspace/targets.ts";
import { edited, justWritten, type Leaf, leavesOf, type TreeEdit } from "../workspace/tree.ts";
import { type Workspace, Workspaces } from "../workspace/workspaces.ts";
import { openAttempt } from "./attempt.ts";
import { explained } from "./run.ts";
import { openSandboxed, type SandboxedProject } from "./sandboxed.ts";
import { skillFilesOf } from "./skill-files.ts";

export interface RehearserOptions {
  workers?: number;
  unsafeNoSandbox?: boolean;
}

/** What a person has done in a checkout. */
export interface CheckoutWork {
  folder: string;
  answer?: string;
}

export interface StartFile {
  path: string;
  digest: Digest;
  /** It would give a hidden file away, so trials start without it. */
  withheld: boolean;
}

export class SolutionFailed extends Error {}

/** Rehearses with the project's current targets: checks may read or run one, and every trial has them laid in. */
export async function withRehearser<T>(
  project: Project,
  host: Host,
  options: RehearserOptions,
  work: (rehearser: Rehearser) => Promise<T>,
): Promise<T> {
  const sandboxed = await openSandboxed(project, host, options);
  // More tests at once than there are cores only makes them slow, and their time-outs fail.
  const workers = options.workers ?? Math.min(project.config.workers, availableParallelism());
  const { targets } = await readIncumbent(project);
  const rehearser = new Rehearser(
    sandboxed,
    { targets, skillFiles: await skillFilesOf(project, host, targets) },
    workers,
  );
  return work(rehearser).finally(() => rehearser.close());
}

/**
 * Runs a project's tasks with no model: with a solution, a person's work or nothing in place of an agent's. Trials reuse
 * the start states that it builds.
 */
export class Rehearser {
  readonly project: Project;
  readonly host: Host;
  readonly sandbox: Sandbox;
  readonly #workspaces: Workspaces;
  readonly #limit: LimitFunction;
  /** Of the cached files that have been read, since start states share most of them. */
  readonly #digests = new Map<string, Digest>();

  constructor(
    { project, host, sandbox }: Pick<SandboxedProject, "project" | "host" | "sandbox">,
    private readonly arm: ArmFiles = { targets: {} },
    readonly workers = 1,
  ) {
    this.project = project;
    this.host = host;
    this.sandbox = sandbox;
    this.#workspaces = new Workspaces(host, sandbox, workers);
    this.#limit = pLimit(workers);
  }

  get targets(): Targets {
    return this.arm.targets;
  }

  /**
   * Hands `use` a workspace that is untouched, or holds the solution of a task or the work in a checkout.
   * Throws `SolutionFailed`, or `FaultError` when there is no start state.
   */
  inspect<T>(
    task: PinnedTask,
    solved: Task | CheckoutWork | undefined,
    signal: AbortSignal,
    use: (attempt: Attempt) => Promise<T>,
  ): Promise<T> {
    return this.#withWorkspace(task, this.arm, signal, async (workspace) => {
      const work = solved && ("folder" in solved ? solved : solved.solution);
      if (solved && "folder" in solved)
        await takeCheckout(workspace, solved.folder, pathMatcher(this.project.config.targets));
      else if (solved) await this.#solve(workspace, solved, task.environment, signal);
      const askJudge = () => Promise.reject(new Error("A rehearsal has no judge."));
      const facts = { task, answer: work?.answer ?? "", transcript: [], askJudge };
      return use(await openAttempt(workspace, await capture(workspace, task.outputs), facts));
    });
  }

  checkOut(task: PinnedTask, into: { folder: string; targets: boolean }, signal: AbortSignal): Promise<void> {
    const arm = into.targets ? this.arm : { targets: {} };
    return this.#withWorkspace(task, arm, signal, (workspace) => writeCheckout(workspace, task.prompt, into.folder));
  }

  /** The files that the task starts from, before `setup`, and those that are withheld from it. */
  startFiles(task: PinnedTask, signal: AbortSignal): Promise<StartFile[]> {
    const list = async (builder: Builder, plan: StartPlan) => {
      const listed: StartFile[] = [];
      for (const [path, leaf] of await leavesOf(await sourceFiles(builder, { ...plan, withheld: [] }))) {
        await yieldIfBusy();
        const withheld = plan.withheld.includes(path);
        if (leaf.kind === "link") listed.push({ path, digest: digestOf(leaf.target), withheld });
        if (leaf.kind !== "file") continue;
        const digest = this.#digests.get(leaf.source) ?? (await digestOfFile(leaf.source, leaf.size));
        this.#digests.set(leaf.source, digest);
        listed.push({ path, digest, withheld });
      }
      return listed;
    };
    const listing = this.#limit(() => this.#workspaces.withBuilder(this.#request(task), signal, list));
    return listing.catch((error) => Promise.reject(signal.aborted ? error : this.#asFault(error)));
  }

  /** What an agent would find before `setup`, as it lies in the cache. */
  async startLeaves(task: PinnedTask, signal: AbortSignal): Promise<[path: string, leaf: Leaf][]> {
    return leavesOf(await this.#workspaces.withBuilder(this.#request(task), signal, sourceFiles));
  }

  withStart<T>(task: PinnedTask, arm: ArmFiles, signal: AbortSignal, use: (workspace: Workspace) => Promise<T>) {
    return this.#workspaces.withStart(this.#request(task), arm, signal, use);
  }

  close(): Promise<void> {
    return this.#workspaces.close();
  }

  #request(task: PinnedTask): StartRequest {
    return { task, targetGlobs: this.project.config.targets, conceal: concealedPaths(this.project) };
  }

  /** Waits for a free worker. An error from before `use` starts is a fault, as it would be in a trial. */
  #withWorkspace<T>(task: PinnedTask, arm: ArmFiles, signal: AbortSignal, use: (workspace: Workspace) => Promise<T>) {
    let started = false;
    return this.#limit(() => {
      signal.throwIfAborted();
      return this.withStart(task, arm, signal, (workspace) => {
        started = true;
        return use(workspace);
      });
    }).catch((error) => Promise.reject(started || signal.aborted ? error : this.#asFault(error)));
  }

  #asFault(error: unknown): FaultError {
    return new FaultError({ cause: "harness", message: this.host.redact(explained(error)) });
  }

  /** Lays the solution's files, applies its patch, and runs its command. A file with an absolute path is mounted there. */
  async #solve(workspace: Workspace, { solution, file }: Task, environment: Environment, signal: AbortSignal) {
    if (!solution) return;
    const { host, slot, contents, files } = workspace;
    const { patch, run } = solution;
    const edits = await contents.pinned(filePinner()(solution.files, file));
    await slot.become(await edited(files, justWritten(edits.filter(([path]) => !path.startsWith("/")))));
    if (patch) await slot.lend((folder) => applyPatch(host, folder, patch));
    if (!run) return;

    const outside = edits.flatMap(([path, entry]): TreeEdit[] =>
      path.startsWith("/") ? [[path.slice(1), entry]] : [],
    );
    const runWith = (shown: Workspace) => {
      const mounts = [...shown.files.entries.keys()].map((top) => ({
        from: join(shown.slot.path, top),
        to: `/${top}`,
      }));
      return runScript(workspace, run, { environment, mounts }, signal);
    };
    const failure = await this.#workspaces.withFiles(async () => outside, runWith);
    if (failure) throw new SolutionFailed(host.redact(`The solution ${failure}`));
  }
}

/** Without a repository, git reads no config from the workspace. It writes through no link and outside no folder. */
async function applyPatch(host: Host, folder: string, patch: string): Promise<void> {
  const git = isolatedGit(host, folder, "/dev/null");
  await git(["apply", "--whitespace=nowarn"], patch.endsWith("\n") ? patch : `${patch}\n`).catch((error) => {
    throw new SolutionFailed(host.redact(`The solution's patch does not apply:\n${gitStderr(error)}`));
  });
}

/** The entries of `environment.toolchain` that the instructions name, and that this machine can give a sandbox. */
export async function availableTools({ targets, sandbox }: { targets: Targets; sandbox: Sandbox }): Promise<string[]> {
  const named = [...new Set(namedPrograms(targets).flatMap((program) => toolFor(program) ?? []))].sort();
  const available = await Promise.all(
    named.map((tool) => sandbox.describe({ toolchain: [tool] }).then(Boolean, () => false)),
  );
  return named.filter((_, at) => available[at]);
}
