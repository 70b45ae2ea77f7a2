import { mean } from "simple-statistics";
import type { Judge } from "./judge.ts";
import { costRatioOf, differenceOf } from "./pair.ts";
import { REACH } from "./saving.ts";
import { SCOUTS_IN_FLIGHT } from "./scouting.ts";

const PAIRS_IN_FLIGHT = { least: 2, most: 32 };
/** The share of the pairs that a test is expected to need yet that may be in flight. */
const SHARE_IN_FLIGHT = 0.07;

/** How many steps may be open at once. Those that a verdict overtakes are wasted, so it shrinks as one nears. */
export function stepsInFlight(judge: Judge): number {
  if (judge.phase === "scouting") return SCOUTS_IN_FLIGHT;
  if (judge.phase === "checking") return PAIRS_IN_FLIGHT.most;
  const { proof, futility, setup } = judge;
  const toQuality = Math.max(proof.better.distance, proof.withinMargin.distance);
  const toCost = Math.max(proof.cheaper?.distance ?? Infinity, proof.withinMargin.distance);
  const toStop = Math.log(Math.max(1, futility.qualityHope, futility.costHope));
  // A random walk between two walls takes the product of their distances over its variance, here about half the gain.
  const pairs = (Math.min(toQuality, toCost) * toStop) / (setup.policy.targetGain / 2);
  return Math.min(PAIRS_IN_FLIGHT.most, PAIRS_IN_FLIGHT.least + Math.floor(SHARE_IN_FLIGHT * pairs));
}

/** How many pairs a guess counts for when the rest of a test is forecast. */
const GUESS_WEIGHT = 20;

/** About how many more trials would promote a candidate that goes on as it has. A useless one takes fewer. */
export function moreTrials({ proof, futility, waits, setup: { policy } }: Judge): number {
  if (waits.length > 0) return 2 * waits.reduce((total, { pairs }) => total + pairs, 0);
  const differences = proof.pairs.map(differenceOf);
  const leaning = (guess: number, values: number[]) => mean([...Array<number>(GUESS_WEIGHT).fill(guess), ...values]);
  const square = leaning(
    0.2,
    differences.map((difference) => difference ** 2),
  );
  // Log wealth grows by about edge² / (2 × mean square) a pair, and by no more than the edge.
  const pairsFor = (distance: number, edge: number) => distance / Math.min(edge, edge ** 2 / (2 * square));

  const gain = Math.max(policy.targetGain / 2, leaning(policy.targetGain, differences));
  const forQuality = pairsFor(proof.better.distance, gain);
  const saving = 1 - (costRatioOf(proof.pairs) ?? 1);
  const costIsOpen = proof.cheaper && saving > 0 && futility.costHope >= 1;
  const forSaving = costIsOpen ? (REACH * (proof.cheaper?.distance ?? 0)) / saving : Infinity;
  const forCost = Math.max(forSaving, pairsFor(proof.withinMargin.distance, policy.margin));
  const pairs = futility.qualityHope < 1 && costIsOpen ? forCost : Math.min(forQuality, forCost);
  return 2 * Math.max(1, Math.ceil(pairs));
}
