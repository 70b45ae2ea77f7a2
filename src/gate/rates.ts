import type { Observation } from "../domain/verdict.ts";

/** The mean scores that a task is taken to have. A `Belief` gives each a chance. */
export const RATES = [0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98];
export type Belief = number[];

/** The guess before any history. It is noisier than public results: a calm guess drops good candidates on noise. */
const GUESS = [8, 1, 1, 2, 2, 5, 2, 2, 1, 1, 8];
/** How many tasks the guess counts for against the corpus's own history. */
const PRIOR_TASKS = 4;
const FITTING_ROUNDS = 4;
const RECENT_TRIALS = 20;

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

/** The mean of `values`, which has one for each of the rates. */
export function expected(belief: Belief, values: readonly number[] = RATES): number {
  return belief.reduce((total, chance, at) => total + chance * (values[at] ?? 0), 0);
}

/** How well `rate` explains a score. A partial score counts as that much of a pass. */
export function likelihood(rate: number, score: number): number {
  if (score === 1) return rate;
  if (score === 0) return 1 - rate;
  return rate ** score * (1 - rate) ** (1 - score);
}

/** Whether enough scores are a plain pass or fail for rates to describe them. */
export function mostlyWhole(whole: number, all: number): boolean {
  return whole >= (2 / 3) * all;
}

export function normalised(weights: number[]): Belief {
  const total = weights.reduce((all, weight) => all + weight);
  return weights.map((weight) => weight / total);
}
