import { notesFor } from "../corpus/lessons.ts";
import { shownTask } from "../corpus/twins.ts";
import { armDigest } from "../domain/arm.ts";
import type { Digest } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Generation, NotebookEntry } from "../domain/generation.ts";
import { isSameScope } from "../domain/skill-scope.ts";
import { pathMatcher } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isScored, type ScoredTrial } from "../domain/trial.ts";
import { buildBundle, type EditCase } from "../evidence/bundle.ts";
import { onePerTask, type TrainCase } from "../evidence/causes.ts";
import { readHeldOut } from "../evidence/held-out.ts";
import { type Reference, referenceOf } from "../evidence/reference.ts";
import type { TrialServices } from "../runner/services.ts";
import { chooseGoal } from "../screen/choose.ts";
import type { Blobs } from "../store/blobs.ts";
import { type Bundle, readBundle } from "../store/bundles.ts";
import { writeTextFolder } from "../store/documents.ts";
import type { OpenGeneration } from "./begin.ts";
import type { RunContext } from "./context.ts";
import { armWith, trainRunner, trainScoreOf } from "./train-trials.ts";
import type { Training } from "./training.ts";

type EvidenceParts = Pick<RunContext, "services" | "corpus" | "train" | "holdout" | "taskUse" | "history">;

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

  const trials = Math.max(0, Math.min(trainTasks, train.length) - knowledge.seen.length) || undefined;
  onEvent({ type: "stage", name: "evidence", trials });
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
  // A rule is found by comparing tasks, so those whose transcripts were pruned run again, the failing ones first.
  for (const { task } of scores) shown.add(task);
  const pruned = knowledge.seen.filter(({ id, setAside }) => goal && !setAside && !shown.has(id));
  pruned.sort((a, b) => Number(a.last) - Number(b.last));
  const room = Math.max(0, project.config.evidence.trials - shown.size);
  for (const score of await run(pruned.slice(0, room).map(({ id }) => id))) {
    knowledge.see(score);
    scores.push(score);
  }
  if (goal?.aim === "cost") {
    onEvent({ type: "note", text: "The agent passes nearly every train task, so this proposal aims at a lower cost." });
  }
  training.arms.push(armDigest(arm));
  await open.log.note({ train: { setup, arm: armDigest(arm), scores, goal } });
}

/** The generation's bundle, staged now or by an earlier process. */
export async function stageBundle(
  { services, corpus, train, holdout, taskUse, history }: EvidenceParts,
  { log, files }: OpenGeneration,
  { arms, knowledge }: Training,
  notebook: NotebookEntry[],
): Promise<Bundle> {
  if (log.facts.bundle) return readBundle(files.bundle, log.facts.bundle);
  const { project, blobs, host, onEvent } = services;
  const open = train.filter(({ id }) => !knowledge.tasks.get(id)?.setAside);
  const [cases, learnings] = [await casesOf(services, arms, open), await notesFor(project, host)];
  const focus = log.facts.train?.goal?.source;
  const earlier = [...history.values()].filter((one) => isSameScope(one, log.facts));
  const dropped = await droppedEditCases(services, earlier, open, focus);
  const heldOut = await readHeldOut(host, corpus);
  async function reference(task: PinnedTask): Promise<Reference> {
    const disclosure = await heldOut.judge(task);
    const { whyNoStart, whyNoReference } = disclosure;
    if (task.id === focus && whyNoReference) {
      const parts = whyNoStart ? "start state, solution or tests" : "solution or tests";
      onEvent({ type: "note", text: `The proposer does not get the ${parts} of ${task.id}: ${whyNoReference}.` });
    }
    return referenceOf(host, task, disclosure, pathMatcher(project.config.targets));
  }
  const evidence = { cases, learnings, notebook, focus, dropped, referenceOf: reference };
  const bundle = await buildBundle(evidence, project.config.evidence, { blobs, redact: host.redact });
  await taskUse.train(
    [...cases, ...dropped].map(({ task }) => shownTask(task)),
    holdout.map(shownTask),
  );
  await writeTextFolder(files.bundle, bundle.files);
  await log.note({ bundle: bundle.digest });
  return bundle;
}

/** Each train task's trials under the newest of the arms that has run it. Of a text that has since changed, its last alone. */
async function casesOf(
  { runner, blobs, project }: Pick<TrialServices, "runner" | "blobs" | "project">,
  arms: Digest[],
  train: PinnedTask[],
): Promise<TrainCase[]> {
  const newest = new Map<string, ScoredTrial[]>();
  for (const arm of new Set(arms.toReversed())) {
    if (newest.size === train.length) break;
    for (const [id, trials] of await runner.history(arm, train, project.config.evidence.keepDays)) {
      const own = trials.filter(({ split }) => split === "train");
      if (!newest.has(id)) newest.set(id, arm === arms.at(-1) ? own : own.slice(-1));
    }
  }
  return unpruned(
    blobs,
    train.flatMap((task) => (newest.get(task.id) ?? []).map((trial) => ({ trial, task }))),
  );
}

const MOST_DROPPED = { edits: 3, trialsEach: 2 };

/** The worst screen trials of the last edits that were dropped, those for the same task first. Kept ones are among the cases. */
async function droppedEditCases(
  { runner, blobs }: Pick<TrialServices, "runner" | "blobs">,
  history: Generation[],
  train: PinnedTask[],
  focus?: string,
): Promise<EditCase[]> {
  const dropped = history.filter(({ edit }) => edit?.screening && edit.screening.fate !== "kept").reverse();
  const forFocus = dropped.filter(({ edit }) => edit?.screening?.source === focus);
  const cases: EditCase[] = [];
  for (const { id, uid } of [...new Set([...forFocus, ...dropped])].slice(0, MOST_DROPPED.edits)) {
    const trials = (await runner.ownedBy(uid)).filter(isScored).filter(({ stage }) => stage === "screen");
    const own = trials
      .sort((a, b) => a.outcome.score - b.outcome.score)
      .flatMap((trial) => {
        const task = train.find((one) => one.id === trial.task && one.digest === trial.taskDigest);
        return task ? [{ trial, task }] : [];
      });
    const shown = onePerTask(await unpruned(blobs, own)).slice(0, MOST_DROPPED.trialsEach);
    cases.push(...shown.map((one) => ({ ...one, generation: id })));
  }
  return cases;
}

/** Pruning may have taken a transcript early, under a shorter `keepDays` or a wrong clock. */
async function unpruned(blobs: Blobs, cases: TrainCase[]): Promise<TrainCase[]> {
  const kept = await Promise.all(cases.map(({ trial }) => Promise.all(Object.values(trial.artifacts).map(blobs.has))));
  return cases.filter((_case, at) => kept[at]?.every(Boolean));
}
