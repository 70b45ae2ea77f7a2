import type { Leaning, Progress } from "./progress.ts";
import type { TrialJob, TrialResult } from "./trial.ts";

/** What a run tells whoever watches it. */
export type RunEvent =
  /** A step begins. `trials` is how many it is expected to take. */
  | { type: "stage"; name: string; generation?: string; trials?: number }
  | { type: "note"; text: string }
  | { type: "trial-started"; job: TrialJob }
  | { type: "trial-finished"; result: TrialResult; spent: { usd: number; trials: number } }
  | { type: "leaning"; leaning: Leaning; moreTrials: number }
  /** All of the above summed up, after each and twice a second. It is `undefined` once the run is over. */
  | { type: "progress"; progress: Progress | undefined };

export type OnEvent = (event: RunEvent) => void;
