import { simulated } from "../demo/server.ts";
import type { SingleAgent } from "../domain/agent.ts";
import { type Api, type Model, modelKeysOf, modelSchema, type Provider } from "../domain/model.ts";
import { registry } from "../domain/modules.ts";

const OPENAI = {
  url: "https://api.openai.com/v1",
  urlEnv: "OPENAI_BASE_URL",
  keyEnvs: { OPENAI_API_KEY: "authorization" },
};

export const PROVIDERS = registry<Provider>("providers", {
  anthropic: {
    api: "anthropic",
    models: /^claude-/,
    url: "https://api.anthropic.com",
    urlEnv: "ANTHROPIC_BASE_URL",
    keyEnvs: { ANTHROPIC_API_KEY: "x-api-key", ANTHROPIC_AUTH_TOKEN: "authorization" },
    headersEnv: "ANTHROPIC_CUSTOM_HEADERS",
  },
  openai: { ...OPENAI, api: "openai", models: /^(gpt-\d|o\d|codex-)/ },
  "openai-chat": { ...OPENAI, api: "openai-chat" },
  gemini: {
    api: "gemini",
    models: /^gemini-/,
    url: "https://generativelanguage.googleapis.com",
    urlEnv: "GOOGLE_GEMINI_BASE_URL",
    keyEnvs: { GEMINI_API_KEY: "x-goog-api-key", GOOGLE_API_KEY: "x-goog-api-key" },
  },
  simulated,
});

/** A model whose provider this process has. `modelSchema` takes any, so that a record can be read without its module. */
export const usableModelSchema = modelSchema.superRefine(({ provider }, context) => {
  if (provider === undefined || PROVIDERS.all().has(provider)) return;
  context.addIssue({ code: "custom", path: ["provider"], message: PROVIDERS.whyUnknown(provider) });
});

export const knownProvider = ({ provider, model }: Model): string | undefined =>
  provider ?? [...PROVIDERS.all()].find(([, { models }]) => models?.test(model))?.[0];

/** A model of an unknown name is taken to be OpenAI-compatible, as local servers are. */
export const providerOf = (model: Model): string => knownProvider(model) ?? "openai";
export const apiOf = (model: Model): Api => PROVIDERS.get(providerOf(model)).api;
export const isSimulated = (model: Model): boolean => PROVIDERS.get(providerOf(model)).simulated === true;

/** OpenAI's own models refuse tools with reasoning in Chat Completions, which is all that many other servers have. */
export const speaksResponses = (model: Model): boolean =>
  apiOf(model) === "openai" && knownProvider({ model: model.model }) === "openai";

/** The variable that usually holds a model's key, if it takes one. */
export function keyVariableOf(model: Model): string | undefined {
  const { serve, keyEnvs = {} } = PROVIDERS.get(providerOf(model));
  return serve ? undefined : (model.keyEnv ?? Object.keys(keyEnvs)[0]);
}

/**
 * An agent's own model, and then those of `allowModels`. A plain id is reached as the agent's own model is, unless it
 * belongs to another provider. A router may serve one provider's models through another's API, so both count.
 */
export function withAllowedModels({ allowModels = [], ...agent }: Model & Pick<SingleAgent, "allowModels">): Model[] {
  const own = modelKeysOf(agent);
  const providers = [undefined, knownProvider(own), knownProvider({ model: own.model })];
  const modelOf = (model: string): Model =>
    providers.includes(knownProvider({ model })) ? { ...own, model } : { model };
  return [own, ...allowModels.map((each) => (typeof each === "string" ? modelOf(each) : each))];
}
