import { z } from "zod";

/** The `gate:` section of evolve.yaml. */
export const policySchema = z.strictObject({
  alpha: z
    .number()
    .min(0.0001)
    .max(0.25)
    .default(0.05)
    .describe("How often, at most, a candidate that is neither better nor cheaper is promoted."),
  lifetimeAlpha: z
    .number()
    .min(0.001)
    .max(0.5)
    .optional()
    .describe("The chance, at most, of any false promotion over the life of a held-out set. Its tests share this."),
  targetGain: z
    .number()
    .min(0.02)
    .max(0.5)
    .default(0.15)
    .describe(
      "The gain in mean score that the gate sets out to find. Half the gain takes about four times the trials.",
    ),
  margin: z
    .number()
    .min(0.01)
    .max(0.5)
    .default(0.1)
    .describe("A cheaper candidate must be shown to lose less than this much mean score."),
  costMetric: z
    .enum(["usd", "tokens", "turns", "time", "none"])
    .default("usd")
    .describe("What a cost win saves. With `none`, candidates are judged on quality alone."),
  maxCostRise: z
    .number()
    .min(0)
    .default(0.5)
    .describe("Veto a better candidate whose mean cost is shown to rise by more than this share: 0.5 is 50%."),
  maxSlide: z
    .number()
    .min(0)
    .max(1)
    .default(0.1)
    .describe("Veto a cost win once a chain of them has lost more than this much mean score, beyond noise."),
  maxFaultRate: z
    .number()
    .min(0.01)
    .max(0.9)
    .default(0.2)
    .describe("Stop without a promotion once faults are shown to void more than this share of attempts."),
  maxPairs: z.int().min(6).max(20_000).default(400).describe("Close an undecided test after this many pairs."),
  scouting: z
    .boolean()
    .default(true)
    .describe("First run the candidate alone against the incumbent's history, and drop it if it shows nothing."),
  historyDays: z
    .number()
    .min(0)
    .default(14)
    .describe("Leave the incumbent's trials out of its history once they are this many days old."),
});

export type Policy = z.infer<typeof policySchema>;
export type PolicyInput = z.input<typeof policySchema>;

/** The limits that let more through as they grow. The other keys change what a test spends, not what it proves. */
const LIMITS = {
  alpha: "a rate of false promotions",
  margin: "a loss of quality in a cost win",
  maxCostRise: "a rise in cost",
  maxSlide: "a slide in quality over cost wins",
  maxFaultRate: "a share of faults",
} as const;

/** The ways in which a record's policy lets through what the project's would not. */
export function weakerThan(recorded: Policy, project: Policy): string[] {
  const ways = (Object.keys(LIMITS) as (keyof typeof LIMITS)[])
    .filter((key) => recorded[key] > project[key])
    .map(
      (key) => `It allows ${LIMITS[key]} of ${recorded[key]}, and the project allows ${project[key]} (gate.${key}).`,
    );
  if (recorded.costMetric !== project.costMetric) {
    ways.push(
      `It measures cost as "${recorded.costMetric}", and the project as "${project.costMetric}" (gate.costMetric).`,
    );
  }
  return ways;
}
