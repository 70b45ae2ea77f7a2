import { mean } from "simple-statistics";
import type { Policy } from "../domain/policy.ts";
import type { GateTask } from "../domain/verdict.ts";
import { type Belief, beliefsFrom, expected, mostlyWhole, pooled, RATES } from "./rates.ts";
import { type Stories, storiesOf } from "./stories.ts";

/** What the incumbent's history says, worked out once for a test. */
export interface Baseline extends Stories {
  beliefs: Map<string, Belief>;
  /** The chance that two trials of the incumbent on one task disagree. */
  noise: number;
  /** The tasks that scouting may visit. None when history is too thin. */
  prospects: Prospect[];
}

export interface Prospect {
  task: GateTask;
  /** The incumbent's likely mean score. */
  rate: number;
  /** What a trial of the candidate alone is expected to tell. */
  promise: number;
  /** The geometric mean of the costs in its history. */
  cost: number | undefined;
}

/** Scouting would miss a candidate aimed at tasks with no history, so this share of tasks must have some. */
const COVERAGE = 0.75;
const DISAGREEMENT = RATES.map((rate) => 2 * rate * (1 - rate));

/** Nothing when history is not about passing and failing, or leaves no room for the target gain. */
export function baselineOf(tasks: readonly GateTask[], { scouting, targetGain }: Policy): Baseline | undefined {
  const histories = tasks.map(({ history }) => (scouting ? history : []));
  const scores = histories.flat().map(({ score }) => score);
  if (!mostlyWhole(scores.filter(Number.isInteger).length, scores.length)) return undefined;
  const beliefs = beliefsFrom(histories);
  const corpus = pooled(beliefs);
  const stories = storiesOf(targetGain, corpus);
  if (!stories) return undefined;
  const known = tasks.flatMap((task, at) =>
    histories[at]?.length ? prospectOf(task, beliefs[at] ?? [], stories) : [],
  );
  return {
    ...stories,
    beliefs: new Map(tasks.map(({ id }, at) => [id, beliefs[at] ?? []])),
    noise: expected(corpus, DISAGREEMENT),
    prospects: known.length >= COVERAGE * tasks.length ? known : [],
  };
}

function prospectOf(task: GateTask, belief: Belief, { moves, stories }: Stories): Prospect {
  const rate = expected(belief);
  const [lift, fix] = [expected(belief, moves.lift) - rate, expected(belief, moves.fix) - rate];
  const hoped = stories
    .filter(({ gains }) => gains)
    .reduce((total, story) => total + story.weight * (story.lift * lift + story.fix * fix), rate);
  // The Kullback-Leibler divergence of one trial under no change from one under the target gain.
  const promise = rate * Math.log(rate / hoped) + (1 - rate) * Math.log((1 - rate) / (1 - hoped));
  const logCosts = task.history.flatMap(({ cost }) => (cost ? Math.log(cost) : []));
  return { task, rate, promise, cost: logCosts.length > 0 ? Math.exp(mean(logCosts)) : undefined };
}
