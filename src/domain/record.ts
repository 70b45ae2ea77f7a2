import { z } from "zod";
import { type Digest, digestOfJson, digestSchema } from "./digest.ts";
import { agentStampSchema, decisionSchema, frozenTestSchema, generationIdSchema } from "./generation.ts";
import { innerPathSchema } from "./paths.ts";
import { gateEventSchema, verdictSchema } from "./verdict.ts";

export const RECORD_VERSION = 1;

const measurementSchema = z.strictObject({
  verdict: verdictSchema,
  /** What the candidates that these tasks have judged mean for false promotions. */
  campaign: z.string(),
  overlay: z.strictObject({
    digest: digestSchema,
    paths: z.array(innerPathSchema),
    flags: z.array(z.string()),
  }),
  /** The digest of each target that was measured against, and `null` for each that the overlay adds. */
  base: z.record(innerPathSchema, digestSchema.nullable()),
  test: frozenTestSchema,
  /** A record's life counts from here. */
  oldestPairAt: z.iso.datetime().optional(),
  log: z.array(gateEventSchema),
  /** The digest of trials.jsonl, which has each trial's full result. */
  trials: digestSchema,
});
export type RecordMeasurement = z.infer<typeof measurementSchema>;

/** promotion.json. A generation that had no candidate has no measurement. */
export const recordSchema = z.strictObject({
  schemaVersion: z.literal(RECORD_VERSION),
  createdAt: z.iso.datetime({ offset: true }),
  expiresAt: z.iso.datetime({ offset: true }),
  decision: decisionSchema,
  simulated: z.boolean(),
  generation: generationIdSchema,
  reasons: z.array(z.string()),
  /** The unapplied promotions that the incumbent held, oldest first. Each has a copy in `ancestors/`. */
  ancestors: z.array(z.strictObject({ generation: generationIdSchema, digest: digestSchema })),
  proposer: agentStampSchema.optional(),
  bundle: digestSchema.optional(),
  laterBundles: z.array(digestSchema).optional(),
  ...measurementSchema.partial().shape,
  /** Covers all the rest. It catches an edit, not a forger. */
  digest: digestSchema,
});
export type PromotionRecord = z.infer<typeof recordSchema>;
export type MeasuredRecord = PromotionRecord & RecordMeasurement;

export const isMeasured = (record: PromotionRecord): record is MeasuredRecord =>
  [record.verdict, record.overlay, record.base, record.test, record.log, record.trials].every(Boolean);

export function digestOfRecord({
  digest: _own,
  ...rest
}: Omit<PromotionRecord, "digest"> & { digest?: Digest }): Digest {
  return digestOfJson(rest);
}
