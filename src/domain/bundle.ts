import { z } from "zod";
import { type Digest, digestSchema } from "./digest.ts";
import { innerPathSchema } from "./paths.ts";

/** manifest.json. Its own digest is the bundle's. */
export const manifestSchema = z.object({
  schemaVersion: z.literal(1),
  files: z.array(z.object({ path: innerPathSchema, bytes: z.int(), digest: digestSchema })),
  /** What was cut or left out to fit the limits. */
  dropped: z.array(z.string()),
});
export type Manifest = z.infer<typeof manifestSchema>;

/**
 * trials.json: the bundle's trials in brief, and their failures by cause, the most common first.
 * A cause has a `skill` if its tasks needed that one and it was not loaded.
 */
const findingsSchema = z.object({
  schemaVersion: z.literal(1),
  causes: z.array(z.object({ cause: z.string(), tasks: z.array(z.string()), skill: z.string().optional() })),
  trials: z.array(
    z.object({
      folder: z.string(),
      task: z.string(),
      score: z.number(),
      usd: z.number().optional(),
      skills: z.array(z.string()),
      prompt: z.string(),
      answer: z.string(),
      feedback: z.string(),
    }),
  ),
});
export type Findings = z.infer<typeof findingsSchema>;

/** All that the proposer is told about past trials. */
export interface Bundle {
  digest: Digest;
  /** The text of each file, the manifest too. */
  files: Readonly<Record<string, string>>;
}

export const findingsOf = (bundle: Bundle): Findings =>
  findingsSchema.parse(JSON.parse(bundle.files["trials.json"] ?? ""));
