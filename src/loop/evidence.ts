import { shownTask } from "../corpus/twins.ts";
import { type Arm, armDigest } from "../domain/arm.ts";
import type { Digest } from "../domain/digest.ts";
import type { TrainScore } from "../domain/edit.ts";
import { UserError } from "../domain/errors.ts";
import type { NotebookEntry } from "../domain/generation.ts";
import type { Policy } from "../domain/policy.ts";
import { laidTargets } from "../domain/skill-scope.ts";
import { withoutNamesakes } from "../domain/skills.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isScored, type ScoredTrial, type TrialOrigin, type TrialResult } from "../domain/trial.ts";
import { buildBundle } from "../evidence/bundle.ts";
import { onePerTask, type TrainCase } from "../evidence/causes.ts";
import { completeEach } from "../runner/blocks.ts";
import type { TrialServices } from "../runner/services.ts";
import { chooseGoal } from "../screen/choose.ts";
import { type Bundle, readBundle } from "../store/bundles.ts";
import { writeTextFolder } from "../store/documents.ts";
import { readLearnings } from "../store/learnings.ts";
import type { OpenGeneration } from "./begin.ts";
import type { RunContext } from "./context.ts";
import { observationOf } from "./paired-test/observe.ts";
import { shortDigest, type Training } from "./training.ts";

type EvidenceParts = Pick<RunContext, "services" | "train" | "holdout" | "taskUse">;

/** Runs the staged text on as few train tasks as it takes to know what to ask the proposer for, if anything. */
export async function gatherEvidence(
  { services, train }: EvidenceParts,
  open: OpenGeneration,
  training: Training,
): Promise<void> {
  const { runner, project, onEvent } = services;
  const { trainTasks } = project.config.evidence;
  const { knowledge, setup } = training;
  const owner = open.log.facts.uid;
  const arm = armWith(open.arm, setup.edits.length > 0 ? "staged" : "incumbent", training.staged.targets);
  // A proposer needs a transcript of its task, and old ones are pruned.
  const shown = new Set((await casesOf(services, training.arms, train)).map(({ task }) => task.id));
  for (const task of knowledge.tasks.values()) task.current &&= shown.has(task.id);
  // A bench, say, may have run a task that no generation has.
  const stored = (await casesOf(services, [armDigest(arm)], train)).filter(({ trial }) => trial.owner !== owner);
  const unseen = onePerTask(stored.toReversed()).filter(({ task }) => knowledge.tasks.get(task.id)?.last === undefined);
  const scores = unseen.map(({ trial }) => trainScoreOf(trial, project.config.gate));
  for (const score of scores) knowledge.see(score);

  onEvent({ type: "stage", name: "evidence" });
  runner.watchChecks([arm]);
  const run = trainRunner(services, { owner, stage: "train" }, arm, train);
  const goal = await chooseGoal(knowledge, trainTasks, async (ids) => {
    const found = await run(ids);
    scores.push(...found);
    return found;
  });
  if (knowledge.seen.length === 0) {
    const message = "Every trial of the train tasks was unusable.";
    throw new UserError({ code: "unusable-trials", message, hint: "Run `evolve doctor`." });
  }
  if (goal?.aim === "cost") {
    onEvent({ type: "note", text: "The agent passes nearly every train task, so this proposal aims at a lower cost." });
  }
  training.arms.push(armDigest(arm));
  await open.log.note({ train: { setup, arm: armDigest(arm), scores, goal } });
}

/** The generation's bundle, staged now or by an earlier process. */
export async function stageBundle(
  { services, train, holdout, taskUse }: EvidenceParts,
  { log, files }: OpenGeneration,
  { arms }: Training,
  notebook: NotebookEntry[],
): Promise<Bundle> {
  if (log.facts.bundle) return readBundle(files.bundle, log.facts.bundle);
  const { project, blobs, host } = services;
  const [cases, learnings] = [await casesOf(services, arms, train), await readLearnings(project.home)];
  const evidence = { cases, learnings, notebook, focus: log.facts.train?.goal?.source };
  const bundle = await buildBundle(evidence, project.config.evidence, { blobs, redact: host.redact });
  await taskUse.train(
    cases.map(({ task }) => shownTask(task)),
    holdout.map(shownTask),
  );
  await writeTextFolder(files.bundle, bundle.files);
  await log.note({ bundle: bundle.digest });
  return bundle;
}

/** Each train task's trials under the newest of the arms that has run it. */
async function casesOf(
  { runner, blobs, project }: Pick<TrialServices, "runner" | "blobs" | "project">,
  arms: Digest[],
  train: PinnedTask[],
): Promise<TrainCase[]> {
  const newest = new Map<string, ScoredTrial[]>();
  for (const arm of new Set(arms.toReversed())) {
    if (newest.size === train.length) break;
    for (const [id, trials] of await runner.history(arm, train, project.config.evidence.keepDays)) {
      if (!newest.has(id))
        newest.set(
          id,
          trials.filter(({ split }) => split === "train"),
        );
    }
  }
  const cases = train.flatMap((task) => (newest.get(task.id) ?? []).map((trial) => ({ trial, task })));
  // Pruning may have taken a transcript early, under a shorter `keepDays` or a wrong clock.
  const kept = await Promise.all(cases.map(({ trial }) => Promise.all(Object.values(trial.artifacts).map(blobs.has))));
  return cases.filter((_case, at) => kept[at]?.every(Boolean));
}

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

const trainScoreOf = (trial: TrialResult, policy: Policy): TrainScore => ({
  task: trial.task,
  digest: shortDigest(trial.taskDigest),
  ...(isScored(trial) && observationOf(trial, policy)),
});
