import { mean, quantile } from "simple-statistics";
import { type GateSetupInput, gateSetupSchema } from "../domain/verdict.ts";
import { type Rehearsal, Rehearsals } from "./rehearsal.ts";

export interface QuoteRequest extends Pick<GateSetupInput, "tasks" | "policy"> {
  workers: number;
  /** The trials that one test may spend. May be `Infinity`. */
  budget: number;
}

/** The median, and what nine tests in ten stay within. */
export interface Spread {
  typical: number;
  high: number;
}

export interface Spend {
  trials: Spread;
  /** How many trials run one after another: times a trial's duration, the time to a verdict. */
  rounds: Spread;
}

export interface Quote {
  /** A candidate that changes nothing. */
  useless: Spend;
  /** A candidate that gains the policy's `targetGain`. */
  good: Spend;
  /** No test promotes in fewer trials. A smaller budget cannot give a promotion. */
  fewestTrials: number;
  /** The smallest gain found 80% of the time within the budget. Missing when there is none. */
  detectableGain?: number;
}

const GAINS = [0.02, 0.03, 0.05, 0.07, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7];
const POWER = 0.8;

/** Simulates the real gate on tasks that behave as their history says. The same request gives the same quote. */
export function quoteGate({ tasks, policy, workers, budget }: QuoteRequest): Quote {
  const setup = gateSetupSchema.parse({ tasks, policy, seed: 1 });
  const rehearsals = new Rehearsals(setup, workers);
  const { targetGain } = setup.policy;
  const good = rehearsals.of(targetGain);
  const isFound = (gain: number) => {
    const tests = gain === targetGain ? good : rehearsals.of(gain);
    const found = (most: number) => mean(tests.map(({ won, trials }) => Number(won && trials <= most)));
    // The gate finds its target a little over 80% of the time, which so few tests cannot tell from a little under.
    const noise = 2 * Math.sqrt((POWER * (1 - POWER)) / tests.length);
    const isUnhindered = gain === targetGain && found(budget) >= 0.95 * found(Infinity);
    return found(budget) >= POWER - (isUnhindered ? noise : 0);
  };
  // The gate gives up on gains below its target by design, so the search starts there.
  const gains = [targetGain, ...GAINS.filter((gain) => gain > targetGain)].filter((gain) => gain <= rehearsals.room);
  const fewestTrials = rehearsals.fewestTrials();
  const detectableGain = budget < fewestTrials ? undefined : smallest(gains, isFound);
  return {
    useless: spendOf(rehearsals.of(0)),
    good: spendOf(good),
    fewestTrials,
    ...(detectableGain && { detectableGain }),
  };
}

function spendOf(tests: Rehearsal[]): Spend {
  const spread = (values: number[]) => ({
    typical: Math.ceil(quantile(values, 0.5)),
    high: Math.ceil(quantile(values, 0.9)),
  });
  return { trials: spread(tests.map(({ trials }) => trials)), rounds: spread(tests.map(({ rounds }) => rounds)) };
}

/** Tries the first, which most budgets allow, then bisects the rest. */
function smallest(gains: number[], isFound: (gain: number) => boolean): number | undefined {
  let [low, high] = [0, gains.length];
  for (let at = 0; low < high; at = (low + high) >> 1) {
    if (isFound(gains[at] ?? 0)) high = at;
    else low = at + 1;
  }
  return gains[low];
}
