import { metricsOf } from "../domain/bench.ts";
import { isScored, type ScoredTrial } from "../domain/trial.ts";
import type { Measurement, Scope } from "./result.ts";

/** A whole block, with each arm's trial by the arm's name. */
export interface BlockRow {
  task: string;
  arms: Map<string, { trial: ScoredTrial; figures: Record<string, number> }>;
}

export interface Slice {
  scope: Scope;
  tasks: number;
  rows: BlockRow[];
}

/** A measurement, indexed. */
export interface TrialTable {
  corpus: Slice;
  /** The corpus, then each tag, each two tags that meet, and each task. */
  slices: Slice[];
  metrics: string[];
}

/** Crossings grow with the square of a task's tags, so only the largest are kept. */
const MOST_CROSSINGS = 200;

export function tableOf({ tasks, blocks, trials }: Measurement): TrialTable {
  const scored = new Map(trials.filter(isScored).map((trial) => [trial.id, trial]));
  const rowsOf = new Map<string, BlockRow[]>(tasks.map(({ id }) => [id, []]));
  const metrics = new Set<string>();
  for (const block of blocks) {
    const arms: BlockRow["arms"] = new Map();
    for (const [arm, id] of Object.entries(block.trials)) {
      const trial = scored.get(id);
      if (trial) arms.set(arm, { trial, figures: metricsOf(trial) });
    }
    for (const { figures } of arms.values()) for (const metric of Object.keys(figures)) metrics.add(metric);
    rowsOf.get(block.task)?.push({ task: block.task, arms });
  }

  const slicesBy = (kind: Scope["kind"], namesOf: (task: (typeof tasks)[number]) => string[]): Slice[] => {
    const slices = new Map<string, Slice>();
    for (const task of tasks) {
      const rows = rowsOf.get(task.id) ?? [];
      for (const name of rows.length > 0 ? new Set(namesOf(task)) : []) {
        const slice = slices.get(name) ?? { scope: { kind, name }, tasks: 0, rows: [] };
        slice.tasks++;
        slice.rows.push(...rows);
        slices.set(name, slice);
      }
    }
    return [...slices.values()];
  };
  const whole = slicesBy("corpus", () => ["all"]);
  const crossed = slicesBy("cross", ({ tags }) => crossingsOf(tags)).sort((a, b) => b.tasks - a.tasks);
  return {
    corpus: whole[0] ?? { scope: { kind: "corpus", name: "all" }, tasks: 0, rows: [] },
    slices: [
      ...whole,
      ...slicesBy("tag", ({ tags }) => tags),
      ...crossed.slice(0, MOST_CROSSINGS),
      ...slicesBy("task", ({ id }) => [id]),
    ],
    metrics: [...metrics],
  };
}

export const valuesOf = (rows: BlockRow[], arm: string, metric: string): number[] =>
  rows.flatMap(({ arms }) => arms.get(arm)?.figures[metric] ?? []);

/** The figures of two arms, from the rows in which both are known. */
export function pairsOf(rows: BlockRow[], arm: string, against: string, metric: string) {
  const pairs = { arm: [] as number[], against: [] as number[], differences: [] as number[] };
  for (const { arms } of rows) {
    const [own, other] = [arms.get(arm)?.figures[metric], arms.get(against)?.figures[metric]];
    if (own === undefined || other === undefined) continue;
    pairs.arm.push(own);
    pairs.against.push(other);
    // Two sums of prices or weights may differ in their last bits alone.
    pairs.differences.push(Math.abs(own - other) <= 1e-12 * Math.abs(own) ? 0 : own - other);
  }
  return pairs;
}

function crossingsOf(tags: string[]): string[] {
  const sorted = [...new Set(tags)].sort();
  return sorted.flatMap((tag, index) => sorted.slice(index + 1).map((other) => `${tag} × ${other}`));
}
