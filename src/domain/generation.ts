import { z } from "zod";
import { type AgentSpec, agentSchema } from "./agent.ts";
import { type Arm, agentIdentity } from "./arm.ts";
import type { CheckSpec } from "./check.ts";
import { digestSchema } from "./digest.ts";
import { editGoalSchema, editSchema, stagedEditSchema, trainScoreSchema, trainSetupSchema } from "./edit.ts";
import { isObject } from "./json.ts";
import { modelSchema } from "./model.ts";
import { diffOf, gistOf, type Overlay } from "./overlay.ts";
import type { Redact } from "./redact.ts";
import { skillScopeSchema } from "./skill-scope.ts";
import type { Targets } from "./targets.ts";
import { trialResultSchema } from "./trial.ts";
import { gateEventSchema, gateSetupSchema, groundSchema, verdictSchema } from "./verdict.ts";
import { clip } from "./words.ts";

export const generationIdSchema = z.string().regex(/^\d{4,}$/);
export const decisionSchema = z.enum(["promote", "keep_incumbent", "insufficient_evidence"]);
export type Decision = z.infer<typeof decisionSchema>;

/** An agent as a record names it. */
export const agentStampSchema = z.object({ spec: agentSchema, version: z.string() });
export type AgentStamp = z.infer<typeof agentStampSchema>;

/** A command line in evolve.yaml may hold a key, and a record must not. */
export const redacted = <Spec>(spec: Spec, redact: Redact): Spec => JSON.parse(redact(JSON.stringify(spec)));

export const storedSpec = (agent: AgentSpec, redact: Redact): AgentSpec => redacted(agentIdentity(agent), redact);

export const stampOf = (arm: Arm, redact: Redact): AgentStamp => ({
  spec: storedSpec(arm.agent, redact),
  version: arm.agentVersion,
});

/** Dollars are missing when unknown. */
const spentSchema = z.object({ trials: z.int(), usd: z.number().optional() });
export type TrialSpend = z.infer<typeof spentSchema>;

/** generation.json. It is small, so that a year of them reads at once. */
export const generationSchema = z.object({
  schemaVersion: z.literal(1),
  id: generationIdSchema,
  /** The `owner` of its trials. Unlike `id`, it is not used again when a folder is deleted. */
  uid: z.string(),
  startedAt: z.iso.datetime(),
  simulated: z.boolean(),
  /** The digest of the targets that it started from, and of the arm that ran them, less its skills' other files. */
  incumbent: digestSchema,
  incumbentArm: digestSchema,
  /** The unapplied promotions that its incumbent holds, oldest first. */
  ancestors: z.array(generationIdSchema),
  /** Set if it ran under `--only`. */
  only: skillScopeSchema.optional(),
  /** Missing for a hand-written overlay. */
  proposer: agentStampSchema.optional(),
  /** The trials of the staged text that came before the proposal, the arm that ran them, and what they led to. */
  train: z
    .object({
      setup: trainSetupSchema,
      arm: digestSchema,
      scores: z.array(trainScoreSchema),
      goal: editGoalSchema.optional(),
    })
    .optional(),
  edit: editSchema.optional(),
  bundle: digestSchema.optional(),
  /** The first release could stage further bundles. */
  laterBundles: z.array(digestSchema).optional(),
  candidate: z
    .object({
      /** The digest of the targets with the overlay on them. */
      targets: digestSchema,
      overlay: digestSchema,
      idea: z.string(),
      /** What a reviewer should look at, such as a new URL. */
      flags: z.array(z.string()),
      /** The staged edits that it is made of, and what its test is to prove. A hand-written overlay has neither. */
      edits: z.array(stagedEditSchema).optional(),
      aim: groundSchema.optional(),
      /** On evidence, the proposer and the screen. */
      spent: spentSchema,
    })
    .optional(),
  /** An earlier generation that has already judged this candidate, and whose record stands for this one. */
  repeats: generationIdSchema.optional(),
  /** The repository's commit and the last apply when its candidate was offered. Only what follows is a decision on it. */
  offered: z
    .object({
      commit: z
        .string()
        .regex(/^[0-9a-f]+$/)
        .optional(),
      lastApply: z.int(),
    })
    .optional(),
  /** When a person declined its promotion, or rolled it back. */
  dismissedAt: z.iso.datetime().optional(),
  /** Set once a record is written. Unless `closed`, the next run resumes. */
  outcome: z
    .object({
      closed: z.boolean(),
      decision: decisionSchema,
      reasons: z.array(z.string()),
      verdict: verdictSchema.optional(),
      createdAt: z.iso.datetime(),
      expiresAt: z.iso.datetime(),
      /** All that the generation ran: evidence, proposer, screen and test. */
      spent: spentSchema,
    })
    .optional(),
});
export type Generation = z.infer<typeof generationSchema>;
export type GenerationOutcome = NonNullable<Generation["outcome"]>;

/** Whether its record has not yet expired. */
export const isLive = ({ outcome }: Generation, now = new Date()): boolean =>
  Boolean(outcome && Date.parse(outcome.expiresAt) > now.getTime());

/** All that a test freezes before its first trial. */
export const frozenTestSchema = z.object({
  schemaVersion: z.literal(1),
  gateVersion: z.int(),
  setup: gateSetupSchema,
  agent: agentStampSchema,
  judge: modelSchema.optional(),
  /** The files of the overlay's own skills that are no targets, such as scripts. */
  skillFiles: z.record(z.string(), digestSchema).optional(),
  tasks: z.array(
    z.object({
      id: z.string(),
      digest: digestSchema,
      bindings: z.record(z.string(), digestSchema),
      commit: z.string().optional(),
      /** What the task called that commit. */
      ref: z.string().optional(),
      /** Its house rules, each with its place among the checks. They stay as stored, since digests cover them. */
      rules: z.array(z.object({ at: z.int(), check: z.custom<CheckSpec>(isObject) })).optional(),
      sandbox: z.string(),
    }),
  ),
  /** The candidates that these tasks have judged, this one included. */
  judged: z.int(),
  /** The chance, at most, that any of those tests gives a false promotion. */
  risk: z.number().optional(),
});
export type FrozenTest = z.infer<typeof frozenTestSchema>;
export type FrozenTask = FrozenTest["tasks"][number];

/** One line of a test's trials.jsonl. A trial that ended has its `result`. */
export const testLineSchema = z.object({
  schemaVersion: z.literal(1),
  at: z.iso.datetime(),
  event: gateEventSchema,
  result: trialResultSchema.optional(),
});
export type TestLine = z.infer<typeof testLineSchema>;

/** One thing that a generation tried. The notebook is these, over all generations. */
const trySchema = z.object({
  idea: z.string(),
  gist: digestSchema,
  diff: z.string(),
  /** Why it never reached the gate. Missing for the candidate, which has its generation's decision. */
  setback: z.string().optional(),
  /** It may be offered again, since one screen can miss a gain. */
  spare: z.literal(true).optional(),
});
export type Try = z.infer<typeof trySchema>;
export const triesSchema = z.object({ schemaVersion: z.literal(1), tries: z.array(trySchema) });

export const tryOf = (targets: Targets, overlay: Overlay, idea: string, redact: Redact): Try => ({
  idea,
  gist: gistOf(targets, overlay),
  diff: redact(clip(diffOf(targets, overlay), 8000)),
});

export interface NotebookEntry extends Try {
  generation: string;
  /** Of held-out tasks, this is all that the proposer learns. */
  decision?: Decision;
  /** It is part of the text under edit, and has not been proven. */
  staged?: boolean;
  /** Whether its fate still holds: it was tried on the incumbent as it is now, and no new test is due. */
  stands: boolean;
}
