import { z } from "zod";
import { agentSchema } from "./agent.ts";
import { armsSchema, benchSettingsSchema } from "./bench.ts";
import { budgetSchema, capsSchema } from "./budget.ts";
import { environmentSchema } from "./environment.ts";
import { houseRuleSchema } from "./house-rules.ts";
import { modelSchema, priceSchema } from "./model.ts";
import { innerPathSchema } from "./paths.ts";
import { policySchema } from "./policy.ts";

export const MOST_LIFE_DAYS = 90;
const KIB = 1024;
const whole = z.int().positive();

const globSchema = z
  .string()
  .min(1)
  .transform((glob) => glob.replace(/^(!?)\.\//, "$1"))
  .refine((glob) => !/^!?\/|(^!?|\/)\.\.(\/|$)/.test(glob), "a target is a path inside `repo`, relative to it");

const evidenceLimitsSchema = z.strictObject({
  trials: whole.default(12).describe("Trials in a bundle."),
  trainTasks: whole.default(24).describe("Train tasks to run before the first proposal."),
  keepDays: z.number().min(1).default(30).describe("Older trials are no evidence, and their transcripts are pruned."),
  learnings: z.int().min(0).default(20).describe("The newest notes in a bundle."),
  fileBytes: z
    .int()
    .min(KIB)
    .default(256 * KIB)
    .describe("The size of one file in a bundle."),
  totalBytes: z
    .int()
    .min(8 * KIB)
    .default(2048 * KIB)
    .describe("The size of a bundle."),
});
export type EvidenceLimits = z.infer<typeof evidenceLimitsSchema>;

const overlayLimitsSchema = z.strictObject({
  files: whole.default(20).describe("Targets that one overlay may change, not counting mirrors."),
  fileBytes: whole.default(128 * KIB).describe("The size of a changed target."),
  growth: z.number().min(0).default(0.5).describe("The share by which one overlay may grow a file: 0.5 is 50%."),
  growthBytes: z
    .int()
    .min(0)
    .default(8 * KIB)
    .describe("Growth that is always allowed, so that small files can fill."),
});
export type OverlayLimits = z.infer<typeof overlayLimitsSchema>;

export const configSchema = z.strictObject({
  repo: z
    .string()
    .optional()
    .describe("A git repository or a plain folder. Default: the home, or the parent of .evolve."),
  targets: z
    .preprocess((globs) => (typeof globs === "string" ? [globs] : globs), z.array(globSchema).min(1))
    .describe("Globs of the files that evolve may change, relative to `repo`."),
  mirrors: z
    .record(innerPathSchema, z.array(innerPathSchema))
    .default({})
    .describe("For a folder or file of targets, the other places that hold a copy of it."),
  corpus: z.string().default("corpora/main").describe("A folder of tasks, or one YAML, JSONL or CSV file."),
  modules: z.array(z.string().min(1)).default([]).describe("Files that add agents, checks, importers or providers."),
  checks: z.array(houseRuleSchema).default([]).describe("House rules: checks that hold for many tasks."),
  agent: agentSchema.describe("The agent under test."),
  proposer: agentSchema.optional().describe("The agent that writes candidates. Default: the agent."),
  judge: modelSchema.optional().describe("The model that judges rubrics."),
  budget: budgetSchema.prefault({}).describe("What one run may spend."),
  caps: capsSchema.prefault({}).describe("Limits on one trial."),
  prices: z.record(z.string(), priceSchema).default({}).describe("Prices by model, over the built-in ones."),
  workers: whole.max(4096).default(4).describe("Trials at once."),
  sandbox: z
    .enum(["bubblewrap", "podman", "docker"])
    .default("bubblewrap")
    .describe("The engine for tasks that name an image. Other tasks run in bubblewrap."),
  environment: environmentSchema.prefault({}).describe("What a sandbox holds besides the workspace."),
  gate: policySchema.prefault({}).describe("What it takes to promote a candidate."),
  evidence: evidenceLimitsSchema.prefault({}).describe("What the proposer is shown."),
  overlay: overlayLimitsSchema.prefault({}).describe("How much one candidate may change."),
  bench: benchSettingsSchema.prefault({}),
  arms: armsSchema.default({}).describe("Named arms for `evolve bench --arm`."),
  promotion: z
    .strictObject({
      lifeDays: z.number().positive().max(MOST_LIFE_DAYS).default(30).describe("How long a record can be applied."),
      applyCostWins: z.boolean().default(false).describe("Let `--apply` take a cost win without a person."),
    })
    .prefault({}),
});

export type Config = z.infer<typeof configSchema> & { repo: string };
