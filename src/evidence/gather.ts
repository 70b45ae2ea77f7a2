import type { Arm } from "../domain/arm.ts";
import type { EvidenceLimits } from "../domain/config.ts";
import { UserError } from "../domain/errors.ts";
import { seededRandom, seedFrom, shuffled } from "../domain/random.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isScored } from "../domain/trial.ts";
import { completeEach } from "../runner/blocks.ts";
import type { TrialServices } from "../runner/services.ts";
import { onePerTask, passed, type TrainCase } from "./causes.ts";

/**
 * The arm's trials on the train tasks. It first runs those that are missing, up to `evidence.trainTasks`.
 * Once failures alone fill the bundle, the proposer would see no more, so it stops.
 */
export async function gatherCases(
  { runner, blobs, onEvent }: Pick<TrialServices, "runner" | "blobs" | "onEvent">,
  { owner, arm, train }: { owner: string; arm: Arm; train: PinnedTask[] },
  { keepDays, trainTasks, trials: room }: EvidenceLimits,
): Promise<TrainCase[]> {
  const stored = async (): Promise<TrainCase[]> => {
    const trials = await runner.history(arm, train, keepDays);
    const cases = train.flatMap((task) =>
      (trials.get(task.id) ?? []).filter(({ split }) => split === "train").map((trial) => ({ trial, task })),
    );
    // Pruning may have taken a transcript early, under a shorter `keepDays` or a wrong clock.
    const kept = await Promise.all(
      cases.map(({ trial }) => Promise.all(Object.values(trial.artifacts).map(blobs.has))),
    );
    return cases.filter((_case, at) => kept[at]?.every(Boolean));
  };
  const known = await stored();
  const covered = new Set(known.map(({ task }) => task.id));
  const wanted = room - onePerTask(known.filter((one) => !passed(one))).length;
  const missing = shuffled(train, seededRandom(seedFrom(train.map(({ id }) => id).join())))
    .filter(({ id }) => !covered.has(id))
    .slice(0, wanted > 0 ? Math.max(0, trainTasks - covered.size) : 0);
  if (missing.length > 0) onEvent({ type: "stage", name: "evidence", trials: missing.length });
  runner.watchChecks([arm]);
  const results = await completeEach(
    runner,
    missing.map((task) => ({ owner, stage: "train", task, arms: [arm] })),
    (ended) => ended.filter((trial) => isScored(trial) && trial.outcome.score < 1).length >= wanted,
  );
  const cases = await stored();
  for (const { task, outcome } of results) {
    if (outcome.kind !== "fault") continue;
    const message = `Every trial of the train task ${task} was unusable: ${outcome.message}`;
    if (cases.length === 0) throw new UserError({ code: "unusable-trials", message, hint: "Run `evolve doctor`." });
    onEvent({ type: "note", text: `${message}\nThe evidence goes without it.` });
  }
  return cases;
}
