import { type Random, shuffled } from "../domain/random.ts";
import type { Prospect } from "./baseline.ts";

/** More visits than this add little, since a task's history is only a few trials long. */
const ROUNDS = 4;
/** A task with this share of the best task's promise is visited in every round. */
const FULL_PROMISE = 2 / 3;
/** Scouting ends, at the latest, after as many trials as the target gain needs to add this many passes. */
const MOST_GAINED = 6;

/** The tasks on which to run the candidate alone. They are fixed in advance, so that results may come in any order. */
export function scoutingRoute(prospects: readonly Prospect[], targetGain: number, random: Random): Prospect[] {
  const full = FULL_PROMISE * prospects.reduce((best, { promise }) => Math.max(best, promise), 0);
  const most = Math.ceil(MOST_GAINED / targetGain);
  let route: Prospect[] = [];
  for (let round = 0; round < ROUNDS && route.length < most; round++) {
    const visits = prospects.filter(({ promise }) => random() < (promise / full) ** 2);
    route = route.concat(shuffled(visits, random));
  }
  return route.slice(0, most);
}
