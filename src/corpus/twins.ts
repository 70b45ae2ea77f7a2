import { digestOfJson } from "../domain/digest.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { KnownTasks, ShownTask } from "../store/task-use.ts";
import { nearestEarlier } from "./similar.ts";

/** Enough likeness for two prompts whose tasks are otherwise the same. */
const LEAST_LIKENESS = 0.3;

/**
 * Each new held-out task that a proposer has been shown under another id or in other words, with the task that it was.
 * What a shown task shares with one that was already held out is the corpus's template, and makes no twin.
 */
export function shownTwins(heldOut: PinnedTask[], { shown, unseen }: KnownTasks): Map<PinnedTask, ShownTask> {
  const templates = { prompts: new Set(unseen.map(({ prompt }) => prompt)), bodies: new Set(unseen.map(bodyOf)) };
  const cleared = new Set(unseen.map(({ id, prompt }) => `${id}\n${prompt}`));
  const added = heldOut.filter(({ id, prompt }) => !cleared.has(`${id}\n${prompt}`));
  if (added.length === 0) return new Map();

  const known = [...shown, ...unseen];
  const all = [...known, ...added.map(shownTask)];
  const alike = (also: (old: ShownTask, task: ShownTask) => boolean, least?: number) => {
    const compare = (earlier: number, later: number): boolean =>
      earlier < shown.length && later >= known.length && also(all[earlier] as ShownTask, all[later] as ShownTask);
    const pairs = nearestEarlier(
      all.map(({ prompt }) => prompt),
      compare,
      least,
    );
    return new Map(pairs.map(({ earlier, later }) => [added[later - known.length], shown[earlier]]));
  };
  const reworded = alike(
    (old, task) => bodyOf(old) === bodyOf(task) && !templates.bodies.has(bodyOf(task)),
    LEAST_LIKENESS,
  );
  const retouched = alike(
    (old, task) => !templates.prompts.has(task.prompt) && (old.start === task.start || old.grading === task.grading),
  );
  // Files and checks that one shown task alone had identify it, whatever its prompt says now.
  const copied = (task: ShownTask): ShownTask | undefined => {
    const same = templates.bodies.has(bodyOf(task)) ? [] : shown.filter((old) => bodyOf(old) === bodyOf(task));
    const isUnique = task.hasFiles && new Set(same.map(({ prompt }) => prompt)).size === 1;
    return same.find(({ prompt }) => isUnique || prompt === task.prompt);
  };
  return new Map(
    added.flatMap((task) => {
      const twin = copied(shownTask(task)) ?? retouched.get(task) ?? reworded.get(task);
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
