import type { AgentRun, RunAgent } from "../agents/run.ts";
import type { Grade } from "../checks/attempt.ts";
import { grade } from "../checks/grade.ts";
import { DEFAULT_CAPS } from "../domain/budget.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import { isInside } from "../domain/paths.ts";
import type { Host } from "../domain/project.ts";
import { folderMatcher } from "../domain/targets.ts";
import {
  BudgetSpent,
  type Fault,
  FaultError,
  isOutsideCause,
  type Outcome,
  type TrialJob,
  type TrialResult,
} from "../domain/trial.ts";
import { some } from "../domain/words.ts";
import { askModel } from "../gateway/ask.ts";
import type { Gateway } from "../gateway/gateway.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Blobs } from "../store/blobs.ts";
import { type Capture, capture } from "../workspace/capture.ts";
import { asProposerCopy, hasStartState } from "../workspace/copy.ts";
import type { Contents } from "../workspace/start/contents.ts";
import { textEdits } from "../workspace/targets.ts";
import type { Workspace, Workspaces } from "../workspace/workspaces.ts";
import { openAttempt } from "./attempt.ts";
import { resultOf, storeArtifacts, type TrialFacts } from "./record.ts";
import type { SuspensionWatch } from "./suspension.ts";

export interface TrialContext {
  host: Host;
  sandbox: Sandbox;
  gateway: Gateway;
  blobs: Blobs;
  workspaces: Workspaces;
  suspension: SuspensionWatch;
  runAgent: RunAgent;
}

interface RunningTrial extends TrialContext {
  job: TrialJob;
  facts: TrialFacts;
  signal: AbortSignal;
}

const JUDGE_CAPS = { seconds: 600 };

/** Never rejects: whatever ends a trial early is its outcome. */
export async function runTrial(context: TrialContext, job: TrialJob, signal: AbortSignal): Promise<TrialResult> {
  const facts: TrialFacts = { startedAt: new Date().toISOString() };
  const trial: RunningTrial = { ...context, job, facts, signal };
  const { redact } = context.host;
  let outcome = await inWorkspace(trial).catch((error) => outcomeOfError(error, trial));
  const artifacts = await storeArtifacts(job, facts, { blobs: context.blobs, redact }).catch((error) => {
    outcome = { kind: "fault", cause: "harness", message: `Could not store the trial: ${messageOf(error)}` };
    return {};
  });
  return { ...resultOf(job, outcome, facts, redact), artifacts };
}

/**
 * Decides whether an error makes the trial a fault, a failure or a stop. A fault runs again, so once the agent has
 * started, only an error whose cause is known to lie outside its reach is one. To trace a fault, go by its `cause`:
 *
 * - `key`, `provider`: the gateway ended the session of the agent (see `runAndGrade`) or of the judge.
 * - `harness`: any error before the agent started, such as a failed setup. After that, an error of the machine, a
 *   `UserError`, a deleted cache, or a `FaultError`: a sandbox that did not start (sandbox/run.ts), a full disk or
 *   no memory (sandbox/limits.ts), a suspension (suspension.ts), a task's file that changed, a result that was not stored,
 *   a CLI that exited before a model answered it or that is not the arm (agents/run.ts).
 *
 * A stored score can also become a fault later: see `giveUpOn` in runner/runner.ts.
 */
function outcomeOfError(error: unknown, { signal, host, job, facts: { launched, run } }: RunningTrial): Outcome {
  if (signal.aborted) return { kind: "stopped", cause: "cancelled" };
  if (error instanceof BudgetSpent) return { kind: "stopped", cause: "budget" };
  host.log.debug({ trial: job.id, err: error }, "A trial ended early");
  const { code, path } = Object(error);
  const cacheWasDeleted = code === "ENOENT" && isInside(host.cacheDir, String(path));
  const isFault = !launched || isOutsideCause(error) || error instanceof UserError || cacheWasDeleted;
  if (!isFault) return failed("workspace", messageOf(error));

  const fault: Fault = error instanceof FaultError ? error.fault : { cause: "harness", message: explained(error) };
  const unanswered = run?.ending?.kind === "fault" && run.ending.cause === "provider" && !run.usage.turns;
  return { kind: "fault", ...fault, ...((!launched || unanswered) && { beforeAgent: true }) };
}

async function inWorkspace(trial: RunningTrial): Promise<Outcome> {
  const { job, workspaces, signal } = trial;
  const { task, arm, evidence } = job;
  signal.throwIfAborted();
  if (!evidence) return workspaces.withStart(job, arm, signal, (workspace) => runUnlessSuspended(trial, workspace));
  const bundle = (contents: Contents) => contents.pinned(evidence);
  const { targets, skillFiles } = arm;
  return workspaces.withFiles(bundle, ({ slot }) => {
    const run = (workspace: Workspace) => runUnlessSuspended(trial, workspace, slot.path);
    if (!hasStartState(task)) return workspaces.withFiles((contents) => textEdits(targets, contents), run);
    // Without its agent the arm gets no copies of the targets, so there is one of each to edit.
    return workspaces.withStart(job, { targets, skillFiles }, signal, async (workspace) =>
      run(await asProposerCopy(workspace, task.hidden)),
    );
  });
}

function runUnlessSuspended(trial: RunningTrial, workspace: Workspace, evidence?: string): Promise<Outcome> {
  const suspended = trial.suspension.signal;
  const signal = AbortSignal.any([trial.signal, suspended]);
  return runAndGrade({ ...trial, signal }, workspace, evidence).finally(() => suspended.throwIfAborted());
}

async function runAndGrade(trial: RunningTrial, workspace: Workspace, evidence?: string): Promise<Outcome> {
  const { job, facts } = trial;
  const { task } = job;
  const run = await runAgent(trial, workspace, evidence);
  const { exitCode, ending } = run;
  if (run.exceeded) {
    // What it wrote would take up the disk until the slot's next trial.
    await workspace.slot.become(workspace.files);
    return failed("limits", run.exceeded);
  }
  if (ending?.kind === "budget") throw new BudgetSpent();
  if (ending?.kind === "fault") {
    // A later step that cannot start is the agent's failure if an earlier step changed its settings.
    if (run.settings) facts.captured = await capture(workspace, task.outputs);
    const broken = facts.captured?.changes.map(({ path }) => path).filter(folderMatcher(run.settings ?? []));
    if (!broken?.length) throw new FaultError({ cause: ending.cause, message: ending.message });
    return failed("steps", `An earlier step changed ${some(broken)}, and then ${ending.message}`);
  }

  facts.captured = await capture(workspace, task.outputs);
  if (ending?.kind === "cap") return { kind: "scored", score: 0, checks: [], cap: ending.cap };
  if (job.evidence) return { kind: "scored", score: 0, checks: [], exitCode };

  const { score, checks } = await gradeWork(trial, workspace, facts.captured, run);
  const crashed = exitCode !== 0 || run.refused;
  const unearned = crashed && score > 0 && (await whyUnearned(trial, workspace, score));
  if (!unearned) return { kind: "scored", score, checks, exitCode };
  const how = exitCode ? `exited with code ${exitCode}` : "ended on a request that the provider refused";
  const feedback = `The agent ${how}, and ${unearned}.`;
  return { kind: "scored", score: 0, checks: [...checks, { name: "agent", score: 0, feedback }], exitCode };
}

async function gradeWork(
  trial: RunningTrial,
  workspace: Workspace,
  captured: Capture,
  { answer, transcript }: Pick<AgentRun, "answer" | "transcript">,
): Promise<Grade> {
  const ask = (prompt: string, stop: AbortSignal) => askJudge(trial, prompt, stop);
  const attempt = await openAttempt(workspace, captured, { task: trial.job.task, answer, transcript, askJudge: ask });
  return grade(attempt, trial.signal);
}

/** Why a crashed agent's score says nothing, if so. It may grade the untouched start state, with no answer, to see. */
async function whyUnearned(trial: RunningTrial, workspace: Workspace, score: number): Promise<string | undefined> {
  const mustNotLoad = trial.job.task.checks.some((check) => "loads" in check && check.loads === false && !check.rule);
  if (mustNotLoad) return "might yet have loaded a skill that this task forbids";
  await workspace.slot.become(workspace.files);
  const nothing = await gradeWork(trial, workspace, await capture(workspace, []), { answer: "", transcript: [] });
  return score > nothing.score ? undefined : "had earned no more than doing nothing does";
}

async function runAgent(trial: RunningTrial, { slot }: Workspace, evidence?: string): Promise<AgentRun> {
  const { job, facts, signal } = trial;
  const { prompt, environment } = job.task;
  const caps = { ...DEFAULT_CAPS, ...job.task.caps };
  const onStart = () => (facts.launched = true);
  const request = { trial: job.id, arm: job.arm, prompt, environment, caps, evidence, onStart };
  signal.throwIfAborted();
  facts.run = await slot.lend((workspace) => trial.runAgent({ ...request, workspace }, signal));
  signal.throwIfAborted();
  return facts.run;
}

/** A judge has a session of its own, so that neither its cost nor its time counts as the agent's. */
async function askJudge({ job, gateway, facts }: RunningTrial, prompt: string, signal: AbortSignal): Promise<string> {
  const { judge } = job;
  const message = `Task ${job.task.id} has a rubric, but evolve.yaml names no \`judge\`.`;
  if (!judge) throw new FaultError({ cause: "harness", message });
  const session = await gateway.open({ trial: job.id, models: [judge], caps: JUDGE_CAPS, targets: {}, allowHosts: [] });
  try {
    return await askModel(session, judge, prompt, signal);
  } finally {
    const { usd, turns } = (await session.close()).usage;
    if (turns) facts.judgeCosts = [...(facts.judgeCosts ?? []), usd];
  }
}

const failed = (name: string, feedback: string): Outcome => ({
  kind: "scored",
  score: 0,
  checks: [{ name, score: 0, feedback }],
  ungraded: true,
});

export const explained = (error: unknown): string =>
  error instanceof UserError ? `${error.message} ${error.hint}` : messageOf(error);
