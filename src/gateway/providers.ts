import { simulated } from "../demo/server.ts";
import { UserError } from "../domain/errors.ts";
import { type Api, type Model, modelSchema, type Provider } from "../domain/model.ts";
import { registry } from "../domain/modules.ts";
import type { Host } from "../domain/project.ts";

/** Where a model's requests go, and with which key. */
export interface Endpoint {
  base: URL;
  key?: string;
  /** The variable that holds the key, or would. */
  keyEnv?: string;
  headers: Record<string, string>;
}

export const PROVIDERS = registry<Provider>("providers", {
  anthropic: {
    api: "anthropic",
    models: /^claude-/,
    url: "https://api.anthropic.com",
    urlEnv: "ANTHROPIC_BASE_URL",
    keyEnvs: { ANTHROPIC_API_KEY: "x-api-key", ANTHROPIC_AUTH_TOKEN: "authorization" },
  },
  openai: {
    api: "openai",
    models: /^(gpt-\d|o\d|codex-)/,
    url: "https://api.openai.com/v1",
    urlEnv: "OPENAI_BASE_URL",
    keyEnvs: { OPENAI_API_KEY: "authorization" },
  },
  gemini: {
    api: "gemini",
    models: /^gemini-/,
    url: "https://generativelanguage.googleapis.com",
    urlEnv: "GOOGLE_GEMINI_BASE_URL",
    keyEnvs: { GEMINI_API_KEY: "x-goog-api-key", GOOGLE_API_KEY: "x-goog-api-key" },
  },
  simulated,
});

const SUBSCRIPTION_TOKEN = /^sk-ant-oat/;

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

/** The variable that usually holds a model's key, if it takes one. */
export function keyVariableOf(model: Model): string | undefined {
  const { serve, keyEnvs = {} } = PROVIDERS.get(providerOf(model));
  return serve ? undefined : (model.keyEnv ?? Object.keys(keyEnvs)[0]);
}

/** Throws a `UserError` if the model cannot be reached with these variables. */
export function endpointOf(model: Model, env: Host["env"]): Endpoint {
  const provider = PROVIDERS.get(providerOf(model));
  const { url, urlEnv = "", keyEnvs = {}, models, serve } = provider;
  if (serve) return { base: new URL(url), headers: {} };
  const base = baseOf(model.baseUrl ?? (env[urlEnv]?.trim() || url), model.baseUrl ? "`baseUrl`" : urlEnv, provider);

  const keyEnv = model.keyEnv ?? Object.keys(keyEnvs).find((name) => env[name]?.trim()) ?? keyVariableOf(model);
  if (!keyEnv) return { base, headers: {} };
  const key = env[keyEnv]?.trim();
  if (!key) {
    const hosted = base.host === new URL(url).host || (!model.baseUrl && models?.test(model.model));
    if (hosted || model.keyEnv) throw noKey(`${keyEnv} is not set, and ${model.model} needs it.`, keyEnv);
    return { base, keyEnv, headers: {} };
  }
  if (SUBSCRIPTION_TOKEN.test(key)) throw noKey(`${keyEnv} holds a subscription token.`, keyEnv);
  if (/[^ -~]/.test(key)) throw noKey(`${keyEnv} holds a line break or another character that no key has.`, keyEnv);
  const header = keyEnvs[keyEnv] ?? Object.values(keyEnvs)[0] ?? "authorization";
  return { base, key, keyEnv, headers: { [header]: header === "authorization" ? `Bearer ${key}` : key } };
}

function baseOf(url: string, source: string, provider: Provider): URL {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    const message = `${source} is not an http or https URL.`;
    throw new UserError({ code: "bad-base-url", message, hint: `Give one such as ${provider.url}.` });
  }
  const base = new URL(url);
  const path = base.pathname.replace(/\/+$/, "");
  // OpenAI's SDK expects the version in a base URL, and the others add it themselves.
  base.pathname = provider.api.startsWith("openai") ? path || "/v1" : path.replace(/\/v1(beta)?$/, "");
  return base;
}

const noKey = (message: string, keyEnv: string): UserError =>
  new UserError({
    code: "missing-key",
    message,
    hint: `Set ${keyEnv} to an API key, or give a local model's \`baseUrl\`. Subscription logins are not routed.`,
  });
