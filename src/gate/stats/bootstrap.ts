import { mean, quantileSorted } from "simple-statistics";
import type { Random } from "../../domain/random.ts";
import type { Interval } from "../../domain/verdict.ts";

/** The mean of `values`, with the percentile bootstrap's interval at a confidence of 1 - `alpha`. */
export function bootstrapMean(values: number[], alpha: number, random: Random, resamples: number): Interval {
  const estimate = mean(values);
  if (values.every((value) => value === values[0])) return { estimate, low: estimate, high: estimate };
  const means = new Float64Array(resamples);
  for (let resample = 0; resample < resamples; resample++) {
    let total = 0;
    for (let draw = 0; draw < values.length; draw++) total += values[Math.floor(random() * values.length)] as number;
    means[resample] = total / values.length;
  }
  const sorted = Array.from(means.sort());
  return { estimate, low: quantileSorted(sorted, alpha / 2), high: quantileSorted(sorted, 1 - alpha / 2) };
}
