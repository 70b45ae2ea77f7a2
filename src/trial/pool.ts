import pLimit from "p-limit";
import { agentRunner } from "../agents/run.ts";
import type { TrialJob, TrialResult } from "../domain/trial.ts";
import { Workspaces } from "../workspace/workspaces.ts";
import { runTrial, type TrialContext } from "./run.ts";
import { SuspensionWatch } from "./suspension.ts";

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

type PoolOptions = Pick<TrialContext, "host" | "sandbox" | "gateway" | "blobs"> & { slots: number };

/** Runs trials on this machine. The next one starts as soon as any slot is free. */
export function openLocalPool({ slots, ...parts }: PoolOptions): Executor {
  const workspaces = new Workspaces(parts.host, parts.sandbox, slots);
  const suspension = new SuspensionWatch();
  const context: TrialContext = { ...parts, workspaces, suspension, runAgent: agentRunner(parts) };
  const limit = pLimit(slots);
  const closing = new AbortController();
  const unfinished = new Set<Promise<TrialResult>>();
  return {
    slots,
    run: (jobs, cancelled) =>
      jobs.map((job) => {
        const signal = AbortSignal.any([cancelled, closing.signal]);
        const result = new Promise<TrialResult>((resolve) => {
          // A trial that is cancelled while it waits ends at once, and needs no slot for that.
          const giveUp = () => resolve(runTrial(context, job, signal));
          if (signal.aborted) return giveUp();
          signal.addEventListener("abort", giveUp);
          limit(async () => {
            signal.removeEventListener("abort", giveUp);
            if (!signal.aborted) resolve(await runTrial(context, job, signal));
          });
        });
        unfinished.add(result);
        return result.finally(() => unfinished.delete(result));
      }),
    // A local trial dies with its driver.
    adopt: async () => undefined,
    async close() {
      closing.abort();
      await Promise.all(unfinished);
      suspension.close();
      await workspaces.close();
    },
  };
}
