import { sumSimple } from "simple-statistics";
import { type Random, shuffled } from "../../domain/random.ts";
import type { Observation } from "../../domain/verdict.ts";

/** The mean scores that a task is taken to have. A `Belief` gives each a chance. */
export const RATES = [0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98];
export type Belief = number[];

/** The guess before any history. It is noisier than public results: a calm guess drops good candidates on noise. */
const GUESS = [8, 1, 1, 2, 2, 5, 2, 2, 1, 1, 8];
/** How many tasks the guess counts for against the corpus's own history. */
const PRIOR_TASKS = 4;
const FITTING_ROUNDS = 4;
const RECENT_TRIALS = 20;
/** Rates describe scores of which at least this share are a plain pass or fail. */
export const WHOLE_SHARE = 2 / 3;

/**
 * Each task's likely rates under the incumbent, given its own history and how the whole corpus behaves.
 * A `tilt` above 0 starts from the guess of an easier corpus, and one below 0 from that of a harder one.
 */
export function beliefsFrom(histories: readonly (readonly Observation[])[], tilt = 0): Belief[] {
  const guess = normalised(RATES.map((rate, at) => (GUESS[at] ?? 0) * Math.exp(tilt * rate)));
  const fits = histories.map((history) => {
    const recent = history.slice(-RECENT_TRIALS);
    return RATES.map((rate) => recent.reduce((fit, { score }) => fit * likelihood(rate, score), 1));
  });
  const given = (corpus: Belief) => fits.map((fit) => normalised(fit.map((value, at) => value * (corpus[at] ?? 0))));
  // Expectation-maximisation: the corpus's spread of rates and each task's place in it are fitted in turn.
  let beliefs = given(guess);
  for (let round = 0; round < FITTING_ROUNDS; round++) {
    beliefs = given(pooled([...beliefs, ...Array<Belief>(PRIOR_TASKS).fill(guess)]));
  }
  return beliefs;
}

/** The belief about a task drawn at random. */
export function pooled(beliefs: readonly Belief[]): Belief {
  return RATES.map((_, at) => beliefs.reduce((total, belief) => total + (belief[at] ?? 0), 0) / beliefs.length);
}

/** The sum of the weights, each times its value. A plain loop, since a quote spends most of its time here. */
export function dot(weights: readonly number[], values: readonly number[]): number {
  let sum = 0;
  for (let at = 0; at < weights.length; at++) sum += (weights[at] ?? 0) * (values[at] ?? 0);
  return sum;
}

/** How well `rate` explains a score. A partial score counts as that much of a pass. */
export function likelihood(rate: number, score: number): number {
  if (score === 1) return rate;
  if (score === 0) return 1 - rate;
  return rate ** score * (1 - rate) ** (1 - score);
}

export function mostlyWhole(scores: readonly number[]): boolean {
  return scores.filter(Number.isInteger).length >= WHOLE_SHARE * scores.length;
}

export function normalised(weights: number[]): Belief {
  const total = sumSimple(weights);
  return weights.map((weight) => weight / total);
}

/** The pass rate of a task that a candidate has fixed. */
export const FIXED_RATE = 0.95;

/** Multiplies every task's odds by one factor, so that the mean pass rate moves by `gain`. */
export function evenly(rates: number[], gain: number): number[] {
  const wanted = sumSimple(rates) + gain * rates.length;
  return liftedUntil(rates, (lifted) => sumSimple(lifted) >= wanted);
}

/** Multiplies every rate's odds by the smallest factor that is `enough`. */
export function liftedUntil(rates: number[], enough: (lifted: number[]) => boolean): number[] {
  let [lifted, factor] = [rates, 1];
  for (let step = 256; step > 1.001; step = Math.sqrt(step)) {
    factor *= enough(lifted) ? 1 / step : step;
    lifted = rates.map((rate) => rate / (rate + (1 - rate) / factor));
  }
  return lifted;
}

/** Fixes tasks at random, or breaks them, until the mean pass rate has moved by `gain` or no task is left. */
export function onFew(rates: number[], gain: number, random: Random): number[] {
  const [sign, end] = gain > 0 ? [1, FIXED_RATE] : [-1, 1 - FIXED_RATE];
  const moved = [...rates];
  let owed = Math.abs(gain) * rates.length;
  for (const [task, rate] of shuffled([...rates.entries()], random)) {
    const move = Math.max(0, Math.min(owed, sign * (end - rate)));
    moved[task] = rate + sign * move;
    owed -= move;
  }
  return moved;
}
