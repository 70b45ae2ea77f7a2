import { median } from "simple-statistics";
import { z } from "zod";
import { digestOf, digestSchema } from "../domain/digest.ts";
import type { Policy } from "../domain/policy.ts";
import { type HoldoutUse, riskAfter, riskOf } from "../gate/campaign.ts";
import { readStored } from "./documents.ts";
import { writeJson } from "./durable.ts";
import { layoutOf } from "./layout.ts";

type Named = { id: string; prompt: string };

/** Enough of a task to know it under another id, or in other words. */
const shownTaskSchema = z.object({
  id: z.string(),
  prompt: z.string(),
  start: digestSchema,
  /** Covers its hidden files and its own checks. */
  grading: digestSchema,
  hasFiles: z.boolean(),
});
export type ShownTask = z.infer<typeof shownTaskSchema>;

/** The tasks that a proposer has been shown, and those that were held out meanwhile. */
export type KnownTasks = Record<"shown" | "unseen", ShownTask[]>;

const taskUseSchema = z.object({
  schemaVersion: z.literal(1),
  /** The tasks that a proposer has been shown. */
  trained: z.array(z.string()),
  shown: z.array(shownTaskSchema).optional(),
  unseen: z.array(shownTaskSchema).optional(),
  /** How many candidates each held-out task has judged. */
  judged: z.record(z.string(), z.int()),
  /** For each, the chance at most that any of those tests gave a false promotion. */
  risk: z.record(z.string(), z.number()).optional(),
});

/** How far a home has used up its tasks. A task is known by its id and prompt together. */
export async function openTaskUse(home: string, policy: Policy) {
  const file = layoutOf(home).taskUse;
  const use = (await readStored(file, taskUseSchema)) ?? { schemaVersion: 1, trained: [], judged: {} };
  const trained = new Set(use.trained);
  const riskAt = (key: string): number => riskOf({ judged: use.judged[key] ?? 0, risk: use.risk?.[key] }, policy);
  const useOf = (tasks: readonly Named[]): Required<HoldoutUse> => {
    const typical = (of: (key: string) => number): number => (tasks.length > 0 ? median(tasks.map(keyOf).map(of)) : 0);
    return { judged: Math.ceil(typical((key) => use.judged[key] ?? 0)), risk: typical(riskAt) };
  };
  return {
    wasTrainedOn: (task: Named): boolean => trained.has(keyOf(task)),
    /** That of a typical one of these tasks, so a set is new once most of its tasks are. */
    useOf,
    known: (): KnownTasks => ({ shown: use.shown ?? [], unseen: use.unseen ?? [] }),
    async train(tasks: ShownTask[], heldOut: ShownTask[]): Promise<void> {
      for (const task of tasks) trained.add(keyOf(task));
      use.shown = newestOf([...(use.shown ?? []), ...tasks]);
      use.unseen = newestOf([...(use.unseen ?? []), ...heldOut]).filter((task) => !trained.has(keyOf(task)));
      use.trained = [...trained];
      await writeJson(file, use);
    },
    async judge(tasks: readonly Named[], alpha: number): Promise<HoldoutUse> {
      const keys = tasks.map(keyOf);
      use.risk = { ...use.risk, ...Object.fromEntries(keys.map((key) => [key, riskAfter(riskAt(key), alpha)])) };
      for (const key of keys) use.judged[key] = (use.judged[key] ?? 0) + 1;
      await writeJson(file, use);
      return useOf(tasks);
    },
  };
}

const newestOf = (tasks: ShownTask[]): ShownTask[] => [...new Map(tasks.map((task) => [keyOf(task), task])).values()];

const keyOf = ({ id, prompt }: Named): string => `${id} ${digestOf(prompt).slice(0, 12)}`;
