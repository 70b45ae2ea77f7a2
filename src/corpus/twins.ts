import { digestOfJson } from "../domain/digest.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { KnownTasks, ShownTask } from "../store/task-use.ts";
import { nearestEarlier } from "./similar.ts";

/** How alike two prompts must be: the more else their tasks share, the less. */
const LIKENESS = { startOrChecks: 0.7, both: 0.5, bothAndRare: 0.3 };

/**
 * Each new held-out task that a proposer has been shown under another id or in other words, with the task that it was.
 * What a shown task shares with one that was already held out is the corpus's template, and makes no twin.
 */
export function shownTwins(heldOut: PinnedTask[], { shown, unseen }: KnownTasks): Map<PinnedTask, ShownTask> {
  const templates = new Set(unseen.map(bodyOf));
  const cleared = new Set(unseen.map(({ id, prompt }) => `${id}\n${prompt}`));
  const added = heldOut.filter(({ id, prompt }) => !cleared.has(`${id}\n${prompt}`));
  if (added.length === 0) return new Map();

  const all = [...shown, ...unseen, ...added.map(shownTask)];
  const first = all.length - added.length;
  const prompts = all.map(({ prompt }) => prompt);
  const nearest = (compare: (earlier: number, later: number) => boolean, least: number) =>
    nearestEarlier(prompts, (earlier, later) => earlier < first && later >= first && compare(earlier, later), least);
  const toUnseen = new Map(
    nearest((earlier) => earlier >= shown.length, 0).map((pair) => [pair.later, pair.similarity]),
  );
  const alike = (also: (old: ShownTask, task: ShownTask) => boolean, least: number) => {
    const pairs = nearest(
      (old, task) => old < shown.length && also(all[old] as ShownTask, all[task] as ShownTask),
      least,
    );
    const nearer = pairs.filter(({ later, similarity }) => similarity > (toUnseen.get(later) ?? 0));
    return new Map(nearer.map(({ earlier, later }) => [added[later - first], shown[earlier]]));
  };
  const reworded = [
    alike((old, task) => old.start === task.start || old.grading === task.grading, LIKENESS.startOrChecks),
    alike((old, task) => bodyOf(old) === bodyOf(task), LIKENESS.both),
    alike((old, task) => bodyOf(old) === bodyOf(task) && !templates.has(bodyOf(task)), LIKENESS.bothAndRare),
  ];
  // Files and checks that one shown task alone had identify it, whatever its prompt says now.
  const copied = (task: ShownTask): ShownTask | undefined => {
    const same = templates.has(bodyOf(task)) ? [] : shown.filter((old) => bodyOf(old) === bodyOf(task));
    const isUnique = task.hasFiles && new Set(same.map(({ prompt }) => prompt)).size === 1;
    return same.find(({ prompt }) => isUnique || prompt === task.prompt);
  };
  return new Map(
    added.flatMap((task) => {
      const twin = copied(shownTask(task)) ?? reworded.find((twins) => twins.has(task))?.get(task);
      return twin ? [[task, twin]] : [];
    }),
  );
}

export const shownTask = ({ id, prompt, bindings, checks, workspace, hidden }: PinnedTask): ShownTask => ({
  id,
  prompt,
  start: bindings.start,
  grading: digestOfJson([bindings.hidden, checks.filter(({ rule }) => !rule)]),
  hasFiles: workspace.length + hidden.length > 0,
});

const bodyOf = ({ start, grading }: ShownTask): string => start + grading;
