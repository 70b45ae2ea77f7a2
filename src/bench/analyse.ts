import { mean, sum } from "simple-statistics";
import { type BenchSettings, betterSideOf } from "../domain/bench.ts";
import { clip, some } from "../domain/words.ts";
import { mostLeftOut } from "../gate/proof/state.ts";
import { cellsOf } from "./cells.ts";
import { diagnose } from "./diagnose.ts";
import {
  type ArmVerdict,
  type BenchArm,
  type BenchDecision,
  type BenchResult,
  type Limit,
  type Measurement,
  type Total,
  wholeCells,
} from "./result.ts";
import { ruleEffects } from "./rules.ts";
import { type BlockRow, pairsOf, type Slice, tableOf, valuesOf } from "./table.ts";
import { bestFirst, unstartedTasks, verdictOf } from "./verdict.ts";

/** What a result says of where it came from. */
type Origin = Pick<
  BenchResult,
  "id" | "kind" | "createdAt" | "simulated" | "warnings" | "stopped" | "judge" | "checkout"
>;

/** The gravest first. */
const DECISIONS: Record<BenchDecision, { title: string; exitCode: number }> = {
  unmeasured: { title: "Unmeasured", exitCode: 2 },
  regression: { title: "Regression", exitCode: 1 },
  insufficient_evidence: { title: "Not enough evidence", exitCode: 2 },
  improved: { title: "Improved", exitCode: 0 },
  no_regression: { title: "No regression", exitCode: 0 },
};

/** All that follows from a measurement. It does no I/O, and the same trials always give the same result. */
export function analyse(origin: Origin, measurement: Measurement, settings: BenchSettings): BenchResult {
  const { arms, tasks, trials } = measurement;
  const table = tableOf(measurement);
  const { corpus } = table;
  const names = arms.map(({ name }) => name);
  const [baseline = ""] = names;
  const cells = cellsOf(table, arms, settings);
  const whole = wholeCells({ cells });
  const candidates = arms.filter(({ role }) => role === "candidate");
  const limits = candidates.flatMap(({ name }) => limitsOf(corpus.rows, name, baseline, settings));
  const unstarted = [...unstartedTasks(measurement)].filter(([task]) => tasks.some(({ id }) => id === task));
  const wanted = tasks.length - (unstarted.length <= mostLeftOut(tasks.length) ? unstarted.length : 0);
  const verdicts = candidates.map((arm) =>
    verdictOf(arm, arms[0] as BenchArm, {
      corpus,
      tasks: wanted,
      cutShort: Boolean(origin.stopped),
      cells: whole,
      limits,
      settings,
    }),
  );
  const costs = trials.flatMap(({ usage, judgeUsd }) => [usage.usd ?? [], judgeUsd ?? []].flat());
  return {
    schemaVersion: 1,
    ...origin,
    warnings: [
      ...origin.warnings,
      ...unstarted.map(
        ([task, cause]) => `The task ${task} never ran. It faulted before its agent started: ${clip(cause, 300)}`,
      ),
    ],
    ...overall(bestFirst(verdicts, whole), baseline),
    alpha: settings.alpha,
    margin: settings.margin,
    spent: { trials: trials.length, ...(costs.length > 0 && { usd: sum(costs) }) },
    verdicts,
    limits,
    scorecard: names.flatMap((arm) => scorecardOf(corpus.rows, arm, settings)),
    diagnoses: arms.map((arm) => diagnose(arm, corpus.rows, measurement)),
    rules: ruleEffects(table, arms, settings),
    cells,
    totals: table.slices.flatMap((slice) => names.map((arm) => totalOf(slice, arm, table.metrics))),
    ...measurement,
  };
}

/** The gravest verdict sets the exit code, but a reader of several first wants to know which arm won. */
function overall(
  ranked: ArmVerdict[],
  baseline: string,
): Pick<BenchResult, "decision" | "winner" | "summary" | "exitCode"> {
  const [gravest] = Object.keys(DECISIONS).flatMap((one) => ranked.filter(({ decision }) => decision === one));
  const { decision = "no_regression", reasons = [] } = gravest ?? {};
  const { title, exitCode } = DECISIONS[decision];
  const [best, second] = ranked;
  if (!best || !second || decision === "unmeasured") return { decision, summary: `${title}. ${reasons[0]}`, exitCode };
  const winner = best.decision === "improved" ? best.arm : undefined;
  const lead = winner ? `Winner: ${best.reasons[0]}` : `No arm wins against ${baseline}.`;
  const alike = ranked.filter((verdict) => verdict.decision === decision).map(({ arm }) => arm);
  const rest = decision === "improved" ? "" : ` ${title} for ${some(alike)}.`;
  return { decision, winner, summary: lead + rest, exitCode };
}

function totalOf({ scope, rows }: Slice, arm: string, metrics: string[]): Total {
  const total: Total = { arm, scope, trials: rows.length, mean: {}, sum: {} };
  for (const metric of metrics) {
    const values = valuesOf(rows, arm, metric);
    if (values.length === 0) continue;
    total.sum[metric] = sum(values);
    total.mean[metric] = sum(values) / values.length;
  }
  return total;
}

/** A limit that the baseline breaks as badly is known, and no regression. */
function limitsOf(rows: BlockRow[], arm: string, baseline: string, settings: BenchSettings): Limit[] {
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

function scorecardOf(rows: BlockRow[], arm: string, settings: BenchSettings): BenchResult["scorecard"] {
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

/** The result for targets that are the same as in `ref`. It has no id, and is not stored. */
export function unchangedSince(ref: string, settings: BenchSettings): BenchResult {
  const origin: Origin = { id: "", kind: "bench", createdAt: new Date().toISOString(), simulated: false, warnings: [] };
  const empty = analyse(origin, { arms: [], tasks: [], blocks: [], trials: [], runs: 0 }, settings);
  const summary = `No regression. The targets are the same as in ${ref}, so no trial was run.`;
  return { ...empty, summary, spent: { trials: 0, usd: 0 } };
}
