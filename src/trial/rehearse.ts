import pLimit from "p-limit";
import type { Attempt } from "../checks/attempt.ts";
import { type Digest, digestOf } from "../domain/digest.ts";
import type { Host } from "../domain/project.ts";
import { pathMatcher, type Targets } from "../domain/targets.ts";
import type { PinnedFile, PinnedTask } from "../domain/task.ts";
import { FaultError } from "../domain/trial.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { digestOfFile } from "../workspace/bytes.ts";
import { capture } from "../workspace/capture.ts";
import { takeCheckout, writeCheckout } from "../workspace/checkout.ts";
import { pace } from "../workspace/pace.ts";
import { type Builder, type StartPlan, sourceFiles } from "../workspace/start/start-state.ts";
import { leavesOf } from "../workspace/tree.ts";
import { type Workspace, Workspaces } from "../workspace/workspaces.ts";
import { openAttempt } from "./attempt.ts";
import { explained } from "./run.ts";
import { type Solution, solve } from "./solution.ts";

export interface RehearsalRequest {
  task: PinnedTask;
  conceal: string[];
  /** With the project's own, a rehearsal shares cached start states with trials. */
  targetGlobs?: string[];
  targets?: Targets;
  skillFiles?: PinnedFile[];
  /** Without one, the start state is left untouched. */
  solution?: Solution | CheckoutWork;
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

/** A trial with the task's solution, or nothing, in place of an agent. It calls no model. */
export interface Rehearsal {
  /** Hands `use` the work. Throws `SolutionFailed`, or `FaultError` when there is no start state. */
  inspect<T>(request: RehearsalRequest, signal: AbortSignal, use: (attempt: Attempt) => Promise<T>): Promise<T>;
  checkOut(request: RehearsalRequest, folder: string, signal: AbortSignal): Promise<void>;
  /** The files that the task starts from, before `setup`. */
  startFiles(request: RehearsalRequest, signal: AbortSignal): Promise<StartFile[]>;
  close(): Promise<void>;
}

export { SolutionFailed } from "./solution.ts";

export function openRehearsal({ host, sandbox, slots }: { host: Host; sandbox: Sandbox; slots: number }): Rehearsal {
  const workspaces = new Workspaces(host, sandbox, slots);
  const limit = pLimit(slots);
  const digests = new Map<string, Digest>();
  const asFault = (error: unknown) => new FaultError({ cause: "harness", message: host.redact(explained(error)) });

  const withWorkspace = <T>(
    request: RehearsalRequest,
    signal: AbortSignal,
    use: (workspace: Workspace) => Promise<T>,
  ) =>
    limit(async () => {
      const { task, conceal, targetGlobs = [], targets = {}, skillFiles } = request;
      let started = false;
      const perform = (workspace: Workspace) => {
        started = true;
        return use(workspace);
      };
      signal.throwIfAborted();
      return workspaces
        .withStart({ task, conceal, targetGlobs }, { targets, skillFiles }, signal, perform)
        .catch((error) => {
          throw started || signal.aborted ? error : asFault(error);
        });
    });

  return {
    inspect: (request, signal, use) =>
      withWorkspace(request, signal, async (workspace) => {
        const { task, solution, targetGlobs = [] } = request;
        if (solution && "folder" in solution) await takeCheckout(workspace, solution.folder, pathMatcher(targetGlobs));
        else if (solution) await solve({ host, sandbox, workspaces, workspace }, solution, task.environment, signal);
        const askJudge = () => Promise.reject(new Error("A rehearsal has no judge."));
        const facts = { task, answer: solution?.answer ?? "", transcript: [], askJudge };
        return use(await openAttempt({ host, sandbox }, workspace, await capture(workspace, task.outputs), facts));
      }),
    checkOut: (request, folder, signal) =>
      withWorkspace(request, signal, (workspace) => writeCheckout(workspace, request.task.prompt, folder)),
    startFiles: ({ task, conceal, targetGlobs = [] }, signal) =>
      limit(() =>
        workspaces.withBuilder({ task, conceal, targetGlobs }, signal, (builder, plan) =>
          listFiles(builder, plan, digests),
        ),
      ).catch((error) => {
        throw signal.aborted ? error : asFault(error);
      }),
    close: () => workspaces.close(),
  };
}

/** `digests` remembers the cached files that have been read, since start states share most of them. */
async function listFiles(builder: Builder, plan: StartPlan, digests: Map<string, Digest>): Promise<StartFile[]> {
  const listed: StartFile[] = [];
  for (const [path, leaf] of await leavesOf(await sourceFiles(builder, { ...plan, withheld: [] }))) {
    await pace();
    const withheld = plan.withheld.includes(path);
    if (leaf.kind === "link") listed.push({ path, digest: digestOf(leaf.target), withheld });
    if (leaf.kind !== "file") continue;
    const digest = digests.get(leaf.source) ?? (await digestOfFile(leaf.source, leaf.size));
    digests.set(leaf.source, digest);
    listed.push({ path, digest, withheld });
  }
  return listed;
}
