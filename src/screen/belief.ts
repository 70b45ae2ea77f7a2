import { sumSimple as sum } from "simple-statistics";

/** The mean scores that a task may have. */
const RATES = [0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98];

/** An agent nearly always fails, or nearly always passes, most tasks. */
const PRIOR = [0.22, 0.07, 0.05, 0.04, 0.04, 0.04, 0.04, 0.05, 0.06, 0.11, 0.28];

/** How much of a task's gap a helpful edit closes, with each share's chance. A graded task often gets several things wrong. */
const DEPTHS = {
  passOrFail: [
    { share: 0.85, chance: 0.75 },
    { share: 0.45, chance: 0.25 },
  ],
  graded: [
    { share: 0.9, chance: 0.4 },
    { share: 0.5, chance: 0.35 },
    { share: 0.3, chance: 0.25 },
  ],
};

/** A posterior over one train task's mean score under the staged text. */
export interface RateBelief {
  /** The chance of each of `RATES`. */
  chances: number[];
  /** Each chance, times what the task has gained since the gate last judged the text if that rate is the true one. */
  gains: number[];
}

export const UNKNOWN: RateBelief = { chances: PRIOR, gains: PRIOR.map(() => 0) };

export const meanOf = ({ chances }: RateBelief): number => sum(chances.map((chance, at) => chance * rateAt(at)));
export const gainOf = ({ gains }: RateBelief): number => sum(gains);

/** The likelihood of these scores at each rate. Each counts as `weight` trials that pass or fail. */
export function likelihoodOf(scores: number[], weight: number): number[] {
  const [won, lost] = [weight * sum(scores), weight * (scores.length - sum(scores))];
  return RATES.map((rate) => rate ** won * (1 - rate) ** lost);
}

/** The marginal likelihood. */
export const chanceOf = ({ chances }: RateBelief, likelihood: number[]): number =>
  sum(chances.map((chance, at) => chance * (likelihood[at] ?? 0)));

/** Not normalised: the chances then add up to the marginal likelihood. */
export const weighed = ({ chances, gains }: RateBelief, weights: number[]): RateBelief => ({
  chances: chances.map((chance, at) => chance * (weights[at] ?? 0)),
  gains: gains.map((gain, at) => gain * (weights[at] ?? 0)),
});

/** A weighted sum of beliefs, normalised. */
export function mixed(...parts: [weight: number, belief: RateBelief][]): RateBelief {
  const total = sum(parts.map(([weight, { chances }]) => weight * sum(chances)));
  const mix = (side: keyof RateBelief) =>
    RATES.map((_rate, at) => sum(parts.map(([weight, belief]) => weight * (belief[side][at] ?? 0))) / total);
  return { chances: mix("chances"), gains: mix("gains") };
}

/** The belief once an edit has helped the task. `credit` is the share of the rise that counts as a gain. */
export function helped({ chances, gains }: RateBelief, graded: boolean, credit = 1): RateBelief {
  const after = { chances: RATES.map(() => 0), gains: RATES.map(() => 0) };
  for (const { from, to, chance } of movesFor(graded)) {
    const mass = chance * (chances[from] ?? 0);
    after.chances[to] = (after.chances[to] ?? 0) + mass;
    after.gains[to] =
      (after.gains[to] ?? 0) + chance * (gains[from] ?? 0) + credit * mass * (rateAt(to) - rateAt(from));
  }
  return after;
}

/** What a likelihood of the rate after a helpful edit says of the rate before it. */
export const beforeHelp = (likelihood: number[], graded: boolean): number[] =>
  RATES.map((_rate, at) =>
    sum(movesFor(graded).map(({ from, to, chance }) => (from === at ? chance * (likelihood[to] ?? 0) : 0))),
  );

const rateAt = (at: number): number => RATES[at] ?? 0;

const movesOf = (depths: typeof DEPTHS.graded) =>
  RATES.flatMap((rate, from) =>
    depths.map(({ share, chance }) => {
      const raised = rate + share * (1 - rate);
      return {
        from,
        to: Math.max(
          from,
          RATES.findLastIndex((other) => other <= raised + 0.05),
        ),
        chance,
      };
    }),
  );
const [PASS_MOVES, GRADED_MOVES] = [movesOf(DEPTHS.passOrFail), movesOf(DEPTHS.graded)];
const movesFor = (graded: boolean) => (graded ? GRADED_MOVES : PASS_MOVES);
