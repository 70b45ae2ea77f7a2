import { z } from "zod";
import type { ScoredTrial } from "./trial.ts";
import type { Interval } from "./verdict.ts";
import { dollars, duration, points } from "./words.ts";

export type BetterSide = "higher" | "lower";

interface Metric {
  label: string;
  better: BetterSide;
  /** Unknown is not zero: a pair in which either figure is missing is left out of this metric. */
  of(trial: ScoredTrial): number | undefined;
}

const METRICS: Record<string, Metric> = {
  score: { label: "score", better: "higher", of: ({ outcome }) => outcome.score },
  usd: { label: "dollars", better: "lower", of: ({ usage }) => usage.usd },
  inputTokens: { label: "input tokens", better: "lower", of: ({ usage }) => usage.tokens?.input },
  outputTokens: { label: "output tokens", better: "lower", of: ({ usage }) => usage.tokens?.output },
  cacheReadTokens: { label: "cache read tokens", better: "lower", of: ({ usage }) => usage.tokens?.cacheRead },
  cacheWriteTokens: { label: "cache write tokens", better: "lower", of: ({ usage }) => usage.tokens?.cacheWrite },
  thinkingTokens: { label: "thinking tokens", better: "lower", of: ({ usage }) => usage.tokens?.thinking },
  turns: { label: "turns", better: "lower", of: ({ usage }) => usage.turns },
  toolCalls: { label: "tool calls", better: "lower", of: ({ counts }) => counts.toolCalls },
  outputBytes: { label: "output bytes", better: "lower", of: ({ counts }) => counts.outputBytes },
  seconds: { label: "time", better: "lower", of: ({ seconds }) => seconds },
  linesChanged: { label: "lines changed", better: "lower", of: ({ counts }) => counts.linesChanged },
  questions: { label: "questions", better: "lower", of: ({ counts }) => counts.questions },
};

export const METRIC_NAMES = Object.keys(METRICS);
export const CHECK_PREFIX = "check.";

/** Every figure that is known of a trial. A number that several of its checks emit is summed. */
export function metricsOf(trial: ScoredTrial): Record<string, number> {
  const figures: Record<string, number> = {};
  for (const [name, { of }] of Object.entries(METRICS)) {
    const value = of(trial);
    if (value !== undefined) figures[name] = value;
  }
  for (const [name, value] of trial.outcome.checks.flatMap(({ metrics = {} }) => Object.entries(metrics))) {
    figures[CHECK_PREFIX + name] = (figures[CHECK_PREFIX + name] ?? 0) + value;
  }
  return figures;
}

/** A number that a check emits has no better side until one is stated. */
export const betterSideOf = (metric: string, stated: Record<string, BetterSide>): BetterSide | undefined =>
  stated[metric] ?? METRICS[metric]?.better;

export const labelOf = (metric: string): string => METRICS[metric]?.label ?? metric;

export function describeValue(metric: string, value: number): string {
  if (metric === "score") return `${(100 * value).toFixed(0)}%`;
  if (metric === "usd") return value > 0 && value < 0.01 ? `$${value.toPrecision(2)}` : dollars(value);
  if (metric === "seconds") return value < 1 ? `${(1000 * value).toFixed(0)} ms` : duration(value);
  return value.toLocaleString(
    "en",
    Math.abs(value) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );
}

interface Difference {
  metric: string;
  pairs: number;
  difference: Interval;
  widened?: Interval;
}

/** A cell's difference with its interval. A difference in score is in points. */
export function describeChange({ metric, pairs, difference, widened = difference }: Difference): string {
  const signed = (value: number): string =>
    metric === "score" ? points(value) : (value < 0 ? "-" : "+") + describeValue(metric, Math.abs(value));
  const { estimate, low, high } = widened;
  // Pairs that all agree give an interval of no width, which would read as certainty.
  const range = low < high ? `${signed(low)} to ${signed(high)}` : pairs > 1 ? `in all ${pairs} pairs` : "in 1 pair";
  return `${signed(estimate)}${metric === "score" ? " points" : ""} (${range})`;
}

const metricSchema = z.string().refine((name) => METRIC_NAMES.includes(name) || name.startsWith(CHECK_PREFIX), {
  error: ({ input }) => `"${input}" is no metric; use one of ${METRIC_NAMES.join(", ")}, or ${CHECK_PREFIX}<name>`,
});

/** A record's own message for a bad key would hide the metric's. */
const byMetric = <Value extends z.ZodType>(value: Value) =>
  z
    .record(metricSchema, value, {
      error: (issue) => (issue.code === "invalid_key" ? issue.issues[0]?.message : undefined),
    })
    .default({});

const LIMIT_FORM = 'expected a number, or a share of the baseline such as "+10%"';

export const benchSettingsSchema = z
  .strictObject({
    runs: z.int().positive().max(10_000).default(3).describe("Trials of each arm on each task."),
    alpha: z.number().min(0.01).max(0.2).default(0.05).describe("How often identical arms may yield any claim."),
    margin: z.number().positive().lt(1).default(0.2).describe("The loss of score that exit 0 must rule out."),
    maxCostRise: z
      .number()
      .min(0)
      .default(0.5)
      .describe("With no gain in score, a proven rise in dollars beyond this share exits 1."),
    failOn: z.array(metricSchema).default([]).describe("Metrics, beside the score, in which a proven loss exits 1."),
    limits: byMetric(z.union([z.number(), z.string().regex(/^[+-]?\d+(\.\d+)?%$/, LIMIT_FORM)], LIMIT_FORM)).describe(
      "Bounds on a candidate's mean for one trial. They take no test, so they suit exact counts.",
    ),
    scorecard: byMetric(z.number()).describe("Means to aim for. They never change the verdict."),
    better: byMetric(z.enum(["higher", "lower"])).describe("The better side of a number that a check emits."),
  })
  .superRefine(({ failOn, limits, scorecard, better }, context) => {
    for (const metric of new Set([...failOn, ...Object.keys({ ...limits, ...scorecard })])) {
      if (betterSideOf(metric, better) || !metric.startsWith(CHECK_PREFIX)) continue;
      context.addIssue(
        `say which side of ${metric} is better, as in \`better: { ${metric}: higher }\` under \`bench\``,
      );
    }
  });
export type BenchSettings = z.infer<typeof benchSettingsSchema>;

const armSpecSchema = z
  .strictObject({
    targets: z.enum(["incumbent", "none"]).optional().describe("What the arm starts from. Default: the incumbent."),
    ref: z.string().optional().describe("Start from the targets of this git branch, tag or commit."),
    overlay: z.string().optional().describe("A folder of changes to lay on top."),
    agent: z
      .record(z.string(), z.unknown())
      .optional()
      .describe("Keys that replace the project's agent's. With another `kind`, the whole agent."),
    notes: z.boolean().optional().describe("The agent first writes notes for itself, then does the task with them."),
  })
  .refine(({ targets, ref }) => !targets || !ref, "give `targets` or `ref`, not both");
export type ArmSpec = z.infer<typeof armSpecSchema>;

export const armsSchema = z.record(z.string(), armSpecSchema);
