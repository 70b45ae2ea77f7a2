import { type RunOptions, type RunResult, run } from "../commands/run.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { plural } from "../domain/words.ts";
import { currentSetupOf } from "../loop/current-setup.ts";
import { applicableIn } from "../loop/precedent.ts";
import { isRecheckDue, recheck } from "../loop/recheck.ts";
import { resultOf } from "../loop/run.ts";
import { stagedAfter } from "../loop/staged.ts";
import { mineNewCommits, restoreMined } from "../mine/scheduled.ts";
import { describeMining } from "../mine/summary.ts";
import type { Lineage } from "../promotion/lineage.ts";
import { readLineage } from "../promotion/lineage.ts";
import { readRun } from "../store/run.ts";
import { openSandboxed } from "../trial/sandboxed.ts";

/** A night's work: nothing while a promotion awaits review, a recheck if the agent has changed, or else mining and the loop. */
export async function scheduledRun(project: Project, host: Host, options: RunOptions = {}): Promise<RunResult> {
  // A pending promotion may rest on tasks that an earlier night mined.
  const isRestored = await restoreMined(project).then(() => true, noteFailure(options));
  const sandboxed = await openSandboxed(project, host, options);
  // What an interrupted run promoted awaits no review if that run is to apply it.
  const last = options.apply ? await readRun(project.home) : undefined;
  const toApply = last && !last.finishedAt ? last.generations : [];
  const lineage = await readLineage(project, host);
  const pending = (await applicableIn(lineage, currentSetupOf(sandboxed))).filter(({ id }) => !toApply.includes(id));
  const idle = {
    generations: [],
    promotions: pending.map((generation) => resultOf(lineage, generation)),
    staged: (await stagedAfter(lineage, pending)).edits,
    applied: [],
    simulated: pending.some(({ simulated }) => simulated),
    spent: { trials: 0, usd: 0, interruptedUsd: 0 },
  };
  if (pending.length > 0) {
    const ids = pending.map(({ id }) => id).join(" and ");
    return {
      ...idle,
      waiting: `Nothing was spent: the promotion of generation ${ids} awaits review. Apply it, or decline it with \`evolve dismiss\`.`,
    };
  }
  // A recheck takes the night's place, so that one night never spends two budgets.
  if (await isRecheckDue(sandboxed)) {
    const found = await recheck(project, host, options);
    return { ...idle, simulated: found.simulated, spent: found.spent, recheck: found };
  }
  const mined = isRestored ? await mineFirst(lineage, host, options) : MINING_FAILED;
  const result = await run(project, host, { ...options, scheduled: true });
  // Nobody reads the verdicts of a night, so a proposer that never works would pass for one that finds no gain.
  const [first] = result.generations;
  if (first && result.generations.every(({ edit }) => edit?.unfinished)) {
    const message = `No proposal of this run was finished. ${first.edit?.setback}`;
    throw new UserError({ code: "proposer-failed", message, hint: "Run `evolve doctor --live`." });
  }
  return { ...result, mined };
}

// These sentences go into a workflow's public log, so they name no task. The notes have the details.
const MINING_FAILED = "Mining new commits failed, and the run went on without them. Its progress log says why.";

/** Says what it changed, if anything. */
async function mineFirst({ project, history }: Lineage, host: Host, options: RunOptions): Promise<string | undefined> {
  const { workers, unsafeNoSandbox, signal, onEvent } = options;
  const say = (text: string): void => onEvent?.({ type: "note", text });
  const last = [...history.values()].findLast(({ bundle }) => bundle);
  const proposedAt = last?.outcome?.createdAt ?? last?.startedAt;
  const terms = { workers, unsafeNoSandbox, signal, say, proposedAt };
  const result = await mineNewCommits(project, host, terms).catch(noteFailure(options));
  signal?.throwIfAborted();
  if (result === false) return MINING_FAILED;
  if (!result || result.examined === 0) return undefined;
  say(describeMining(result));
  if (result.stopped === "environment" && result.added.length === 0) return MINING_FAILED;
  return `Mined ${plural(result.added.length, "new task")} from ${plural(result.examined, "new commit")}.`;
}

const noteFailure =
  ({ onEvent }: RunOptions) =>
  (error: unknown): false => {
    const hint = error instanceof UserError ? ` ${error.hint}` : "";
    onEvent?.({ type: "note", text: `New commits were not mined: ${messageOf(error)}${hint}` });
    return false;
  };
