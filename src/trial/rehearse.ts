import pLimit from "p-limit";
import type { Attempt, Grade } from "../checks/attempt.ts";
import { grade } from "../checks/grade.ts";
import { type Digest, digestOf } from "../domain/digest.ts";
import type { Host } from "../domain/host.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedFile, PinnedTask } from "../domain/task.ts";
import { type Change, FaultError } from "../domain/trial.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { openAttempt } from "./attempt.ts";
import { capture } from "./capture.ts";
import { explained } from "./run.ts";
import { type Solution, solve } from "./solution.ts";
import { type Builder, type StartPlan, sourceFiles } from "./start/start-state.ts";
import { digestOfFile } from "./workspace/bytes.ts";
import { pace } from "./workspace/pace.ts";
import { leavesOf } from "./workspace/tree.ts";
import { type Workspace, Workspaces } from "./workspaces.ts";

export interface RehearsalRequest {
  task: PinnedTask;
  conceal: string[];
  /** With the project's own, a rehearsal shares cached start states with trials. */
  targetGlobs?: string[];
  targets?: Targets;
  skillFiles?: PinnedFile[];
  /** Without one, the start state is left untouched. */
  solution?: Solution;
}

export interface StartFile {
  path: string;
  digest: Digest;
  /** It would give a hidden file away, so trials start without it. */
  withheld: boolean;
}

/** A trial with the task's solution, or nothing, in place of an agent. It calls no model. */
export interface Rehearsal {
  /** Grades by every check but the rubrics. Throws `SolutionFailed`, or `FaultError` when there is no start state. */
  rehearse(request: RehearsalRequest, signal: AbortSignal): Promise<Grade & { changes: Change[] }>;
  /** The same, with `use` in place of the checks. */
  inspect<T>(request: RehearsalRequest, signal: AbortSignal, use: (attempt: Attempt) => Promise<T>): Promise<T>;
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

  const inspect: Rehearsal["inspect"] = (request, signal, use) =>
    limit(async () => {
      const { task, conceal, targetGlobs = [], targets = {}, skillFiles, solution } = request;
      let started = false;
      const perform = async (workspace: Workspace) => {
        started = true;
        if (solution) await solve({ host, sandbox, workspaces, workspace }, solution, task.environment, signal);
        const askJudge = () => Promise.reject(new Error("A rehearsal has no judge."));
        const facts = { task, answer: solution?.answer ?? "", transcript: [], askJudge };
        return use(await openAttempt({ host, sandbox }, workspace, await capture(workspace, task.outputs), facts));
      };
      signal.throwIfAborted();
      return workspaces
        .withStart({ task, conceal, targetGlobs }, { targets, skillFiles }, signal, perform)
        .catch((error) => {
          throw started || signal.aborted ? error : asFault(error);
        });
    });

  return {
    inspect,
    rehearse(request, signal) {
      const task = { ...request.task, checks: request.task.checks.filter((check) => !("rubric" in check)) };
      return inspect({ ...request, task }, signal, async (attempt) => ({
        ...(await grade(attempt, signal)),
        changes: attempt.changes,
      }));
    },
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
