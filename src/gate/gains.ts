import { sumSimple } from "simple-statistics";
import { type Random, shuffled } from "../domain/random.ts";

/** The pass rate of a task that a candidate has fixed. */
export const FIXED_RATE = 0.95;

/** Multiplies every task's odds by one factor, so that the mean pass rate moves by `gain`. */
export function evenly(rates: number[], gain: number): number[] {
  const wanted = sumSimple(rates) + gain * rates.length;
  return liftedUntil(rates, (lifted) => sumSimple(lifted) >= wanted);
}

/** Multiplies every rate's odds by the smallest factor that is `enough`. */
export function liftedUntil(rates: number[], enough: (lifted: number[]) => boolean): number[] {
  let [lifted, factor] = [rates, 1];
  for (let step = 256; step > 1.001; step = Math.sqrt(step)) {
    factor *= enough(lifted) ? 1 / step : step;
    lifted = rates.map((rate) => rate / (rate + (1 - rate) / factor));
  }
  return lifted;
}

/** Fixes tasks at random, or breaks them, until the mean pass rate has moved by `gain` or no task is left. */
export function onFew(rates: number[], gain: number, random: Random): number[] {
  const [sign, end] = gain > 0 ? [1, FIXED_RATE] : [-1, 1 - FIXED_RATE];
  const moved = [...rates];
  let owed = Math.abs(gain) * rates.length;
  for (const [task, rate] of shuffled([...rates.entries()], random)) {
    const move = Math.max(0, Math.min(owed, sign * (end - rate)));
    moved[task] = rate + sign * move;
    owed -= move;
  }
  return moved;
}
