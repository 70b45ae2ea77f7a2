import { sumSimple } from "simple-statistics";
import type { GateSetup, GateTask } from "../../domain/verdict.ts";
import {
  type Belief,
  beliefsFrom,
  dot,
  FIXED_RATE,
  liftedUntil,
  likelihood,
  mostlyWhole,
  normalised,
  pooled,
  RATES,
} from "./pass-rates.ts";

// A Bayesian model of good and useless candidates. It steers scouting and giving up, and is never evidence.

/** One kind of candidate. On each task it keeps the pass rate, lifts it, fixes the task or breaks it. */
interface Hypothesis {
  /** The chance of each of those four effects. */
  shares: number[];
  /** Whether they add up to the target gain, or to none. */
  gains: boolean;
  /** Its prior chance among the hypotheses on its side. */
  weight: number;
}

/** What candidates can do on one kind of corpus. */
interface CorpusModel {
  /** Where each effect takes each of the rates. */
  effects: number[][];
  hypotheses: Hypothesis[];
}

/** What the incumbent's history says, worked out once for a test. */
export interface Prior {
  /** Whether too few tasks have history for it to say how hard the corpus is. */
  thin: boolean;
  /** Every kind of candidate, on every kind of corpus that this may be. */
  hypotheses: Hypothesis[];
  tasks: Map<GateTask, TaskLikelihood>;
}

/** With less than this share of tasks, history is thin. */
const COVERAGE = 0.75;
/** The corpus may then be middling, easy or hard. If a hard one were taken for middling, every candidate would look bad. */
const CORPORA = [
  { tilt: 0, chance: 0.5 },
  { tilt: 1.8, chance: 0.25 },
  { tilt: -1.8, chance: 0.25 },
];

/** Further results on one task would add little, and would take its chances below what a number can hold. */
const MOST_RESULTS = 60;

const FIXED = RATES.map((rate) => Math.max(rate, FIXED_RATE));
const BROKEN = RATES.map((rate) => Math.min(rate, 1 - FIXED_RATE));

/** Nothing when history is not about passing and failing, or leaves no room for the target gain. */
export function priorOf({ tasks, policy: { scouting, targetGain } }: GateSetup): Prior | undefined {
  const histories = tasks.map(({ history }) => (scouting ? history : []));
  if (!mostlyWhole(histories.flat().map(({ score }) => score))) return undefined;
  const thin = histories.filter(({ length }) => length > 0).length < COVERAGE * tasks.length;
  const corpora = CORPORA.filter(({ tilt }) => thin || tilt === 0).flatMap(({ tilt, chance }) => {
    const beliefs = beliefsFrom(histories, tilt);
    const model = corpusModelOf(targetGain, pooled(beliefs), chance);
    return model ? [{ beliefs, model }] : [];
  });
  if (corpora.length === 0) return undefined;
  const likelihoodAt = (at: number) =>
    likelihoodOf(
      corpora.map(({ beliefs, model }) => ({ model, joint: model.effects.map(() => beliefs[at] ?? []) })),
      0,
    );
  const hypotheses = corpora.flatMap(({ model }) => model.hypotheses);
  return { thin, hypotheses, tasks: new Map(tasks.map((task, at) => [task, likelihoodAt(at)])) };
}

/** Nothing if a corpus with these rates has no room for `gain`. `chance` is that of the corpus being of this kind. */
function corpusModelOf(gain: number, corpus: Belief, chance: number): CorpusModel | undefined {
  const worth = (moved: number[]) => Math.abs(dot(corpus, moved) - dot(corpus, RATES));
  const [up, down] = [worth(FIXED), worth(BROKEN)];
  if (up < gain) return undefined;

  /** Breaks tasks worth `lost`, as far as there is room, and fixes others worth `net` more. */
  const trade = (net: number, lost: number) => {
    const broken = Math.min(lost, (1 - net / up) / (1 / up + 1 / down));
    const [fixes, breaks] = [(net + broken) / up, broken / down];
    return [Math.max(0, 1 - fixes - breaks), 0, fixes, breaks];
  };
  const lifted = liftedUntil(RATES, (rates) => dot(corpus, rates) - dot(corpus, RATES) >= gain);
  return {
    effects: [RATES, lifted, FIXED, BROKEN],
    hypotheses: [
      { gains: true, weight: chance * 0.45, shares: [0, 1, 0, 0] },
      { gains: true, weight: chance * 0.45, shares: trade(gain, 0) },
      { gains: true, weight: chance * 0.1, shares: trade(gain, gain / 2) },
      { gains: false, weight: chance * 0.8, shares: trade(0, 0) },
      { gains: false, weight: chance * 0.2, shares: trade(0, gain / 2) },
    ],
  };
}

/** What each hypothesis makes of one task. It never changes, so that simulated tests can share the prior's. */
interface TaskLikelihood {
  /** On each kind of corpus: for each effect and each of the incumbent's rates, the chance of that rate and the results. */
  corpora: { model: CorpusModel; joint: number[][] }[];
  results: number;
  /** For each hypothesis, how well it explains the results. */
  fits: number[];
  /** For each hypothesis, the chance that the candidate passes next time. */
  passes: number[];
}

function likelihoodOf(corpora: TaskLikelihood["corpora"], results: number): TaskLikelihood {
  const task: TaskLikelihood = { corpora, results, fits: [], passes: [] };
  for (const { model, joint } of corpora) {
    const fits = joint.map((chances) => sumSimple(chances));
    const passes = model.effects.map((rates, effect) => dot(joint[effect] ?? [], rates));
    for (const { shares } of model.hypotheses) {
      task.fits.push(dot(shares, fits));
      task.passes.push(dot(shares, passes) / dot(shares, fits));
    }
  }
  return task;
}

/** Weighs good against useless candidates task by task, on history, scouting and pairs. */
export class Posterior {
  /** How much better the target gain explains the results than no gain does. */
  bayesFactor = 1;
  readonly #tasks: Prior["tasks"];
  /** Each hypothesis's chance if the candidate is good, and if it is useless. */
  #good: number[];
  #useless: number[];

  constructor({ tasks, hypotheses }: Prior) {
    this.#tasks = new Map(tasks);
    this.#good = normalised(hypotheses.map(({ gains, weight }) => (gains ? weight : 0)));
    this.#useless = normalised(hypotheses.map(({ gains, weight }) => (gains ? 0 : weight)));
  }

  /** Takes the scores of a pair, or of a scouting trial. */
  add(task: GateTask, candidate: number, incumbent?: number): void {
    const before = this.#of(task);
    if (before.results >= MOST_RESULTS) return;
    const ofIncumbent = RATES.map((rate) => (incumbent === undefined ? 1 : likelihood(rate, incumbent)));
    const updated = (chances: number[], rates: number[] = []) =>
      chances.map((chance, at) => chance * (ofIncumbent[at] ?? 0) * likelihood(rates[at] ?? 0, candidate));
    const corpora = before.corpora.map(({ model, joint }) => ({
      model,
      joint: joint.map((chances, effect) => updated(chances, model.effects[effect])),
    }));
    const after = likelihoodOf(corpora, before.results + 1);
    const ratios = after.fits.map((fit, at) => fit / (before.fits[at] ?? 1));
    const given = (side: number[]) => normalised(side.map((chance, at) => chance * (ratios[at] ?? 0)));
    this.bayesFactor *= dot(this.#good, ratios) / dot(this.#useless, ratios);
    this.#good = given(this.#good);
    this.#useless = given(this.#useless);
    this.#tasks.set(task, after);
  }

  /** How likely a candidate that gains nothing is to pass the task. */
  usualScore(task: GateTask): number {
    return dot(this.#useless, this.#of(task).passes);
  }

  /** About how far a trial of the candidate alone is expected to move the log of the Bayes factor. */
  informationGain(task: GateTask): number {
    const { passes, results } = this.#of(task);
    const [good, useless] = [dot(this.#good, passes), dot(this.#useless, passes)];
    const between = (good + useless) / 2;
    return results >= MOST_RESULTS ? 0 : (good - useless) ** 2 / (2 * between * (1 - between));
  }

  #of(task: GateTask): TaskLikelihood {
    return this.#tasks.get(task) as TaskLikelihood;
  }
}
