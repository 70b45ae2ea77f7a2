import type { Generation } from "../domain/generation.ts";
import { ageInDays } from "../domain/time.ts";
import type { Knowledge } from "../screen/knowledge.ts";

const FIRST_WAIT_DAYS = 0.5;

/**
 * A train task that only faults is set aside, but the cause may be an outage of a registry or a provider. So it is
 * tried again on the next night, and each time that it faults again the wait doubles.
 */
export function retryFaultedTasks(knowledge: Knowledge, generations: Generation[], now = new Date()): void {
  /** By task: how many generations in a row it has faulted in, and when the last of them ended. */
  const faults = new Map<string, { times: number; at?: string }>();
  for (const { train, edit, outcome } of generations) {
    const scores = new Map(
      [...(train?.scores ?? []), ...(edit?.screening?.scores ?? [])].map((one) => [one.task, one]),
    );
    for (const { task, score } of scores.values()) {
      if (score === undefined) faults.set(task, { times: (faults.get(task)?.times ?? 0) + 1, at: outcome?.createdAt });
      else if (faults.has(task)) faults.set(task, { times: 0 });
    }
    for (const { task } of edit?.unfair ?? []) faults.delete(task);
  }
  for (const [id, { times, at }] of faults) {
    const task = knowledge.tasks.get(id);
    // A date in the future came from a wrong clock.
    const hasWaited = at !== undefined && Math.abs(ageInDays(at, now)) >= FIRST_WAIT_DAYS * 2 ** (times - 1);
    // It must run once more before a proposer is paid to work on it.
    if (task?.setAside && (times === 0 || hasWaited)) Object.assign(task, { setAside: false, current: false });
  }
}
