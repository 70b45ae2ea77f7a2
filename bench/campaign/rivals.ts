// Other tools' rules for accepting an edit, written from their descriptions. The tools themselves are not run.

import { sum } from "simple-statistics";
import { shuffled } from "../../src/domain/random.ts";
import type { Lab } from "../../src/forecast/nights.ts";
import type { SimulatedEdit } from "../../src/forecast/project.ts";

type Text = SimulatedEdit[];
type Project = Lab<SimulatedEdit>;
/** `seen` has the live text's scores on the batch that the edit came from. */
type Rule = (lab: Project) => (live: Text, edited: Text, seen: Map<string, number>) => boolean;

const scoreOn = (lab: Project, text: Text, tasks: string[]) => sum(tasks.map((task) => lab.run(text, task).score));

/** A night's search for failures gives up after so many batches in which all passed. */
const MOST_CLEAN_BATCHES = 8;

/** Proposes from a failure in a random batch, and stops for good after `patience` refusals in a row. */
const loopOf = (batchSize: number, patience: number, rule: Rule) => (lab: Project) => {
  const accepts = rule(lab);
  let live: Text = [];
  let refusals = 0;
  do {
    let clean = 0;
    while (lab.proposalsLeft() > 0 && clean < MOST_CLEAN_BATCHES && refusals < patience) {
      const batch = shuffled(lab.train, lab.random).slice(0, batchSize);
      const seen = new Map(batch.map((task) => [task, lab.run(live, task).score]));
      const source = batch.find((task) => seen.get(task) < 1);
      if (!source) {
        clean++;
        continue;
      }
      const edited = [...live, lab.propose(source)];
      refusals++;
      if (!accepts(live, edited, seen)) continue;
      [live, refusals] = [edited, 0];
      lab.promote(live);
    }
  } while (lab.sleep());
};

/** As SkillOpt: the edit must beat the best score so far on the held-out tasks. */
const higherScore =
  (runs: number): Rule =>
  (lab) => {
    const tasks = Array(runs).fill(lab.held).flat();
    let best = scoreOn(lab, [], tasks);
    return (_live, edited) => {
      const [score, bar] = [scoreOn(lab, edited, tasks), best];
      best = Math.max(best, score);
      return score > bar;
    };
  };

/** As GEPA, without its pool of candidates: it must first beat its parent on the batch. */
const batchThenHigherScore =
  (runs: number): Rule =>
  (lab) => {
    const isBest = higherScore(runs)(lab);
    return (live, edited, seen) =>
      scoreOn(lab, edited, [...seen.keys()]) > sum([...seen.values()]) && isBest(live, edited, seen);
  };

/** As Cortex: it must win on the tasks that it claims, and then by two passes on all train tasks with none broken. */
const screenThenConfirm =
  (runs: number): Rule =>
  (lab) =>
  (live, edited) => {
    const changesOn = (tasks: string[], times: number) =>
      tasks.map((task) => scoreOn(lab, edited, Array(times).fill(task)) - scoreOn(lab, live, Array(times).fill(task)));
    if (sum(changesOn(edited.at(-1).claims, 2)) <= 0) return false;
    const changes = changesOn(lab.train, runs);
    return sum(changes) >= 2 && changes.every((change) => change >= -1);
  };

function settingsOf(rule: (runs: number) => Rule, allRuns: number[]) {
  return allRuns.flatMap((runs) =>
    [1, 3, 8].flatMap((batch) => [10, 20, Infinity].map((patience) => loopOf(batch, patience, rule(runs)))),
  );
}

/** Each rule under every setting that is tried for it. */
export const RIVALS = {
  "Higher score": settingsOf(higherScore, [1, 2]),
  "Batch, then higher score": settingsOf(batchThenHigherScore, [1, 2]),
  "Screen, then confirm": settingsOf(screenThenConfirm, [1, 3]),
};

/** The batch of three that GEPA takes by default, on every night of the month. */
export const UNTUNED = loopOf(3, Infinity, batchThenHigherScore(1));
