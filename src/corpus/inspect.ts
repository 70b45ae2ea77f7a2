import { existsSync } from "node:fs";
import type { PinnedTask } from "../domain/task.ts";
import { some } from "../domain/words.ts";
import { isSecret } from "./files.ts";
import { mostAlike, nearestEarlier } from "./twins.ts";

const SEVERITIES = {
  "duplicate-id": "error",
  "cannot-start": "error",
  "hidden-visible": "error",
  "passes-untouched": "error",
  "fails-on-solution": "error",
  flaky: "error",
  "breaks-rule": "warning",
  "never-passed": "warning",
  "free-points": "warning",
  "missing-program": "warning",
  "near-duplicate": "warning",
  "too-small": "warning",
} as const;

/** An error makes the task's scores worthless. A warning weakens them. */
export interface Finding {
  kind: keyof typeof SEVERITIES;
  severity: "error" | "warning";
  /** The ids that it is about; none if it is about the whole corpus. */
  tasks: string[];
  message: string;
}

/** All that can be found without running anything. */
export function inspectCorpus(tasks: readonly PinnedTask[]): Finding[] {
  return [
    ...tasks.flatMap((task) => [...missingMounts(task), ...visibleHidden(task, task.workspace)]),
    ...nearDuplicates(tasks),
  ];
}

export function finding(kind: Finding["kind"], tasks: string[], message: string): Finding {
  return { kind, severity: SEVERITIES[kind], tasks, message };
}

/** Hidden files whose content is among `start`, under any name. */
export function visibleHidden(task: PinnedTask, start: readonly { path: string; digest: string }[]): Finding[] {
  if (task.hidden.length === 0) return [];
  const paths = new Map(start.map(({ digest, path }) => [digest, path]));
  const visible = task.hidden
    .filter((file) => paths.has(file.digest) && isSecret(file))
    .map(({ path, digest }) => (paths.get(digest) === path ? path : `${path} (as ${paths.get(digest)})`));
  if (visible.length === 0) return [];
  const message = `Hidden files are visible in the start state: ${some(visible)}. Remove each from the start state. If the agent may read one, remove it from hidden/ instead: evolve undoes the agent's edits to tests anyway.`;
  return [finding("hidden-visible", [task.id], message)];
}

function missingMounts({ id, environment }: PinnedTask): Finding[] {
  return (environment.mounts ?? [])
    .filter(({ from }) => !existsSync(from))
    .map(({ from }) => finding("cannot-start", [id], `The mount ${from} does not exist.`));
}

/** What is learnt on a train task carries over to its twin, so a gain there says nothing about other work. */
function nearDuplicates(tasks: readonly PinnedTask[]): Finding[] {
  const found = new Map<PinnedTask, Finding>();
  const report = (first: PinnedTask | undefined, task: PinnedTask | undefined, how: string): void => {
    if (!first || !task || found.has(task)) return;
    const message = `Near-duplicates across splits (${first.split} and ${task.split}): ${how}. Put both in one split, or remove one.`;
    found.set(task, finding("near-duplicate", [first.id, task.id], message));
  };
  const reportGroups = (keyOf: (task: PinnedTask) => string, most: number, how: string): void => {
    const groups = new Map<string, PinnedTask[]>();
    for (const task of tasks) groups.get(keyOf(task))?.push(task) ?? groups.set(keyOf(task), [task]);
    for (const [first, ...rest] of groups.values()) {
      const inOtherSplit = rest.find(({ split }) => split !== first?.split);
      if (rest.length < most) report(first, inOtherSplit, how);
    }
  };

  reportGroups(({ digest }) => digest, tasks.length, "they are the same task");
  const prompts = tasks.map(({ prompt }) => prompt);
  for (const { earlier, later, similarity } of nearestEarlier(prompts, (a, b) => tasks[a]?.split !== tasks[b]?.split)) {
    report(tasks[earlier], tasks[later], `their prompts are ${Math.round(100 * similarity)}% alike`);
  }
  reportGroups(
    ({ id, hidden, bindings }) => (hidden.length > 0 ? bindings.start + bindings.hidden + bindings.checks : id),
    mostAlike(tasks.length),
    "they have the same start state and hidden checks",
  );
  return [...found.values()];
}
