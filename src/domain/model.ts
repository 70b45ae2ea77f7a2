import { z } from "zod";

const MOVING_NAME = /(^|[-_:/@.])(auto|latest)($|[-_:/@.])|^(default|best|sonnet|opus|opusplan|haiku|pro|flash)$/i;

/** A model, and where the gateway finds it. */
export const modelSchema = z.strictObject({
  model: z
    .string()
    .min(1)
    .refine((name) => !MOVING_NAME.test(name), {
      error: ({ input }) =>
        `"${input}" names a model that moves, so results could not be compared; use an exact model id`,
    })
    .describe("An exact model id."),
  provider: z
    .enum(["anthropic", "openai", "gemini", "simulated"])
    .optional()
    .describe("The API that serves the model. Default: from the agent, or from the model's name."),
  baseUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("A compatible endpoint. Default: the provider's usual variable, or its own API."),
  keyEnv: z.string().optional().describe("The variable that holds the key. Default: the provider's usual one."),
});
export type Model = z.infer<typeof modelSchema>;
export type Provider = NonNullable<Model["provider"]>;

const perMillion = z.number().nonnegative();

export const priceSchema = z
  .strictObject({
    input: perMillion,
    output: perMillion,
    cacheRead: perMillion.optional(),
    cacheWrite: perMillion.optional(),
  })
  .describe("Dollars per million tokens.");
export type Price = z.infer<typeof priceSchema>;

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
