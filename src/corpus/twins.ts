import { digestOfJson } from "../domain/digest.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { KnownTasks, ShownTask } from "../store/task-use.ts";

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

const LEAST_SIMILARITY = 0.7;

/**
 * For each text, the earlier one that is most like it, if any is near. Likeness is the share of words and word pairs
 * that two texts have in common, leaving out those that many have: a template makes no two tasks alike.
 */
export function nearestEarlier(
  texts: readonly string[],
  compare: (earlier: number, later: number) => boolean,
  least = LEAST_SIMILARITY,
): { earlier: number; later: number; similarity: number }[] {
  const all = texts.map(featuresOf);
  const counts = new Map<string, number>();
  for (const features of all) for (const feature of features) counts.set(feature, (counts.get(feature) ?? 0) + 1);
  const most = mostAlike(texts.length);
  const rare = all.map((features) => features.filter((feature) => (counts.get(feature) ?? 0) <= most));

  const holders = new Map<string, number[]>();
  return rare.flatMap((features, later) => {
    const shared = new Map<number, number>();
    for (const feature of features) {
      if (counts.get(feature) === 1) continue;
      const before = holders.get(feature) ?? [];
      for (const earlier of before) shared.set(earlier, (shared.get(earlier) ?? 0) + 1);
      before.push(later);
      holders.set(feature, before);
    }
    let nearest = { earlier: -1, later, similarity: 0 };
    for (const [earlier, common] of shared) {
      const similarity = common / (features.length + (rare[earlier]?.length ?? 0) - common);
      if (similarity > nearest.similarity && compare(earlier, later)) nearest = { earlier, later, similarity };
    }
    return nearest.similarity >= least ? [nearest] : [];
  });
}

/** What more tasks than this have in common is the corpus's template. The limit also bounds the work for each task. */
export const mostAlike = (tasks: number): number => Math.max(4, Math.min(tasks / 4, 50));

function featuresOf(text: string): string[] {
  // Scripts that put no space between words are taken a character at a time.
  const words =
    text
      .normalize("NFC")
      .toLowerCase()
      .match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}_]+/gu) ?? [];
  return [...new Set([...words, ...words.slice(1).map((word, index) => `${words[index]} ${word}`)])];
}
