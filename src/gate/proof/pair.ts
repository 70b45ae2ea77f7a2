import { mean, standardDeviation } from "simple-statistics";
import type { GateResult, GateTask, GateTrial, PairTally } from "../../domain/verdict.ts";

/** A finished pair. */
export interface ScoredPair {
  task: GateTask;
  candidate: GateResult;
  incumbent: GateResult;
  /** The earlier attempts at it that a fault ended once an agent was at work. */
  voided?: readonly VoidedAttempt[];
}

/** The arm that faulted, and the other's result if it had finished. */
export interface VoidedAttempt {
  faulted: GateTrial["arm"];
  other: GateResult | undefined;
}

export function differenceOf({ candidate, incumbent }: ScoredPair): number {
  return candidate.score - incumbent.score;
}

/**
 * The difference with each arm's attempts taken at their worst for the candidate. A fault may follow from how a trial
 * was going, and a rerun would then give a failure a second chance, or take a pass from the incumbent.
 */
export function worstDifferenceOf({ candidate, incumbent, voided = [] }: ScoredPair): number {
  let [lowest, highest] = [candidate.score, incumbent.score];
  for (const { faulted, other } of voided) {
    lowest = faulted === "candidate" ? 0 : Math.min(lowest, other?.score ?? 1);
    highest = faulted === "incumbent" ? 1 : Math.max(highest, other?.score ?? 0);
  }
  return lowest - highest;
}

/** The candidate's cost and the incumbent's, if both are known. */
export function costsOf({ candidate, incumbent }: ScoredPair): [number, number] | undefined {
  return candidate.cost === undefined || incumbent.cost === undefined ? undefined : [candidate.cost, incumbent.cost];
}

export function addToTally(tally: PairTally, pair: ScoredPair): void {
  const [difference, costs] = [differenceOf(pair), costsOf(pair)];
  tally[difference === 0 ? "ties" : difference > 0 ? "wins" : "losses"]++;
  if (costs) tally.cheaper = (tally.cheaper ?? 0) + Number(costs[0] < costs[1]);
}

/** The candidate's total cost over the incumbent's. Nothing if a cost is unknown, or the incumbent's is 0. */
export function costRatioOf(pairs: readonly ScoredPair[]): number | undefined {
  const total = (arm: "candidate" | "incumbent") => pairs.reduce((sum, pair) => sum + (pair[arm].cost ?? NaN), 0);
  const ratio = total("candidate") / total("incumbent");
  return Number.isFinite(ratio) ? ratio : undefined;
}

/** The mean difference and its standard error. There must be a pair. */
export function gainOf(pairs: readonly ScoredPair[]): { gain: number; error: number } {
  const differences = pairs.map(differenceOf);
  return { gain: mean(differences), error: standardDeviation(differences) / Math.sqrt(pairs.length) };
}
