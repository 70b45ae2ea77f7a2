import type { TrialJob, TrialResult } from "./trial.ts";

/** Where a test stands. */
export interface Leaning {
  phase: "scouting" | "pairs" | "done";
  pairs: number;
  /** From 0, where the test starts, to 1, where it promotes. */
  evidence: number;
  gain?: number;
}

/** What a run tells whoever watches it. */
export type RunEvent =
  /** A step begins. `trials` is how many it is expected to take. */
  | { type: "stage"; name: string; generation?: string; trials?: number }
  | { type: "note"; text: string }
  | { type: "trial-started"; job: TrialJob }
  | { type: "trial-finished"; result: TrialResult; spent: { usd: number; trials: number } }
  | { type: "leaning"; leaning: Leaning; moreTrials?: number };

export type OnEvent = (event: RunEvent) => void;
