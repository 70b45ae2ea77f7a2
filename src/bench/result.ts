import { z } from "zod";
import { digestSchema } from "../domain/digest.ts";
import { splitSchema } from "../domain/task.ts";
import { trialResultSchema } from "../domain/trial.ts";
import { intervalSchema } from "../domain/verdict.ts";
import { readStored } from "../store/documents.ts";

const count = z.int().min(0);
const byMetric = z.record(z.string(), z.number());

/** A state of the repository. There is no branch on a detached HEAD. */
const checkoutSchema = z.object({ branch: z.string().optional(), commit: z.string(), dirty: z.boolean() });
export type Checkout = z.infer<typeof checkoutSchema>;

const benchArmSchema = z.object({
  name: z.string(),
  /** Candidates are judged against the baseline. The control is a second copy of it. */
  role: z.enum(["baseline", "candidate", "control", "reference"]),
  digest: digestSchema,
  agent: z.object({ kind: z.string(), version: z.string(), models: z.array(z.string()) }),
  skills: z.array(z.string()).optional(),
  /** The digests of each target, whole and without its front matter, and of the agent. Older results lack them. */
  targets: z.record(z.string(), z.object({ text: digestSchema, body: digestSchema })).optional(),
  agentDigest: digestSchema.optional(),
  /** A unified diff from the baseline's targets to this arm's. */
  diff: z.string().optional(),
  /** Where it came from, if it is a git ref or a side of a comparison. */
  checkout: checkoutSchema.optional(),
});
export type BenchArm = z.infer<typeof benchArmSchema>;

export const benchTaskSchema = z.object({
  id: z.string(),
  digest: digestSchema,
  bindings: z.record(z.string(), digestSchema),
  split: splitSchema,
  tags: z.array(z.string()),
  skill: z.string().optional(),
});

/** One run of one task, with a scored trial of every arm: its id, by the arm's name. */
const blockSchema = z.object({ task: z.string(), run: z.int(), trials: z.record(z.string(), z.string()) });
export type WholeBlock = z.infer<typeof blockSchema>;

/** A set of tasks. `cross` is those with both of two tags; it has totals and no cells. */
const scopeSchema = z.object({ kind: z.enum(["corpus", "tag", "cross", "task"]), name: z.string() });
export type Scope = z.infer<typeof scopeSchema>;

/** One arm against another, on one metric, in one scope. */
const cellSchema = z.object({
  arm: z.string(),
  against: z.string(),
  scope: scopeSchema,
  metric: z.string(),
  /** Whether the exit code rests on this cell. */
  decides: z.boolean(),
  pairs: count,
  means: z.object({ arm: z.number(), against: z.number() }),
  /** `arm` less `against`, with its bootstrap interval. */
  difference: intervalSchema,
  /** For a score over all tasks with no proven change: that interval, widened by what so few pairs could miss. */
  widened: intervalSchema.optional(),
  /** How far two copies of the baseline land apart here. Missing without a control. */
  floor: z.number().optional(),
  p: z.number(),
  /** `p` after Benjamini-Hochberg. A claim needs it to be at most `alpha`. */
  q: z.number(),
  /** The first three are claims; `changed` is for a metric with no better side. `same` means that every pair tied. */
  decision: z.enum(["better", "worse", "changed", "unconfirmed", "same", "unmeasured"]),
  /** For an unconfirmed cell: the runs of each task that would probably confirm a difference of this size. */
  runsNeeded: z.int().optional(),
  /** For a cell that is worse than the reference: whether the baseline had that gap too. */
  gap: z.enum(["known", "new"]).optional(),
});
export type Cell = z.infer<typeof cellSchema>;

const totalSchema = z.object({ arm: z.string(), scope: scopeSchema, trials: count, mean: byMetric, sum: byMetric });
export type Total = z.infer<typeof totalSchema>;

const tallySchema = z.object({ trials: count, passed: count });

const skillUseSchema = z.object({
  name: z.string(),
  loaded: tallySchema,
  notLoaded: tallySchema,
  /** Trials of tasks that expect this skill, those that reached it, and the median tool calls before they did. */
  expected: z.object({ trials: count, reached: count, after: z.number().optional() }),
});
export type SkillUse = z.infer<typeof skillUseSchema>;

/** One thing that went wrong in an arm's trials. */
const failureTotalSchema = z.object({
  kind: z.enum(["check", "message", "rule", "cap", "exit", "skill"]),
  /** Of the check, rule, cap or skill; or what a check said; or the agent's exit code. */
  name: z.string(),
  /** Messages that differ only in numbers or paths share it. */
  key: z.string().optional(),
  trials: count,
  example: z.object({ task: z.string(), trial: z.string() }),
});
export type FailureTotal = z.infer<typeof failureTotalSchema>;

const diagnosisSchema = z.object({
  arm: z.string(),
  /** Trials short of a full score, by cause: see `failureOf`. */
  failures: z.record(z.string(), count),
  failed: z.array(failureTotalSchema).optional(),
  /** Trials that were no score, and are in no other figure. */
  faults: count,
  skills: z.array(skillUseSchema),
  /** For each house rule, the trials that gave occasion for it, and those that kept it. */
  rules: z.array(z.object({ name: z.string(), applied: count, kept: count })).optional(),
});
export type Diagnosis = z.infer<typeof diagnosisSchema>;

const ruleCountsSchema = z.object({ tasks: count, applied: count, kept: count });

/** One house rule, in the trials with the instructions and in those without. */
const ruleEffectSchema = z.object({
  name: z.string(),
  with: ruleCountsSchema,
  without: ruleCountsSchema,
  finding: z.enum(["ignored", "kept anyway", "needed", "unclear", "never applied"]),
});
export type RuleEffect = z.infer<typeof ruleEffectSchema>;

/** An arm's mean for one trial, beside a bound on it. */
const markSchema = z.object({ arm: z.string(), metric: z.string(), value: z.number().optional(), bound: z.number() });

const limitSchema = markSchema
  .partial({ bound: true })
  .extend({ status: z.enum(["kept", "broken", "known", "unmeasured"]) });
export type Limit = z.infer<typeof limitSchema>;

const decisionSchema = z.enum(["improved", "no_regression", "regression", "insufficient_evidence", "unmeasured"]);
export type BenchDecision = z.infer<typeof decisionSchema>;

const armVerdictSchema = z.object({
  arm: z.string(),
  decision: decisionSchema,
  /** Whole sentences. */
  reasons: z.array(z.string()),
  runsNeeded: z.int().optional(),
  /** Set when the trials could not have shown a change, so that more of them would not help. */
  untested: z.literal(true).optional(),
  /** In an ablation: what the part that this arm lacks turned out to be. */
  part: z.enum(["needed", "harmful", "dead weight", "unclear"]).optional(),
});
export type ArmVerdict = z.infer<typeof armVerdictSchema>;

/** evidence/benches/<id>/result.json */
export const benchResultSchema = z.object({
  schemaVersion: z.literal(1),
  id: z.string(),
  kind: z.enum(["bench", "compare", "ablate"]),
  createdAt: z.iso.datetime(),
  /** Of a bench that was resumed, the last: the arms and tasks were the same at each. */
  checkout: checkoutSchema.optional(),
  /** Of several candidates, the one with the largest proven gain over the baseline. */
  winner: z.string().optional(),
  /** The gravest of the candidates' decisions. */
  decision: decisionSchema,
  /** The verdict in a sentence. */
  summary: z.string(),
  exitCode: z.int(),
  simulated: z.boolean(),
  /** Sentences that a reader must see beside the verdict. */
  warnings: z.array(z.string()),
  /** The cap that cut the bench short, if one did. */
  stopped: z.string().optional(),
  runs: z.int(),
  alpha: z.number(),
  margin: z.number(),
  judge: z.string().optional(),
  /** Over all of `trials`. `usd` is missing when no cost is known. */
  spent: z.object({ trials: count, usd: z.number().optional() }),
  /** The baseline is first. */
  arms: z.array(benchArmSchema).min(2),
  verdicts: z.array(armVerdictSchema),
  limits: z.array(limitSchema),
  scorecard: z.array(markSchema.extend({ met: z.boolean() })),
  diagnoses: z.array(diagnosisSchema),
  /** Only if one arm has no targets, and another has the same agent with some. */
  rules: z.array(ruleEffectSchema).optional(),
  tasks: z.array(benchTaskSchema),
  cells: z.array(cellSchema),
  totals: z.array(totalSchema),
  blocks: z.array(blockSchema),
  /** Every trial, those that faulted or are in no whole block too. */
  trials: z.array(trialResultSchema),
});
export type BenchResult = z.infer<typeof benchResultSchema>;

/** What was measured, before anything is made of it. */
export type Measurement = Pick<BenchResult, "arms" | "tasks" | "blocks" | "trials" | "runs">;

export const isClaim = ({ decision }: Cell): boolean => ["better", "worse", "changed"].includes(decision);

export const wholeCells = ({ cells }: Pick<BenchResult, "cells">): Cell[] =>
  cells.filter(({ scope }) => scope.kind === "corpus");

export const readBench = (file: string): Promise<BenchResult | undefined> => readStored(file, benchResultSchema);
