import { mean, quantile } from "simple-statistics";
import { type Random, seededRandom } from "../domain/random.ts";
import type { GateSetupInput, GateTrial } from "../domain/verdict.ts";
import { openGate } from "./gate.ts";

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

/** Simulates the real gate on tasks that behave as their history says. */
export function quoteGate(request: QuoteRequest): Quote {
  const random = seededRandom(1);
  const tests = (gain: number) => Array.from({ length: 40 }, () => simulate(request, gain, random));
  const spend = (gain: number): Spend => {
    const all = tests(gain);
    const spread = (values: number[]) => ({ typical: quantile(values, 0.5), high: quantile(values, 0.9) });
    return { trials: spread(all.map((test) => test.trials)), rounds: spread(all.map((test) => test.rounds)) };
  };
  const found = (gain: number) => mean(tests(gain).map((test) => Number(test.won && test.trials <= request.budget)));
  const detectableGain = [0.1, 0.15, 0.2, 0.3, 0.5].find((gain) => found(gain) >= 0.8);
  return {
    useless: spend(0),
    good: spend(request.policy?.targetGain ?? 0.15),
    fewestTrials: simulate({ ...request, workers: 1 }, 1, random).trials,
    ...(detectableGain && { detectableGain }),
  };
}

function simulate({ tasks, policy, workers }: QuoteRequest, gain: number, random: Random) {
  const gate = openGate({ tasks: tasks.slice(0, 50), policy, seed: Math.floor(random() * 2 ** 32) });
  let [trials, rounds] = [0, 0];
  for (; !gate.verdict(); rounds++) {
    const batch: GateTrial[] = [];
    for (let trial = gate.next(); trial; trial = batch.length < workers ? gate.next() : undefined) batch.push(trial);
    for (const trial of batch) {
      gate.record(trial, { score: Number(random() < 0.5 + (trial.arm === "candidate" ? gain : -gain) / 2) });
    }
    trials += batch.length;
  }
  return { trials, rounds, won: gate.verdict()?.decision === "promote" };
}
