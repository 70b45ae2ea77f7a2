import { mean } from "simple-statistics";
import { z } from "zod";
import { digestSchema } from "./digest.ts";
import { groundSchema } from "./verdict.ts";
import { plural, some } from "./words.ts";

/** One train trial in brief. A task that faulted on every try has no score. */
export const trainScoreSchema = z.object({
  task: z.string(),
  /** The start of the task's digest. A task that has changed is a new one. */
  digest: z.string().optional(),
  score: z.number().optional(),
  /** In `gate.costMetric`. */
  cost: z.number().optional(),
});
export type TrainScore = z.infer<typeof trainScoreSchema>;

/** What an edit sets out to do. */
export const editGoalSchema = z.object({
  aim: groundSchema,
  /** For quality: the failing train task that it was written for, and those that its proposer says it bears on. */
  source: z.string().optional(),
  claims: z.array(z.string()),
});
export type EditGoal = z.infer<typeof editGoalSchema>;

/** What the screen found. */
export const screeningSchema = editGoalSchema.extend({
  fate: z.enum(["kept", "useless", "harmful"]),
  scores: z.array(trainScoreSchema),
  /** Estimates from those few train trials. They steer the loop and prove nothing. */
  gain: z.number().optional(),
  costRatio: z.number().optional(),
});
export type Screening = z.infer<typeof screeningSchema>;

/** What a generation's train trials ran on. A change between two generations makes what was known less sure. */
export const trainSetupSchema = z.object({
  /** The digests of the agent's settings, of the staged text, and of the proposer with the notes that it reads. */
  agent: digestSchema,
  text: digestSchema,
  proposer: digestSchema,
  /** The generations whose edits were staged. */
  edits: z.array(z.string()),
});
export type TrainSetup = z.infer<typeof trainSetupSchema>;

/** One proposal's change, and its fate. The change itself is in edit.json. */
export const editSchema = z.object({
  title: z.string(),
  rationale: z.string(),
  /** Why it was not screened. */
  setback: z.string().optional(),
  /** The proposer crashed or ran into a cap. */
  unfinished: z.literal(true).optional(),
  /** The train tasks that its proposer reported as unfair. */
  unfair: z.array(z.object({ task: z.string(), reason: z.string() })).optional(),
  /** With the digests of the staged text with the edit on it, and of the arm that ran it. */
  screening: screeningSchema.extend({ text: digestSchema, arm: digestSchema }).optional(),
});
export type ProposedEditFacts = z.infer<typeof editSchema>;

/** An edit that the screen kept. `id` is the generation that proposed it. */
export const stagedEditSchema = editSchema
  .pick({ title: true, rationale: true })
  .extend({ id: z.string(), screening: screeningSchema });
export type StagedEdit = z.infer<typeof stagedEditSchema>;

/**
 * What the screen saw. It names train tasks only. It leaves out the screen's estimates, which overstate a small edit
 * several times over.
 */
export function describeScreening({ aim, scores, fate }: Screening): string {
  const scored = scores.filter(({ score }) => score !== undefined);
  if (scored.length === 0) return "It could not be tried, since its train tasks gave no score.";
  const meanOn = (id: string) => mean(scored.filter(({ task }) => task === id).map(({ score = 0 }) => score));
  const tasks = [...new Set(scored.map(({ task }) => task))].map((id) => `${id} ${Math.round(100 * meanOn(id))}%`);
  const ran = `${plural(scored.length, "train trial")} (scores: ${some(tasks, 8)})`;
  if (fate === "harmful") return `It broke tasks that passed before, in ${ran}.`;
  if (fate === "kept") return `It ${aim === "cost" ? "looked cheaper" : "seemed to help"} in ${ran}.`;
  return `It showed no ${aim === "cost" ? "saving" : "gain that is likely to carry over to other tasks"} in ${ran}.`;
}
