import type { Arm } from "../domain/arm.ts";
import type { TrainScore } from "../domain/edit.ts";
import type { Policy } from "../domain/policy.ts";
import { laidTargets } from "../domain/skill-scope.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isScored, type TrialOrigin, type TrialResult } from "../domain/trial.ts";
import { completeEach } from "../runner/blocks.ts";
import type { TrialServices } from "../runner/services.ts";
import { observationOf } from "./paired-test/observe.ts";
import { shortDigest } from "./training.ts";

/** The incumbent's agent on other targets. */
export const armWith = (incumbent: Arm, name: string, targets: Targets): Arm =>
  withoutNamesakes([incumbent, { ...incumbent, name, targets: laidTargets(targets, incumbent.only) }])[1];

/** Runs an arm on train tasks. A task's nth run has the same id in every process, so resuming pays for none twice. */
export function trainRunner(
  { runner, project, onEvent }: Pick<TrialServices, "runner" | "project" | "onEvent">,
  origin: TrialOrigin,
  arm: Arm,
  train: PinnedTask[],
): (ids: string[]) => Promise<TrainScore[]> {
  const tasks = new Map(train.map((task) => [task.id, task]));
  const runs = new Map<string, number>();
  return async (ids) => {
    const blocks = ids.map((id) => {
      runs.set(id, (runs.get(id) ?? 0) + 1);
      return { ...origin, name: `${origin.stage}-${runs.get(id)}`, task: tasks.get(id) as PinnedTask, arms: [arm] };
    });
    const trials = await completeEach(runner, blocks);
    for (const { task, outcome } of trials) {
      if (outcome.kind !== "fault") continue;
      onEvent({
        type: "note",
        text: `Every trial of the train task ${task} was unusable: ${outcome.message}\nIt is left out.`,
      });
    }
    return trials.map((trial) => trainScoreOf(trial, project.config.gate));
  };
}

export const trainScoreOf = (trial: TrialResult, policy: Policy): TrainScore => ({
  task: trial.task,
  digest: shortDigest(trial.taskDigest),
  ...(isScored(trial) && observationOf(trial, policy)),
});
