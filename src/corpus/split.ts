import { seedFrom } from "../domain/random.ts";
import type { Split } from "../domain/task.ts";

// Any nine consecutive numbers hold three of these, and tasks that cycle through two to eight kinds still mix.
const CYCLE = 9;
const TRAIN_PLACES = [0, 4, 8];

/**
 * A third of all ids are for training. The split depends on the id alone, so adding a task moves no other. Ids that
 * differ only in a closing number take turns, so that a small numbered corpus is never split badly by chance.
 */
export function defaultSplit(id: string): Split {
  const number = /\d{1,9}$/.exec(id);
  const place = (seedFrom(id.slice(0, number?.index)) + Number(number?.[0] ?? 0)) % CYCLE;
  return TRAIN_PLACES.includes(place) ? "train" : "holdout";
}
