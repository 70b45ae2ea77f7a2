import type { PinnedTask } from "../domain/task.ts";
import type { ScoredTrial } from "../domain/trial.ts";

/** A train trial with its task. */
export interface Case {
  trial: ScoredTrial;
  task: PinnedTask;
}

export const passed = ({ trial }: Case): boolean => trial.outcome.score === 1;

export function onePerTask(cases: Case[]): Case[] {
  const seen = new Set<string>();
  return cases.filter(({ task }) => !seen.has(task.id) && seen.add(task.id));
}
