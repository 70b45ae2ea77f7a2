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
    .string()
    .optional()
    .describe(
      "Who serves the model, such as anthropic, openai or gemini. Default: from the agent, or from the model's name.",
    ),
  baseUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("A compatible endpoint. Default: the provider's usual variable, or its own API."),
  keyEnv: z.string().optional().describe("The variable that holds the key. Default: the provider's usual one."),
});
export type Model = z.infer<typeof modelSchema>;

/** `openai` is Responses and Chat Completions, and `openai-chat` is the latter alone. */
export const apiSchema = z.enum(["anthropic", "openai", "openai-chat", "gemini"]);
export type Api = z.infer<typeof apiSchema>;

/** Who serves models, and how they are reached. */
export interface Provider {
  api: Api;
  /** The base URL, as the API's own SDK would take it. */
  url: string;
  /** A variable that overrides `url`. */
  urlEnv?: string;
  /** The header that carries a key, by the variable that holds it. The first is the usual one. */
  keyEnvs?: Record<string, string>;
  /** The names of its own hosted models, which need no `provider`. */
  models?: RegExp;
  /** Starts a server in this process, whose URL takes the place of any other. It is sent no key. */
  serve?(): Promise<{ url: string; close(): void }>;
  /** Its answers come from no real model. It has no listed price, and every result says that it is simulated. */
  simulated?: boolean;
}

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
