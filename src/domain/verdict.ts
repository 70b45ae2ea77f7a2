import { z } from "zod";
import { policySchema } from "./policy.ts";

const count = z.int().min(0);

export const intervalSchema = z.strictObject({ estimate: z.number(), low: z.number(), high: z.number() });
export type Interval = z.infer<typeof intervalSchema>;

export const guardSchema = z.enum([
  "critical",
  "workflow",
  "lone_task",
  "slide",
  "cost_rise",
  "unused",
  "faults",
  "house_rule",
  "few_passes",
  "uneven_cost",
]);
export type GuardName = z.infer<typeof guardSchema>;

export const groundSchema = z.enum(["quality", "cost"]);
export type WinGround = z.infer<typeof groundSchema>;

/** How the pairs ended for the candidate, by score. `cheaper` counts those in which it cost less, where that is known. */
export const tallySchema = z.strictObject({ wins: count, losses: count, ties: count, cheaper: count.optional() });
export type PairTally = z.infer<typeof tallySchema>;

const findings = {
  /** Whole sentences. They may name held-out tasks, so the proposer must not see them. */
  reasons: z.array(z.string()).min(1),
  /**
   * Candidate less incumbent in mean score on these tasks. Missing without pairs. The interval holds under early
   * stopping. A promotion's estimate is too high, since its test stopped when the candidate was ahead.
   */
  gain: intervalSchema.optional(),
  /** The same for other work of which these tasks are a sample. Missing until pairs cover two tasks. */
  gainBeyondTasks: intervalSchema.optional(),
  /** The candidate's total cost over the incumbent's: 0.7 is a 30% saving. Missing when cost is unknown. */
  costRatio: z.number().optional(),
  /** In a cost win: the mean cost is proven lower with each trial counted up to this, in the policy's metric. */
  costCeiling: z.number().optional(),
  /** The tasks on which the candidate scored lower over their pairs. Older verdicts lack these three lists. */
  lostOn: z.array(z.string()).optional(),
  /** The tasks on which no pair was counted. */
  neverRan: z.array(z.string()).optional(),
  /** Those of `neverRan` that were left out, since they always faulted before their agent started. */
  couldNotStart: z.array(z.string()).optional(),
  /** The pairs that the verdict rests on. */
  pairs: count,
  /** Of those pairs. The first release did not store it, nor a promotion's `alpha` and `margin`. */
  tally: tallySchema.optional(),
  /** Every trial issued: scouting, pairs, and those voided or still in flight. */
  trials: count,
};

export const verdictSchema = z.discriminatedUnion("decision", [
  z.strictObject({
    decision: z.literal("promote"),
    ground: groundSchema,
    /** The test's error rate and, in a cost win, the loss of score that it ruled out. */
    alpha: z.number().optional(),
    margin: z.number().optional(),
    ...findings,
    gain: intervalSchema,
    /** The standard error of the gain, which the slide guard adds up over a chain of promotions. */
    gainError: z.number().min(0),
  }),
  z.strictObject({
    decision: z.literal("keep_incumbent"),
    /** What ended the test: scouting, pairs that showed nothing, or a guard. */
    stoppedBy: z.enum(["scouting", "futility", ...guardSchema.options]),
    ...findings,
  }),
  z.strictObject({
    decision: z.literal("insufficient_evidence"),
    /** About how many more trials would settle it. */
    moreTrials: count,
    /** False when only the budget ran out, so that the test can go on. */
    closed: z.boolean(),
    ...findings,
  }),
]);
export type Verdict = z.infer<typeof verdictSchema>;
export type Undecided = Extract<Verdict, { decision: "insufficient_evidence" }>;

const observationSchema = z.object({ score: z.number().min(0).max(1), cost: z.number().min(0).optional() });
export type Observation = z.infer<typeof observationSchema>;

export const gateResultSchema = observationSchema.extend({
  /** The changed paths that reached the model in this trial. Missing when that cannot be known. */
  used: z.array(z.string()).optional(),
  /** Whether the task was done, whatever became of the house rules. If missing, a score above one half is a pass. */
  passed: z.boolean().optional(),
  /** The house rules that the trial broke. Missing when it had none to keep. */
  broken: z.array(z.string()).optional(),
});
export type GateResult = z.infer<typeof gateResultSchema>;

export const gateTrialSchema = z.strictObject({
  id: count,
  task: z.string(),
  arm: z.enum(["incumbent", "candidate"]),
  /** The pair's place in the test, which it keeps when it is run again. Scouting trials have none. */
  pair: count.optional(),
});
export type GateTrial = z.infer<typeof gateTrialSchema>;

/** A `fault` may hide a result. A trial that is `unstarted` faulted before its agent began, and so hides none. */
export const voidCauseSchema = z.enum(["fault", "unstarted", "interrupted"]);
export type VoidCause = z.infer<typeof voidCauseSchema>;

/** A step whose results, or one of whose faults, the gate took into account. A `paused` pair had no stake on quality. */
const countedStepSchema = z.union([
  z.strictObject({ scout: z.string() }),
  z.strictObject({ pair: count, paused: z.boolean().optional() }),
]);
export type CountedStep = z.infer<typeof countedStepSchema>;
/** What was counted once this result was in, in order. Gate version 3 did not store it. */
const counted = z.array(countedStepSchema).optional();

/** One line of a test's log. With the setup, the log reproduces the verdict. */
export const gateEventSchema = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("issued"), trial: gateTrialSchema }),
  z.strictObject({ type: z.literal("finished"), id: count, result: gateResultSchema, counted }),
  z.strictObject({ type: z.literal("voided"), id: count, cause: voidCauseSchema, counted }),
]);
export type GateEvent = z.infer<typeof gateEventSchema>;

const gateTaskSchema = z.object({
  id: z.string(),
  /** The incumbent's earlier trials of this task, oldest first. */
  history: z.array(observationSchema).default([]),
  critical: z.boolean().default(false),
  tags: z.array(z.string()).default([]),
});
export type GateTask = z.infer<typeof gateTaskSchema>;

/** One earlier promotion, as the slide guard needs it. */
const linkSchema = z.strictObject({ gain: z.number(), error: z.number().min(0) });
export type ChainLink = z.infer<typeof linkSchema>;

/** What a test freezes. */
export const gateSetupSchema = z
  .strictObject({
    tasks: z
      .array(gateTaskSchema)
      .min(1)
      .refine((tasks) => new Set(tasks.map(({ id }) => id)).size === tasks.length, "Two tasks have the same id."),
    seed: z.int(),
    policy: policySchema.prefault({}),
    /** The changed targets whose text must reach the model. */
    changed: z.array(z.string()).default([]),
    /** The cost wins that led to the incumbent: see `chainOf`. */
    chain: z.array(linkSchema).default([]),
    /** The only ground on which the candidate can win, which then has all of `alpha`. Without it, the test tries both. */
    aim: groundSchema.optional(),
  })
  .refine(
    ({ aim, policy }) => aim !== "cost" || policy.costMetric !== "none",
    'A test cannot aim at cost while gate.costMetric is "none".',
  );
export type GateSetup = z.infer<typeof gateSetupSchema>;
export type GateSetupInput = z.input<typeof gateSetupSchema>;
