import type { ScoredTrial } from "../../domain/trial.ts";

/** A trial beside the baseline's trial of the same task. A scouting trial has none. */
export interface Pair {
  /** Its place in the test, such as "Pair 3". */
  label: string;
  /** The column of the grid that `trial` belongs in. */
  column: string;
  base?: ScoredTrial;
  trial: ScoredTrial;
}
