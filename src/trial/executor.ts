import type { TrialJob, TrialResult } from "../domain/trial.ts";

/** Runs trials: on this machine, or through a queue. */
export interface Executor {
  /** How many trials can run at once. */
  readonly slots: number;
  /** Set by its user, and called when `slots` has changed, as it does when workers come and go. */
  onResize?: () => void;
  /**
   * The trials of one call run on one machine and start in the order given. Faults and cancellations are results,
   * and a result's artifacts are in the home's blobs by the time it resolves.
   */
  run(jobs: TrialJob[], signal: AbortSignal): Promise<TrialResult>[];
  /** The result of a trial that an earlier driver started, if that trial has outlived it. */
  adopt(id: string, signal: AbortSignal): Promise<TrialResult | undefined>;
  close(): Promise<void>;
}
