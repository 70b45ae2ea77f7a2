import { z } from "zod";
import type { Arm } from "./arm.ts";
import { capSchema } from "./budget.ts";
import { checkResultSchema } from "./check.ts";
import { digestSchema } from "./digest.ts";
import { type Model, usageSchema } from "./model.ts";
import { type PinnedFile, type PinnedTask, splitSchema } from "./task.ts";

/** The generation, bench or recheck that a trial is for, and the step of it, such as `train`, `propose` or `test`. */
export interface TrialOrigin {
  owner: string;
  stage: string;
}

/** All that is needed to run one trial, as plain data. */
export interface TrialJob extends TrialOrigin {
  /** Unique in its home, and safe as a file name. It never reaches the sandbox. */
  id: string;
  task: PinnedTask;
  arm: Arm;
  /** The `targets` globs. What the start state holds there is removed, so that only the arm's own are seen. */
  targetGlobs: string[];
  /** Paths of the repository, files or folders, that no start state may hold: evolve's own. */
  conceal: string[];
  /** The model that judges rubrics. */
  judge?: Model;
  /** Makes this a proposer's trial: these files are at /evidence, the agent loads no instructions, and nothing is graded. */
  evidence?: PinnedFile[];
}

/** One path that the agent changed. Only a regular text file within the size limit has `text`. */
export const changeSchema = z.object({
  path: z.string(),
  status: z.enum(["added", "modified", "deleted"]),
  kind: z.enum(["text", "binary", "link", "special", "oversized"]),
  text: z.string().optional(),
  /** In a stored change: a secret was taken out of it, so this is not what the agent wrote. */
  redacted: z.literal(true).optional(),
});
export type Change = z.infer<typeof changeSchema>;

/** A cause that was established outside the sandbox. `config`: the agent's setup asks for what the gateway refuses. */
const faultSchema = z.object({ cause: z.enum(["key", "config", "provider", "harness"]), message: z.string() });
export type Fault = z.infer<typeof faultSchema>;

/** Later trials would end in the same way until a person acts, so it stops the run. */
export const isPermanent = ({ cause }: Fault): boolean => cause === "key" || cause === "config";

/** Thrown inside a trial, to end it as a fault. */
export class FaultError extends Error {
  constructor(readonly fault: Fault) {
    super(fault.message);
  }
}

/** Thrown inside a trial when the run's budget ends it. */
export class BudgetSpent extends Error {}

/** A model would not take a request for what it holds: it is too long, or a filter stopped it. */
export class RequestRefused extends Error {}

const MACHINE_ERRORS = ["ENOSPC", "EDQUOT", "EIO", "EROFS", "EMFILE", "ENFILE", "ENOMEM", "EAGAIN"];

/** Whether an error is known not to come from the agent's work. Once the agent has run, any other is its failure. */
export const isOutsideCause = (error: unknown): boolean =>
  error instanceof FaultError || error instanceof BudgetSpent || MACHINE_ERRORS.includes(Object(error).code);

const outcomeSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("scored"),
    score: z.number().min(0).max(1),
    checks: z.array(checkResultSchema),
    /** The cap that ended the agent, which makes the score 0. */
    cap: capSchema.optional(),
    exitCode: z.int().optional(),
    /** The work never reached the task's checks. Its one check says why. */
    ungraded: z.literal(true).optional(),
  }),
  faultSchema.extend({
    kind: z.literal("fault"),
    /** The agent had not started, or no provider had answered it, so the fault cannot follow from how the trial was going. */
    beforeAgent: z.literal(true).optional(),
  }),
  /** Ended by the run, so it says nothing about the arm. `lost`: its worker died after the rest of its pair had run. */
  z.object({ kind: z.literal("stopped"), cause: z.enum(["budget", "cancelled", "lost"]) }),
]);
export type Outcome = z.infer<typeof outcomeSchema>;

export const trialResultSchema = z.object({
  schemaVersion: z.literal(1),
  id: z.string(),
  /** As in `TrialOrigin`. The trials in a record or a bench result of the first release lack them. */
  owner: z.string().optional(),
  stage: z.string().optional(),
  role: z.enum(["agent", "proposer"]),
  task: z.string(),
  taskDigest: digestSchema,
  split: splitSchema,
  arm: z.string(),
  armDigest: digestSchema,
  startedAt: z.iso.datetime(),
  finishedAt: z.iso.datetime(),
  outcome: outcomeSchema,
  /** The agent's own. What judges spent is `judgeUsd`. */
  usage: usageSchema,
  judgeUsd: z.number().optional(),
  /** The agent's time, without waits for the provider. */
  seconds: z.number(),
  counts: z.object({
    toolCalls: z.int(),
    outputBytes: z.int(),
    linesChanged: z.int(),
    /** Calls of a tool that asks the user. Without one it is unknown, since an agent may ask in prose. */
    questions: z.int().optional(),
  }),
  /** Skills in the order they loaded, each with the number of tool calls before it. */
  skills: z.array(z.object({ name: z.string(), after: z.int() })),
  /** For each target, how much of it reached the model. Missing when the agent called none. */
  exposure: z.record(z.string(), z.enum(["description", "text"])).optional(),
  /** For each target that reached the model only in part, the number of its first missing line. */
  cutAt: z.record(z.string(), z.int()).optional(),
  /** The first and last line of each passage that was missing before that, or from a text whose end did arrive. */
  gaps: z.record(z.string(), z.array(z.tuple([z.int(), z.int()]))).optional(),
  /** Redacted blobs: transcript events as JSON lines, a unified diff, the last message, and `Change[]` as JSON. */
  artifacts: z.object({
    transcript: digestSchema.optional(),
    patch: digestSchema.optional(),
    answer: digestSchema.optional(),
    /** A proposer's edits, or a task's `outputs`. */
    changes: digestSchema.optional(),
  }),
});
export type TrialResult = z.infer<typeof trialResultSchema>;

export type ScoredTrial = TrialResult & { outcome: { kind: "scored" } };
export const isScored = (trial: TrialResult): trial is ScoredTrial => trial.outcome.kind === "scored";
