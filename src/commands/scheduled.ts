import { UserError } from "../domain/errors.ts";
import type { Generation } from "../domain/generation.ts";
import type { Host, Project } from "../domain/project.ts";
import { currentSetupOf } from "../loop/current-setup.ts";
import { isRecheckDue, recheck } from "../loop/recheck.ts";
import { resultOf } from "../loop/run.ts";
import type { CurrentSetup } from "../promotion/bindings.ts";
import { type Lineage, pendingIn, readLineage } from "../promotion/lineage.ts";
import { refusalOf } from "../promotion/plan.ts";
import { readRun } from "../store/run.ts";
import { openSandboxed } from "../trial/sandboxed.ts";
import { type RunOptions, type RunResult, run } from "./run.ts";

/** A night's work: nothing while a promotion awaits review, a recheck if the agent has changed, or else the loop. */
export async function scheduledRun(project: Project, host: Host, options: RunOptions): Promise<RunResult> {
  const sandboxed = await openSandboxed(project, host, options);
  // What an interrupted run promoted awaits no review if that run is to apply it.
  const last = options.apply ? await readRun(project.home) : undefined;
  const toApply = last && !last.finishedAt ? last.generations : [];
  const lineage = await readLineage(project, host);
  const pending = (await applicable(lineage, currentSetupOf(sandboxed))).filter(({ id }) => !toApply.includes(id));
  const idle = {
    generations: [],
    promotions: pending.map((generation) => resultOf(lineage, generation)),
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
  const result = await run(project, host, options);
  // Nobody reads the verdicts of a night, so a proposer that never works would pass for one that finds no gain.
  const [first] = result.generations;
  if (first && result.generations.every(({ proposerFailed }) => proposerFailed)) {
    const message = `No proposal of this run was finished. ${first.reasons[0]}`;
    throw new UserError({ code: "proposer-failed", message, hint: "Run `evolve doctor --live`." });
  }
  return result;
}

/** A promotion that apply would refuse is not worth waiting for. */
async function applicable(lineage: Lineage, current: CurrentSetup): Promise<Generation[]> {
  const pending: Generation[] = [];
  for (const generation of pendingIn(lineage)) {
    if (!(await refusalOf(generation.id, lineage, current))) pending.push(generation);
  }
  return pending;
}
