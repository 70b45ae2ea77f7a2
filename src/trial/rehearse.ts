import { join } from "node:path";
import { execa } from "execa";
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
import { digestOfFile } from "./start/contents.ts";
import { runScript } from "./start/script.ts";
import { sourceFiles } from "./start/start-state.ts";
import { withTargets } from "./targets.ts";
import { EMPTY, edited, justWritten, leavesOf } from "./workspace/tree.ts";
import { type Workspace, Workspaces } from "./workspaces.ts";

export interface RehearsalRequest {
  task: PinnedTask;
  conceal: string[];
  /** With the project's own, a rehearsal shares cached start states with trials. */
  targetGlobs?: string[];
  targets?: Targets;
  /** Without one, the start state is left untouched. */
  solution?: Solution;
}

/** Applied in this order. A file with an absolute path is not laid, but mounted there for `run`. */
export interface Solution {
  files: PinnedFile[];
  patch?: string;
  run?: string;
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
  /** Grades by every check but the rubrics. Throws `SolutionFailed`, or `FaultError` when there is no start state. */
  rehearse(request: RehearsalRequest, signal: AbortSignal): Promise<Grade & { changes: Change[] }>;
  /** The same, with `use` in place of the checks. */
  inspect<T>(request: RehearsalRequest, signal: AbortSignal, use: (attempt: Attempt) => Promise<T>): Promise<T>;
  /** The files that the task starts from, before `setup`. */
  startFiles(request: RehearsalRequest, signal: AbortSignal): Promise<StartFile[]>;
  close(): Promise<void>;
}

export class SolutionFailed extends Error {}

export function openRehearsal({ host, sandbox, slots }: { host: Host; sandbox: Sandbox; slots: number }): Rehearsal {
  const workspaces = new Workspaces(host, sandbox, slots);
  const limit = pLimit(slots);
  const digests = new Map<string, Digest>();
  const asFault = (error: unknown) => new FaultError({ cause: "harness", message: host.redact(explained(error)) });

  async function solve(workspace: Workspace, { task, solution }: RehearsalRequest, signal: AbortSignal) {
    if (!solution) return;
    const { slot, contents, files } = workspace;
    const outside = solution.files.filter(({ path }) => path.startsWith("/"));
    const inside = solution.files.filter((file) => !outside.includes(file));
    await slot.become(await edited(files, justWritten(await contents.pinned(inside))));
    const { patch, run } = solution;
    if (patch) await slot.lend((folder) => applyPatch(host, folder, patch));
    if (!run) return;
    const relative = outside.map((file) => ({ ...file, path: file.path.slice(1) }));
    const failure = await workspaces.withFiles(
      async () => edited(EMPTY, await contents.pinned(relative)),
      (shown) => {
        const mounts = [...shown.files.entries.keys()].map((name) => ({
          from: join(shown.slot.path, name),
          to: `/${name}`,
        }));
        return runScript({ sandbox, slot }, run, { environment: task.environment, mounts }, signal);
      },
    );
    if (failure) throw new SolutionFailed(host.redact(`The solution ${failure}`));
  }

  const inspect: Rehearsal["inspect"] = (request, signal, use) =>
    limit(async () => {
      const { task, conceal, targetGlobs = [], targets = {}, solution } = request;
      let started = false;
      const perform = async (workspace: Workspace) => {
        started = true;
        await solve(workspace, request, signal);
        const askJudge = () => Promise.reject(new Error("A rehearsal has no judge."));
        const facts = { task, answer: solution?.answer ?? "", transcript: [], askJudge };
        return use(await openAttempt(sandbox, workspace, await capture(workspace, task.outputs), facts));
      };
      signal.throwIfAborted();
      return workspaces
        .withStart({ task, conceal, targetGlobs }, withTargets(targets), signal, perform)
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
        workspaces.withBuilder({ task, conceal, targetGlobs }, signal, async (builder, plan) => {
          const listed: StartFile[] = [];
          for (const [path, leaf] of await leavesOf(await sourceFiles(builder, { ...plan, withheld: [] }))) {
            const source = leaf.kind === "file" ? leaf.source : undefined;
            const digest = source
              ? (digests.get(source) ?? (await digestOfFile(source)))
              : digestOf(leaf.kind === "link" ? leaf.target : "");
            if (source) digests.set(source, digest);
            listed.push({ path, digest, withheld: plan.withheld.includes(path) });
          }
          return listed;
        }),
      ).catch((error) => {
        throw signal.aborted ? error : asFault(error);
      }),
    close: () => workspaces.close(),
  };
}

/** Without a repository, git reads no config from the workspace. It writes through no link and outside no folder. */
async function applyPatch(host: Host, cwd: string, patch: string): Promise<void> {
  const env = { PATH: host.env.PATH, GIT_DIR: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const input = patch.endsWith("\n") ? patch : `${patch}\n`;
  const { failed, stderr } = await execa("git", ["apply", "--whitespace=nowarn"], {
    cwd,
    env,
    extendEnv: false,
    input,
    reject: false,
  });
  if (failed) throw new SolutionFailed(host.redact(`The solution's patch does not apply:\n${stderr}`));
}
