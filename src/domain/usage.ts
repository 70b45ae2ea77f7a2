import { z } from "zod";

const count = z.number().nonnegative();

/** The kinds do not overlap: `input` leaves out the cache, and `output` leaves out thinking. */
const tokensSchema = z.object({
  input: count,
  output: count,
  cacheRead: count,
  cacheWrite: count,
  thinking: count,
});
export type Tokens = z.infer<typeof tokensSchema>;

/** What the gateway metered. A missing figure is unknown: no model was called, or it has no price. */
export const usageSchema = z.object({
  usd: count.optional(),
  tokens: tokensSchema.optional(),
  turns: count.optional(),
});
export type Usage = z.infer<typeof usageSchema>;

export const totalTokens = (tokens: Tokens): number => Object.values(tokens).reduce((sum, kind) => sum + kind, 0);
