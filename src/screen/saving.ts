import { mean, sum } from "simple-statistics";
import type { EditGoal, Screening, TrainScore } from "../domain/edit.ts";
import type { Knowledge, TaskKnowledge } from "./knowledge.ts";

const TRIALS = { fewest: 6, most: 12 };
/** Until trials show otherwise, the log of a task's cost varies this much, and that of an edit's effect this much. */
const SPREAD = { trial: 0.3, edit: 0.2 };
/** In standard errors: a saving that is clear enough to stop at, and to keep. */
const CLEAR = { stop: 2, keep: 1 };

/** Screens an edit that aims at cost: it runs tasks that pass, and sets each cost against what the task cost before. */
export async function screenSaving(
  knowledge: Knowledge,
  goal: EditGoal,
  run: (task: string) => Promise<TrainScore>,
): Promise<Screening> {
  const tasks = pricedTasks(knowledge);
  const [scores, logRatios]: [TrainScore[], number[]] = [[], []];
  let [lost, error] = [0, Number.POSITIVE_INFINITY];
  const saving = (): number => (logRatios.length > 0 ? -mean(logRatios) : 0);

  for (let at = 0; tasks.length > 0 && at < TRIALS.most && lost <= 1; at++) {
    if (at >= TRIALS.fewest && (saving() <= 0 || (lost <= 0 && saving() > CLEAR.stop * error))) break;
    // Each edit starts at another task, so that the staged text does not come to fit a few.
    const task = tasks[
      (at + TRIALS.fewest * (knowledge.untested + knowledge.misses.cost)) % tasks.length
    ] as TaskKnowledge;
    const trial = await run(task.id);
    scores.push(trial);
    if (trial.score === undefined) tasks.splice(tasks.indexOf(task), 1);
    lost += (task.last ?? 0) - (trial.score ?? task.last ?? 0);
    if (!trial.cost) continue;
    logRatios.push(Math.log(trial.cost) - mean(task.costs.map(Math.log)));
    error = Math.sqrt(SPREAD.trial ** 2 + sum(logRatios.map((ratio) => (ratio + saving()) ** 2))) / logRatios.length;
  }
  if (lost > 1) return { ...goal, fate: "harmful", scores };
  if (saving() <= CLEAR.keep * error) return { ...goal, fate: "useless", scores };
  const shrunk = (saving() * SPREAD.edit ** 2) / (SPREAD.edit ** 2 + error ** 2);
  return { ...goal, fate: "kept", scores, costRatio: Math.exp(-shrunk) };
}

/** The tasks on which a saving can be seen. */
export const pricedTasks = ({ seen }: Knowledge): TaskKnowledge[] =>
  seen.filter(({ last = 0, costs, setAside }) => last > 0.5 && !setAside && costs.length > 0 && costs.every(Boolean));
