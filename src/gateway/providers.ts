import { UserError } from "../domain/errors.ts";
import type { Model, Provider } from "../domain/model.ts";
import type { Host } from "../domain/project.ts";

/** Where a model's requests go, and with which key. */
export interface Endpoint {
  base: URL;
  key?: string;
  /** The variable that holds the key, or would. */
  keyEnv?: string;
  headers: Record<string, string>;
}

interface ProviderFacts {
  /** Its own hosted models. */
  models: RegExp;
  api: string;
  urlEnv: string;
  /** The header that carries a key, by the variable that holds it. The first is the usual one. */
  keyEnvs: Record<string, string>;
  /** The path that the provider's SDK would expect of a base URL. */
  basePath(path: string): string;
}

const withoutVersion = (path: string): string => path.replace(/\/v1(beta)?$/, "");

const PROVIDERS = {
  anthropic: {
    models: /^claude-/,
    api: "https://api.anthropic.com",
    urlEnv: "ANTHROPIC_BASE_URL",
    keyEnvs: { ANTHROPIC_API_KEY: "x-api-key", ANTHROPIC_AUTH_TOKEN: "authorization" },
    basePath: withoutVersion,
  },
  openai: {
    models: /^(gpt-\d|o\d|codex-)/,
    api: "https://api.openai.com/v1",
    urlEnv: "OPENAI_BASE_URL",
    keyEnvs: { OPENAI_API_KEY: "authorization" },
    basePath: (path) => path || "/v1",
  },
  gemini: {
    models: /^gemini-/,
    api: "https://generativelanguage.googleapis.com",
    urlEnv: "GOOGLE_GEMINI_BASE_URL",
    keyEnvs: { GEMINI_API_KEY: "x-goog-api-key", GOOGLE_API_KEY: "x-goog-api-key" },
    basePath: withoutVersion,
  },
} satisfies Record<Exclude<Provider, "simulated">, ProviderFacts>;

const HOSTED = Object.keys(PROVIDERS) as (keyof typeof PROVIDERS)[];
const SUBSCRIPTION_TOKEN = /^sk-ant-oat/;

/** The API that serves a model. One of an unknown name is taken to be OpenAI-compatible, as local servers are. */
export const providerOf = (model: Model): Provider => knownProvider(model) ?? "openai";

export const knownProvider = (model: Model): Provider | undefined =>
  model.provider ?? HOSTED.find((provider) => PROVIDERS[provider].models.test(model.model));

/** The variable that usually holds a model's key. A simulated model has none. */
export function keyVariableOf(model: Model): string | undefined {
  const provider = providerOf(model);
  return provider === "simulated" ? undefined : (model.keyEnv ?? Object.keys(PROVIDERS[provider].keyEnvs)[0]);
}

/** Throws a `UserError` if the model cannot be reached as things stand. */
export function endpointOf(model: Model, env: Host["env"], simulatedUrl?: string): Endpoint {
  const provider = providerOf(model);
  if (provider === "simulated") {
    return { base: baseOf(simulatedUrl ?? "", "The simulated model's address", PROVIDERS.openai), headers: {} };
  }
  const facts: ProviderFacts = PROVIDERS[provider];
  const url = model.baseUrl ?? (env[facts.urlEnv]?.trim() || facts.api);
  const base = baseOf(url, model.baseUrl ? "`baseUrl`" : facts.urlEnv, facts);

  const usual = Object.keys(facts.keyEnvs);
  const keyEnv = model.keyEnv ?? usual.find((name) => env[name]?.trim()) ?? String(usual[0]);
  const key = env[keyEnv]?.trim();
  if (!key) {
    const hosted = base.host === new URL(facts.api).host || (!model.baseUrl && facts.models.test(model.model));
    if (hosted || model.keyEnv) throw noKey(`${keyEnv} is not set, and ${model.model} needs it.`, keyEnv);
    return { base, keyEnv, headers: {} };
  }
  if (SUBSCRIPTION_TOKEN.test(key)) throw noKey(`${keyEnv} holds a subscription token.`, keyEnv);
  if (/[^ -~]/.test(key)) throw noKey(`${keyEnv} holds a line break or another character that no key has.`, keyEnv);
  const header = facts.keyEnvs[keyEnv] ?? String(Object.values(facts.keyEnvs)[0]);
  return { base, key, keyEnv, headers: { [header]: header === "authorization" ? `Bearer ${key}` : key } };
}

function baseOf(url: string, source: string, facts: ProviderFacts): URL {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new UserError({
      code: "bad-base-url",
      message: `${source} is not an http or https URL.`,
      hint: `Give one such as ${facts.api}.`,
    });
  }
  const base = new URL(url);
  base.pathname = facts.basePath(base.pathname.replace(/\/+$/, ""));
  return base;
}

const noKey = (message: string, keyEnv: string): UserError =>
  new UserError({
    code: "missing-key",
    message,
    hint: `Set ${keyEnv} to an API key, or give a local model's \`baseUrl\`. Subscription logins are not routed.`,
  });
