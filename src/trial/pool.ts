import pLimit from "p-limit";
import { agentRunner } from "../agents/run.ts";
import type { TrialResult } from "../domain/trial.ts";
import { Workspaces } from "../workspace/workspaces.ts";
import type { Executor } from "./executor.ts";
import { runTrial, type TrialContext } from "./run.ts";
import { SuspensionWatch } from "./suspension.ts";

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
