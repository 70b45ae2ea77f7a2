import { mean } from "simple-statistics";
import { betterSideOf } from "../domain/bench-metrics.ts";
import type { BenchSettings } from "../domain/bench-settings.ts";
import type { BenchResult, Limit } from "./result.ts";
import { pairsOf, type Row, valuesOf } from "./table.ts";

/** A limit that the baseline breaks as badly is known, and no regression. */
export function limitsOf(rows: Row[], arm: string, baseline: string, settings: BenchSettings): Limit[] {
  return Object.entries(settings.limits).map(([metric, stated]) => {
    const pairs = pairsOf(rows, arm, baseline, metric);
    if (pairs.arm.length === 0) return { arm, metric, status: "unmeasured" };
    const [value, before] = [mean(pairs.arm), mean(pairs.against)];
    const bound = typeof stated === "number" ? stated : before + (Math.abs(before) * Number.parseFloat(stated)) / 100;
    const within = (limit: number): boolean => isWithin(value, limit, metric, settings);
    const known = typeof stated === "number" && within(before);
    return { arm, metric, value, bound, status: within(bound) ? "kept" : known ? "known" : "broken" };
  });
}

export function scorecardOf(rows: Row[], arm: string, settings: BenchSettings): BenchResult["scorecard"] {
  return Object.entries(settings.scorecard).map(([metric, bound]) => {
    const values = valuesOf(rows, arm, metric);
    const value = values.length > 0 ? mean(values) : undefined;
    return { arm, metric, value, bound, met: value !== undefined && isWithin(value, bound, metric, settings) };
  });
}

function isWithin(value: number, bound: number, metric: string, { better }: BenchSettings): boolean {
  const excess = betterSideOf(metric, better) === "higher" ? bound - value : value - bound;
  return excess <= 1e-9 * Math.abs(bound);
}
