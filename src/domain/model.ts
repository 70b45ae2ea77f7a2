import { z } from "zod";

const MOVING_NAME = /(^|[-_:/@.])(auto|latest)($|[-_:/@.])|^(default|best|sonnet|opus|opusplan|haiku|pro|flash)$/i;

export const modelIdSchema = z
  .string()
  .min(1)
  .refine((name) => !MOVING_NAME.test(name), {
    error: ({ input }) =>
      `"${input}" is an alias whose model can change, so results could not be compared; use an exact model id`,
  });

const TRANSPORT_HEADER =
  /^(host|connection|keep-alive|upgrade|expect|te|(content|transfer|proxy)-.*|accept-encoding)$/i;
const SECRET_HEADER = /auth|key|token|secret|cookie|password/i;

export const isSettableHeader = (name: string): boolean => /^[\w.-]+$/.test(name) && !TRANSPORT_HEADER.test(name);
export const isHeaderText = (value: string): boolean => /^[ -~]*$/.test(value);

const NOT_SETTABLE = "expected the name of a header, other than those that HTTP itself uses";

const headerValueSchema = z.union(
  [
    z.string().refine(isHeaderText, "expected ASCII text on one line"),
    z.strictObject({ env: z.string().regex(/^[A-Za-z_]\w*$/, "expected the name of a variable") }),
  ],
  { error: "expected text in quotes, or { env: VARIABLE }" },
);

/** evolve.yaml is committed, and its models travel to workers, so a secret must come from a variable. */
const headersSchema = z.record(z.string(), headerValueSchema).superRefine((headers, context) => {
  for (const [name, value] of Object.entries(headers)) {
    const refuse = (message: string): void => context.addIssue({ code: "custom", path: [name], message });
    if (!isSettableHeader(name)) refuse(NOT_SETTABLE);
    if (typeof value !== "string") continue;
    if (SECRET_HEADER.test(name)) refuse("may be a secret; put it in a variable, and write { env: VARIABLE }");
    else if (value.startsWith("$")) refuse("variables are not expanded in text; write { env: VARIABLE }");
  }
});

/** A model, and where the gateway finds it. */
export const modelSchema = z.strictObject({
  model: modelIdSchema.describe("An exact model id."),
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
  keyHeader: z
    .string()
    .refine(isSettableHeader, NOT_SETTABLE)
    .optional()
    .describe("The header that carries the key. `authorization` sends it as a bearer token."),
  headers: headersSchema.optional().describe("Further request headers. A value is text, or { env: VARIABLE }."),
  tier: z.literal("flex").optional().describe("OpenAI's flex tier: half the price, and requests may queue."),
});
export type Model = z.infer<typeof modelSchema>;

/** The keys of a model alone, out of an agent that has others. */
export const modelKeysOf = (holder: Model): Model =>
  Object.fromEntries(modelSchema.keyof().options.flatMap((key) => (holder[key] ? [[key, holder[key]]] : []))) as Model;

/** Leaves out the keys that only say how this machine reaches a model. They are never stored. */
export function withoutAccess<Holder extends Model>(holder: Holder) {
  const { baseUrl: _url, keyEnv: _variable, keyHeader: _header, headers: _headers, ...rest } = holder;
  return rest;
}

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
  /** A variable that holds further headers for `url` or `urlEnv`, one `Name: value` a line. */
  headersEnv?: string;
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
