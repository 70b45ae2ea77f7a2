import { mean, standardDeviation } from "simple-statistics";
import type { GateResult, GateTask } from "../domain/verdict.ts";

/** A finished pair. */
export interface Pair {
  task: GateTask;
  candidate: GateResult;
  incumbent: GateResult;
}

export function differenceOf({ candidate, incumbent }: Pair): number {
  return candidate.score - incumbent.score;
}

/** The candidate's cost and the incumbent's, if both are known. */
export function costsOf({ candidate, incumbent }: Pair): [number, number] | undefined {
  return candidate.cost === undefined || incumbent.cost === undefined ? undefined : [candidate.cost, incumbent.cost];
}

/** The candidate's total cost over the incumbent's. Nothing if a cost is unknown, or the incumbent's is 0. */
export function costRatioOf(pairs: readonly Pair[]): number | undefined {
  const total = (arm: "candidate" | "incumbent") => pairs.reduce((sum, pair) => sum + (pair[arm].cost ?? NaN), 0);
  const ratio = total("candidate") / total("incumbent");
  return Number.isFinite(ratio) ? ratio : undefined;
}

/** The mean difference and its standard error. There must be a pair. */
export function gainOf(pairs: readonly Pair[]): { gain: number; error: number } {
  const differences = pairs.map(differenceOf);
  return { gain: mean(differences), error: standardDeviation(differences) / Math.sqrt(pairs.length) };
}
