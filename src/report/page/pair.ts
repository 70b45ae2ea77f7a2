import type { ScoredTrial } from "../../domain/trial.ts";

/** A trial beside the baseline's trial of the same task. A scouting trial stands alone. */
export interface Pair {
  /** Its place in the test, such as "Pair 3". */
  label: string;
  /** The column of the grid that `trial` belongs in. */
  column: string;
  base?: ScoredTrial;
  trial: ScoredTrial;
}

export type Result = "lost" | "won" | "tied" | "alone";

export const SIGNS: Record<Result, string> = { lost: "▼", won: "▲", tied: "=", alone: "○" };

export function resultOf({ base, trial }: Pair): Result {
  if (!base) return "alone";
  const difference = trial.outcome.score - base.outcome.score;
  return difference === 0 ? "tied" : difference > 0 ? "won" : "lost";
}

export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return groups;
}
