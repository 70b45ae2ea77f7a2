import { z } from "zod";

export const checkSchema = z.strictObject({ run: z.string() });
export type CheckSpec = z.infer<typeof checkSchema>;

export const checkResultSchema = z.object({
  name: z.string(),
  score: z.number().min(0).max(1),
  feedback: z.string(),
  /** Any further numbers that the check emitted. */
  metrics: z.record(z.string(), z.number()).optional(),
});
export type CheckResult = z.infer<typeof checkResultSchema>;
