import { sum } from "simple-statistics";
import type { BenchSettings } from "../domain/bench-settings.ts";
import { clip } from "../domain/words.ts";
import { mostLeftOut } from "../gate/left-out.ts";
import { limitsOf, scorecardOf } from "./bounds.ts";
import { cellsOf } from "./cells.ts";
import { diagnose } from "./diagnose.ts";
import { reachOf } from "./reach.ts";
import type { ArmVerdict, BenchDecision, BenchResult, Measurement, Total } from "./result.ts";
import { type Slice, tableOf, valuesOf } from "./table.ts";
import { unstartedTasks } from "./unmeasured.ts";
import { verdictOf } from "./verdict.ts";

/** What a result says of where it came from. */
export type Origin = Pick<BenchResult, "id" | "kind" | "createdAt" | "simulated" | "warnings" | "stopped" | "judge">;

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
  const whole = cells.filter(({ scope }) => scope.kind === "corpus");
  const cases = arms
    .filter(({ role }) => role === "candidate")
    .map((arm) => ({
      arm: arm.name,
      limits: limitsOf(corpus.rows, arm.name, baseline, settings),
      reach: arms[0] && reachOf(arm, arms[0], corpus.rows),
    }));
  const unstarted = [...unstartedTasks(measurement)].filter(([task]) => tasks.some(({ id }) => id === task));
  const wanted = tasks.length - (unstarted.length <= mostLeftOut(tasks.length) ? unstarted.length : 0);
  const verdicts = cases.map((own) => verdictOf({ ...own, baseline, corpus, tasks: wanted, cells: whole, settings }));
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
    ...overall(verdicts),
    alpha: settings.alpha,
    margin: settings.margin,
    spent: { trials: trials.length, ...(costs.length > 0 && { usd: sum(costs) }) },
    verdicts,
    limits: cases.flatMap(({ limits }) => limits),
    scorecard: names.flatMap((arm) => scorecardOf(corpus.rows, arm, settings)),
    diagnoses: names.map((arm) => diagnose(arm, corpus.rows, measurement)),
    cells,
    totals: table.slices.flatMap((slice) => names.map((arm) => totalOf(slice, arm, table.metrics))),
    ...measurement,
  };
}

function overall(verdicts: ArmVerdict[]): Pick<BenchResult, "decision" | "summary" | "exitCode"> {
  const order = Object.keys(DECISIONS);
  const { decision, reasons } = verdicts.reduce((gravest, verdict) =>
    order.indexOf(verdict.decision) < order.indexOf(gravest.decision) ? verdict : gravest,
  );
  const { title, exitCode } = DECISIONS[decision];
  return { decision, summary: `${title}. ${reasons[0]}`, exitCode };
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
