import { mean, quantile } from "simple-statistics";
import type { Config } from "../domain/config.ts";
import { pick, seededRandom, shuffled } from "../domain/random.ts";
import type { GateTask } from "../domain/verdict.ts";
import { dollars, plural, points } from "../domain/words.ts";
import { beliefsFrom } from "../gate/planner/pass-rates.ts";
import { drawRate, pricesOf, swingOf } from "../gate/quote.ts";
import { runNights } from "./nights.ts";
import { EDIT_MODELS, type MonthOutcome, simulateProject } from "./project.ts";

export interface MonthRequest {
  /** The project's tasks, each with the incumbent's recent trials. */
  tasks: Record<"train" | "holdout", GateTask[]>;
  /** Missing when unknown. */
  trialUsd?: number;
  proposalUsd?: number;
  /** For each night. Default: 3, as for `evolve schedule`. */
  generations?: number;
  /** The trials that one run's budget pays for. */
  nightTrials: number;
}

/** Eight simulated months in ten lie within it. */
interface MonthRange {
  low: number;
  typical: number;
  high: number;
}

export interface MonthQuote {
  nights: number;
  generations: number;
  /** How many of the tasks have an earlier trial. The others' scores are assumed. */
  measuredTasks: number;
  cases: { edits: keyof typeof CASES; trials: MonthRange; usd?: MonthRange; gain: MonthRange }[];
}

const CASES = {
  none: "no edit helps beyond the task that it was written for",
  small: "3 in 10 edits help, and each concerns 1 task in 8",
  medium: "3 in 10 edits help, and each concerns 1 task in 4",
};
const NIGHTS = 30;
/** `plan` waits for this, so the work for each case is bounded: in months, in trials, and in the tasks of a split. */
const MOST = { months: 20, trials: 12_000, tasks: 60 };
const FEWEST_MONTHS = 5;
const UNSEEN_TASKS = 120;

/** Simulates months of the real screen and gate, on tasks that score and cost as their history says. It always gives the same quote. */
export async function quoteMonth(config: Config, request: MonthRequest): Promise<MonthQuote> {
  const { tasks, trialUsd, proposalUsd = 0, generations = 3, nightTrials } = request;
  const [train = [], held = []] = [tasks.train, tasks.holdout].map((split) =>
    shuffled(split, seededRandom(1)).slice(0, MOST.tasks),
  );
  const sample = [...train, ...held];
  const histories = sample.map(({ history }) => history);
  const prices = pricesOf(sample);
  const known = beliefsFrom(histories).map((belief, at) => ({
    belief,
    usd: ((trialUsd || 1) * (prices[at] ?? 0)) / mean(prices),
  }));
  const terms = {
    swing: swingOf(histories.map((history) => history.map(({ score }) => score))),
    caps: { nightTrials, monthUsd: (trialUsd && config.budget.monthlyUsd) || Infinity },
    ...{ proposalUsd, nights: NIGHTS, proposalsANight: generations },
  };

  async function simulateMonth(edits: keyof typeof CASES, seed: number): Promise<MonthOutcome> {
    const random = seededRandom(-seed);
    const drawn = (some: typeof known) => some.map(({ belief, usd }) => ({ rate: drawRate(belief, random), usd }));
    const truths = {
      train: drawn(known.slice(0, train.length)),
      held: drawn(known.slice(train.length)),
      unseen: drawn(Array.from({ length: UNSEEN_TASKS }, () => pick(known, random))),
    };
    const { lab, outcome } = simulateProject({ ...terms, tasks: truths, edits: EDIT_MODELS[edits] }, seed);
    await runNights(lab, { policy: config.gate, trainTasks: config.evidence.trainTasks });
    return outcome;
  }

  const cases: MonthQuote["cases"] = [];
  for (const edits of Object.keys(CASES) as (keyof typeof CASES)[]) {
    const months: MonthOutcome[] = [];
    for (let trials = 0; months.length < FEWEST_MONTHS || (months.length < MOST.months && trials < MOST.trials); ) {
      const month = await simulateMonth(edits, months.length + 1);
      months.push(month);
      trials += month.trials;
    }
    const rangeOf = (key: keyof MonthOutcome): MonthRange => {
      const values = months.map((month) => month[key]);
      return { low: quantile(values, 0.1), typical: quantile(values, 0.5), high: quantile(values, 0.9) };
    };
    const usd = trialUsd === undefined ? undefined : trialUsd ? rangeOf("usd") : { low: 0, typical: 0, high: 0 };
    cases.push({ edits, trials: rangeOf("trials"), usd, gain: rangeOf("gain") });
  }
  const measuredTasks = [...tasks.train, ...tasks.holdout].filter(({ history }) => history.length > 0).length;
  return { nights: NIGHTS, generations, measuredTasks, cases };
}

export function describeMonth({ nights, generations, measuredTasks, cases }: MonthQuote): string {
  const range = ({ low, typical, high }: MonthRange, word: (value: number) => string, unit = ""): string =>
    `${word(typical)}${unit} (${word(low)} to ${word(high)})`;
  const rough = (value: number): string => Number(value.toPrecision(2)).toLocaleString("en");
  const lines = cases.map(({ edits, trials, usd, gain }) => {
    const spent = usd?.high
      ? range(usd, (value) => (value < 10 ? dollars(value) : `$${rough(value)}`))
      : range(trials, rough, " trials");
    return `  If ${CASES[edits]}: ${spent} for ${range(gain, points, " points")}`;
  });
  const scores =
    measuredTasks > 0
      ? `The starting scores come from earlier trials of ${plural(measuredTasks, "task")}.`
      : "No trial has run lately, so this assumes that the agent passes half the tasks. If it passes more, expect less.";
  return [
    `A month of ${nights} nights with ${plural(generations, "generation")} each, simulated within your budget. 8 in 10 months fall in the bracketed range.`,
    ...lines,
    `These rates of helpful edits are assumptions. ${scores}`,
  ].join("\n");
}
