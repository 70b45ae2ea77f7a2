/**
 * How many tasks that never start a verdict can go without: a fifth, or two of a small corpus, but under half.
 * When more than that fail, the cause is likely the machine, and the rest are no longer the corpus.
 */
export const mostLeftOut = (tasks: number): number =>
  Math.min(Math.max(2, Math.floor(tasks / 5)), Math.ceil(tasks / 2) - 1);
