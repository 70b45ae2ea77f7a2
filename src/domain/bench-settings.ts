import { z } from "zod";
import { betterSideOf, CHECK_PREFIX, METRIC_NAMES } from "./bench-metrics.ts";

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
