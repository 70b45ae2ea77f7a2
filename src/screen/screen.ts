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
const CHANCE = { stopBelow: 0.09, stopAbove: 0.85, keepAbove: 0.5 };
const MOST_TRIALS = 14;
/** A trial that would tell less than this is not worth its price. */
const LEAST_INFORMATION = 0.009;

/** Those two limits are for an edit that could gain this much if it fixed all that it claims. */
const USUAL_GAIN = 0.15;

/** The odds that a helpful edit halves the scores of tasks that passed: at first, to accept the edit, and to refuse it. */
const HARM_ODDS = { prior: 0.1, acceptBelow: 0.06, refuseAbove: 2 };
const MOST_HARM_TRIALS = 6;
const MOST_PROBES = 6;

/** Decides whether an edit joins the staged text, on as few train trials as that takes. It changes nothing. */
export async function screenEdit(knowledge: Knowledge, goal: EditGoal, run: RunEdit): Promise<Screening> {
  if (goal.aim === "cost") return screenSaving(knowledge, goal, run);
  const effect = new Effect(knowledge, goal);
  const priceOf = knowledge.prices();
  const scores: TrainScore[] = [];
  const tasks = new Set([goal.source ?? "", ...goal.claims].flatMap((id) => knowledge.tasks.get(id) ?? []));
  // The more an edit could gain, the longer it is worth looking.
  const couldGain = sum([...tasks].map(gapOf)) / Math.max(1, knowledge.seen.length);
  const haste = Math.min(1, USUAL_GAIN / couldGain);
  const take = async (task: TaskKnowledge): Promise<number | undefined> => {
    const trial = await run(task.id);
    scores.push(trial);
    effect.see(trial);
    return trial.score;
  };

  while (
    scores.length < MOST_TRIALS &&
    effect.carriesOver > haste * CHANCE.stopBelow &&
    effect.carriesOver < CHANCE.stopAbove
  ) {
    const [best] = [...tasks]
      .map((task) => ({ task, information: effect.informationOf(task) }))
      .filter(({ task, information }) => !task.setAside && information > haste * LEAST_INFORMATION)
      .sort((a, b) => b.information / priceOf(b.task) - a.information / priceOf(a.task));
    if (!best) break;
    if ((await take(best.task)) === undefined) tasks.delete(best.task);
  }
  if (effect.carriesOver <= CHANCE.keepAbove) return { ...goal, fate: "useless", scores };

  const passing = knowledge.seen.filter((task) => gapOf(task) < 0.25 && task.id !== goal.source && !task.setAside);
  if (
    await doesHarm(
      passing.sort((a, b) => priceOf(a) - priceOf(b)),
      take,
    )
  )
    return { ...goal, fate: "harmful", scores };

  // An edit may do more than it claims. These trials are seldom wasted, since the next proposal starts from such a task.
  const failing = likeliestFailures(knowledge).filter((task) => task.last !== undefined && !tasks.has(task));
  let misses = goal.claims.length === 0 ? 3 : 1;
  for (const task of failing.slice(0, MOST_PROBES)) {
    if (((await take(task)) ?? 0) <= meanOf(task.belief) && --misses === 0) break;
  }
  const gains = knowledge.seen.map((task) => gainOf(effect.beliefAbout(task, true)) - gainOf(task.belief));
  return { ...goal, fate: "kept", scores, gain: mean(gains) };
}

/** An edit that breaks many tasks would ruin every later test of the staged text. */
async function doesHarm(passing: TaskKnowledge[], take: (task: TaskKnowledge) => Promise<number | undefined>) {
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
