import { mean, sum } from "simple-statistics";
import type { EditGoal, Screening, TrainScore } from "../domain/edit.ts";
import { gainOf, meanOf } from "./belief.ts";
import { likeliestFailures } from "./choose.ts";
import { Effect } from "./effect.ts";
import { gapOf, type Knowledge, type TaskKnowledge } from "./knowledge.ts";
import { screenSaving } from "./saving.ts";

/** Runs one trial of the staged text with the edit on it. */
export type RunEdit = (task: string) => Promise<TrainScore>;

/** The chance that an edit carries over at which its screen stops, and above which it is kept. */
const CHANCE = { stopBelow: 0.09, stopAbove: 0.85, keepAbove: 0.5, keepUnclaimedAbove: 0.4 };
const MOST_TRIALS = 14;
/** A trial that would tell less than this is not worth its price. */
const LEAST_INFORMATION = 0.009;

/** Those two limits are for an edit that could gain this much if it fixed all that it claims. */
const USUAL_GAIN = 0.15;

/** The odds that a helpful edit halves the scores of tasks that passed: at first, to accept the edit, and to refuse it. */
const HARM_ODDS = { prior: 0.1, acceptBelow: 0.06, refuseAbove: 2 };
const MOST_HARM_TRIALS = 6;
/** Failing tasks that an edit does not claim: the most that it runs and, if it claims none, the most that it may fail. */
const MOST_PROBES = 6;
const BLIND_TRIES = 3;

/** Decides whether an edit joins the staged text, on as few train trials as that takes. It changes nothing. */
export async function screenEdit(knowledge: Knowledge, asked: EditGoal, run: RunEdit): Promise<Screening> {
  if (asked.aim === "cost") return screenSaving(knowledge, asked, run);
  const scores: TrainScore[] = [];
  let [goal, effect] = [asked, new Effect(knowledge, asked)];
  const take = async (task: TaskKnowledge): Promise<number | undefined> => {
    const trial = await run(task.id);
    scores.push(trial);
    effect.see(trial);
    return trial.score;
  };
  // Without claims there is no task to show that an edit carries over, so less is asked of it.
  const isKept = (): boolean =>
    effect.carriesOver > (goal.claims.length === 0 ? CHANCE.keepUnclaimedAbove : CHANCE.keepAbove);
  const rises = async (task: TaskKnowledge): Promise<boolean> => ((await take(task)) ?? 0) > meanOf(task.belief);
  const unclaimed = (): TaskKnowledge[] =>
    likeliestFailures(knowledge).filter(
      ({ id, last }) => last !== undefined && !goal.claims.includes(id) && !scores.some(({ task }) => task === id),
    );

  await weigh(knowledge, goal, effect, take);
  // A proposer that claims nothing may have fixed another failure than the one that it was given.
  for (const task of goal.claims.length === 0 && !isKept() ? unclaimed().slice(0, BLIND_TRIES) : []) {
    if (!(await rises(task))) continue;
    goal = { ...goal, source: task.id };
    effect = new Effect(knowledge, goal);
    for (const score of scores) effect.see(score);
    await weigh(knowledge, goal, effect, take);
    break;
  }
  if (!isKept()) return { ...goal, fate: "useless", scores };

  const priceOf = knowledge.prices();
  const passing = knowledge.seen.filter((task) => gapOf(task) < 0.25 && task.id !== goal.source && !task.setAside);
  passing.sort((a, b) => priceOf(a) - priceOf(b));
  if (await doesHarm(passing, take)) return { ...goal, fate: "harmful", scores };

  // An edit may do more than it claims. These trials are seldom wasted, since the next proposal starts from such a task.
  let misses = goal.claims.length === 0 ? BLIND_TRIES : 1;
  for (const task of unclaimed().slice(0, MOST_PROBES)) if (!(await rises(task)) && --misses === 0) break;
  const gains = knowledge.seen.map((task) => gainOf(effect.beliefAbout(task, true)) - gainOf(task.belief));
  return { ...goal, fate: "kept", scores, gain: mean(gains) };
}

/** Runs the edit on one task, and tells its effect of the score. A task that only faults gives none. */
type TakeTrial = (task: TaskKnowledge) => Promise<number | undefined>;

/** Buys the trial that tells most for its price, until the edit's effect is clear or no trial is worth its price. */
async function weigh(
  knowledge: Knowledge,
  { source = "", claims }: EditGoal,
  effect: Effect,
  take: TakeTrial,
): Promise<void> {
  const priceOf = knowledge.prices();
  const tasks = new Set([source, ...claims].flatMap((id) => knowledge.tasks.get(id) ?? []));
  // The more an edit could gain, the longer it is worth looking.
  const haste = Math.min(1, (USUAL_GAIN * Math.max(1, knowledge.seen.length)) / sum([...tasks].map(gapOf)));
  const isOpen = (): boolean => effect.carriesOver > haste * CHANCE.stopBelow && effect.carriesOver < CHANCE.stopAbove;
  for (let trials = 0; trials < MOST_TRIALS && isOpen(); trials++) {
    const [best] = [...tasks]
      .map((task) => ({ task, information: effect.informationOf(task) }))
      .filter(({ task, information }) => !task.setAside && information > haste * LEAST_INFORMATION)
      .sort((a, b) => b.information / priceOf(b.task) - a.information / priceOf(a.task));
    if (!best) return;
    if ((await take(best.task)) === undefined) tasks.delete(best.task);
  }
}

/** An edit that breaks many tasks would ruin every later test of the staged text. */
async function doesHarm(passing: TaskKnowledge[], take: TakeTrial): Promise<boolean> {
  let odds = HARM_ODDS.prior;
  for (let at = 0; passing.length > 0 && at < MOST_HARM_TRIALS && odds > HARM_ODDS.acceptBelow; at++) {
    const task = passing.shift() as TaskKnowledge;
    const [usual, score] = [meanOf(task.belief), await take(task)];
    if (score === undefined) continue;
    passing.push(task);
    odds *= 0.5 ** score * ((1 - usual / 2) / (1 - usual)) ** (1 - score);
    if (odds > HARM_ODDS.refuseAbove) return true;
  }
  return odds > 1;
}

/** Takes in a screen: a kept edit becomes part of the staged text, and a dropped one still tells of the tasks. */
export function learnFrom(knowledge: Knowledge, screening: Screening): void {
  const { aim, source, fate, scores, costRatio = 1 } = screening;
  const kept = fate === "kept";
  knowledge.misses[aim] = kept ? 0 : knowledge.misses[aim] + 1;
  const origin = knowledge.tasks.get(source ?? "");
  const faulted = scores.filter(({ score }) => score === undefined);
  if (origin && !kept && !faulted.some(({ task }) => task === source)) origin.tries++;
  for (const trial of faulted) knowledge.see(trial);
  if (fate === "harmful" || (aim === "cost" && !kept)) return;

  const effect = new Effect(knowledge, screening);
  for (const score of scores) effect.see(score);
  const repeats: [number, number][] = [];
  for (const task of knowledge.tasks.values()) {
    const own = scores.filter((trial) => trial.task === task.id && trial.score !== undefined);
    if (!kept && own.length === 0) continue;
    if (aim === "quality") task.belief = effect.beliefAbout(task, kept);
    task.costs = [...task.costs.map((cost) => cost * costRatio), ...own.flatMap(({ cost }) => cost ?? [])];
    task.graded ||= own.some(({ score = 0 }) => score % 1 !== 0);
    const same = [...(kept ? [] : [task.last]), ...own.map(({ score }) => score)].filter(
      (score) => score !== undefined,
    );
    if (task.graded) repeats.push(...same.slice(1).map((score, at): [number, number] => [same[at] ?? score, score]));
    if (kept) Object.assign(task, { current: own.length > 0, last: own.at(-1)?.score ?? task.last });
  }
  for (const repeat of repeats) knowledge.seeRepeat(...repeat);
  if (!kept) return;
  knowledge.untested++;
  knowledge.costRatio *= costRatio;
}
