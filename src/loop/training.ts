import { agentIdentity } from "../domain/arm.ts";
import { type Digest, digestOfJson } from "../domain/digest.ts";
import type { EditGoal, ProposedEditFacts, StagedEdit, TrainScore, TrainSetup } from "../domain/edit.ts";
import type { Generation } from "../domain/generation.ts";
import { seedFrom } from "../domain/random.ts";
import { laidTargets } from "../domain/skill-scope.ts";
import type { PinnedTask } from "../domain/task.ts";
import { plural, some } from "../domain/words.ts";
import type { Lineage, Path } from "../promotion/lineage.ts";
import { generationsInScope } from "../promotion/lineage.ts";
import { MAKE_ROOM } from "../report/ending.ts";
import { chooseTest, hasWork, passesNearlyAll, type TestChoice } from "../screen/choose.ts";
import { Knowledge } from "../screen/knowledge.ts";
import { learnFrom } from "../screen/screen.ts";
import { readLearnings } from "../store/learnings.ts";
import { readLessons } from "../store/lessons.ts";
import { retryFaultedTasks } from "./faulted-tasks.ts";
import { type Staged, stagedOn } from "./staged.ts";

/** The staged text, and all that the generations so far have learnt of the train tasks. */
export interface Training {
  staged: Staged;
  setup: TrainSetup;
  knowledge: Knowledge;
  /** The arms that ran the staged text as it grew, oldest first. */
  arms: Digest[];
}

/** After a hand edit, the chance that what was known of a task no longer holds. It is high enough to run each again. */
const HAND_EDIT_DOUBT = 0.4;

/**
 * Replays the generations' train trials and screens, so that what is known carries over from night to night.
 * A generation that is resumed comes last, with the edits that were staged when it began.
 */
export async function trainingOn(
  lineage: Lineage & { train: PinnedTask[] },
  path: Path,
  resumed?: Generation,
): Promise<Training> {
  const { project, history, train } = lineage;
  const { agent, proposer = agent, gate } = project.config;
  const staged = await stagedOn(lineage, path, resumed?.train?.setup.edits);
  const lessons = (await readLessons(project.home)).map(({ text }) => text).sort();
  const notes = [...(await readLearnings(project.home)), ...lessons];
  const setup = resumed?.train?.setup ?? {
    agent: digestOfJson([agentIdentity(agent), gate.costMetric]),
    text: digestOfJson(laidTargets(staged.targets, project.only)),
    proposer: digestOfJson([agentIdentity(proposer), notes]),
    edits: staged.edits.map(({ id }) => id),
  };
  // The order is that of the first sample, and adding a task does not change it for the others.
  const ids = train.map(({ id }) => id).sort((a, b) => seedFrom(a) - seedFrom(b));
  const training: Training = { staged, setup, knowledge: new Knowledge(ids), arms: [] };
  const { knowledge } = training;
  const { gone, edits } = resumed?.train ? await stagedOn(lineage, path) : staged;
  const digests = new Map(train.map(({ id, digest }) => [id, shortDigest(digest)]));
  const stillValid = (scores: TrainScore[]) => scores.filter(({ task, digest }) => digests.get(task) === digest);

  let last: TrainSetup | undefined;
  const moveTo = (next: TrainSetup): void => {
    const left = next.edits.flatMap((id) => history.get(id)?.edit?.screening ?? []);
    for (const { id, screening } of gone) {
      if (last?.edits.includes(id) && !next.edits.includes(id)) knowledge.unstage(screening, left);
    }
    if (last && next.agent !== last.agent) {
      knowledge.forget(1);
      knowledge.costRatio = 1;
      training.arms = [];
    } else if (last && next.text !== last.text) knowledge.forget(HAND_EDIT_DOUBT);
    else if (last && next.proposer !== last.proposer) knowledge.retry();
    last = next;
  };
  const replay = (generation: Generation): void => {
    const { id, train, edit } = generation;
    if (!train) return;
    moveTo(train.setup);
    for (const score of stillValid(train.scores)) knowledge.see(score);
    training.arms.push(train.arm);
    const screening = edit?.screening && { ...edit.screening, scores: stillValid(edit.screening.scores) };
    // Once most of its tasks have changed, a screen says nothing of them. What it found of the edit still counts.
    const isOutdated = screening && 2 * screening.scores.length < (edit?.screening?.scores.length ?? 0);
    if (isOutdated && screening.fate === "kept") knowledge.credit(screening);
    if (edit && train.goal && !isOutdated) learnFromEdit(knowledge, train.goal, { ...edit, screening });
    if (screening?.fate === "kept") {
      last = { ...train.setup, text: screening.text, edits: [...train.setup.edits, id] };
      training.arms.push(screening.arm);
    }
    if (wasJudged(generation, edits, history)) knowledge.tested();
  };

  const earlier = generationsInScope(lineage).filter(({ id }) => id !== resumed?.id);
  for (const generation of earlier) replay(generation);
  if (resumed?.train) replay(resumed);
  else moveTo(setup);
  retryFaultedTasks(knowledge, [...earlier, ...(resumed ? [resumed] : [])]);
  return training;
}

export const shortDigest = (digest: Digest): string => digest.slice(0, 12);

/** A proposer that gave no usable edit has had a try too, or a task that always takes it to its cap would be picked for ever. */
function learnFromEdit(knowledge: Knowledge, goal: EditGoal, { screening, unfair = [] }: ProposedEditFacts): void {
  learnFrom(knowledge, screening ?? { ...goal, fate: "useless", scores: [] });
  const assigned = knowledge.tasks.get(goal.source ?? "");
  if (assigned && screening && screening.source !== goal.source) assigned.tries++;
  for (const { task } of unfair) knowledge.see({ task });
}

/** A promotion that expired unapplied has left its edits staged. A test that faults ended is tried once more. */
function wasJudged(generation: Generation, staged: StagedEdit[], history: Lineage["history"]): boolean {
  const { id, candidate, outcome } = generation;
  if (!candidate?.edits || !outcome?.closed) return false;
  if (outcome.decision === "promote") return !candidate.edits.some(({ id }) => staged.some((edit) => edit.id === id));
  const faulted = ({ outcome }: Generation): boolean =>
    outcome?.verdict?.decision === "keep_incumbent" && outcome.verdict.stoppedBy === "faults";
  const isEarlierTry = (other: Generation): boolean =>
    Number(other.id) < Number(id) && other.candidate?.overlay === candidate.overlay && faulted(other);
  return !faulted(generation) || [...history.values()].some(isEarlierTry);
}

/** Why a new generation would have nothing to do, if it would not. */
export function whyIdle({ knowledge, staged }: Training, byHand: boolean): string | undefined {
  const test = chooseTest(knowledge, byHand);
  if (hasWork(knowledge) || (test.worthTesting && staged.edits.length > 0)) return undefined;
  const state = passesNearlyAll(knowledge)
    ? `With the latest text, the agent passes nearly every train task, and evolve has found no way to make it cheaper. ${MAKE_ROOM}`
    : "Proposals have stopped helping the train tasks that still fail. To give evolve more to work on, add tasks or notes (`evolve learn`), or change the instructions or the models.";
  const aside = [...knowledge.tasks.values()].filter(({ setAside }) => setAside).map(({ id }) => id);
  const left = aside.length > 0 && `These train tasks are left out, as faulting or unfair: ${some(aside)}.`;
  return [`There is nothing new to learn from. ${state}`, left, whyUntested(staged, knowledge, test)]
    .filter(Boolean)
    .join(" ");
}

/** Why the staged edits are not tested now, if there are any. */
export function whyUntested({ edits }: Staged, { untested }: Knowledge, { estimate, needed }: TestChoice) {
  if (edits.length === 0) return undefined;
  const staged = `${plural(edits.length, "edit")} ${edits.length === 1 ? "is" : "are"} staged`;
  if (untested === 0)
    return `${staged}. The last test did not prove a gain, so evolve tests again only with a further edit.`;
  // The estimate overstates small edits several times over, so it is told only as progress towards a test.
  const share = Math.max(0, Math.floor((100 * estimate) / needed));
  return `${staged}. Going by train trials, that is ${share}% of what makes a test worth its cost.`;
}
