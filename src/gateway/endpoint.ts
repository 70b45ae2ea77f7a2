import { UserError } from "../domain/errors.ts";
import { isHeaderText, isSettableHeader, type Model, type Provider } from "../domain/model.ts";
import { isInside } from "../domain/paths.ts";
import type { Host } from "../domain/project.ts";
import { apiOf, keyVariableOf, PROVIDERS, providerOf } from "./providers.ts";

/** Where a model's requests go, and with which key. */
export interface Endpoint {
  base: URL;
  key?: KeySource;
  /** The variable that holds the key, or would. */
  keyEnv?: string;
  keyHeader: string;
  /** Those beside the key, by their names in lower case. Any value may be a secret. */
  headers: Record<string, string>;
}

/** A variable that holds a key, or a shell command that prints one. */
export interface KeySource {
  variable: string;
  value: string;
  isCommand: boolean;
}

/** Throws a `UserError` if the model cannot be reached with these variables. */
export function endpointOf(model: Model, env: Host["env"]): Endpoint {
  const provider = PROVIDERS.get(providerOf(model));
  const { url, urlEnv = "", keyEnvs = {}, headersEnv = "", models, serve } = provider;
  if (serve) return { base: new URL(url), keyHeader: "", headers: {} };
  if (model.tier && !apiOf(model).startsWith("openai")) throw noTier(model);
  const usualUrl = env[urlEnv]?.trim() || url;
  const base = baseOf(model.baseUrl ?? usualUrl, model.baseUrl ? "`baseUrl`" : urlEnv, provider);

  const keyEnv = model.keyEnv ?? Object.keys(keyEnvs).find((name) => keyIn(name, env)) ?? keyVariableOf(model);
  const key = keyEnv === undefined ? undefined : keyIn(keyEnv, env);
  const hosted = base.host === new URL(url).host || (!model.baseUrl && models?.test(model.model));
  if (keyEnv && !key && (hosted || model.keyEnv)) {
    const hint = `Set ${keyEnv} to an API key, or ${commandVariable(keyEnv)} to a command that prints one, or give a local model's \`baseUrl\`. Subscription logins are not supported.`;
    throw new UserError({ code: "missing-key", message: `${keyEnv} is not set, and ${model.model} needs it.`, hint });
  }
  if (key && !key.isCommand) checkKeyText(key.value, `${key.variable} holds`);
  const keyHeader = model.keyHeader ?? keyEnvs[keyEnv ?? ""] ?? Object.values(keyEnvs)[0] ?? "authorization";

  // This machine's headers are meant for the URL that its variables name. Another path there may be another tenant's.
  const isUsual = isHttpUrl(usualUrl) && isUnderUrl(baseOf(usualUrl, urlEnv, provider), base);
  const headers = [...(isUsual ? headersIn(headersEnv, env) : []), ...ownHeaders(model, env)];
  const named = headers.map(([name, value]) => [name.toLowerCase(), value]);
  return { base, key, keyEnv, keyHeader: keyHeader.toLowerCase(), headers: Object.fromEntries(named) };
}

/** The headers of one request: the agent's, the endpoint's over them, and the key. */
export function requestHeaders(
  agents: Record<string, string>,
  { headers, keyHeader }: Endpoint,
  key: string | undefined,
): Record<string, string> {
  // This header is a list, and an agent's request is not valid without its own entries.
  const betas = [agents["anthropic-beta"], headers["anthropic-beta"]].filter(Boolean).join(",");
  return {
    ...agents,
    ...headers,
    ...(betas && { "anthropic-beta": betas }),
    ...(key && { [keyHeader]: keyHeader === "authorization" ? `Bearer ${key}` : key }),
  };
}

/** A key's command comes from a variable, so neither a repository nor a queue's driver can have one run. */
export const commandVariable = (keyEnv: string): string => `${keyEnv}_COMMAND`;

export const headerVariables = ({ headers = {} }: Model): string[] =>
  Object.values(headers).flatMap((value) => (typeof value === "string" ? [] : [value.env]));

/** Throws a `UserError` for what cannot be used as a key. `source` begins its message. */
export function checkKeyText(key: string, source: string): void {
  const refuse = (what: string, hint: string) =>
    new UserError({ code: "missing-key", message: `${source} ${what}.`, hint });
  if (key.startsWith("sk-ant-oat"))
    throw refuse("a subscription token", "Use an API key. Subscription logins are not supported.");
  if (!key) throw refuse("nothing", "Give the key alone, on one line.");
  if (!isHeaderText(key))
    throw refuse("a line break or another character that no key has", "Give the key alone, on one line.");
}

function keyIn(keyEnv: string, env: Host["env"]): KeySource | undefined {
  const variable = [commandVariable(keyEnv), keyEnv].find((name) => env[name]?.trim());
  return variable ? { variable, value: String(env[variable]).trim(), isCommand: variable !== keyEnv } : undefined;
}

function headersIn(variable: string, env: Host["env"]): [string, string][] {
  const lines = (env[variable] ?? "").split("\n").filter((line) => line.trim());
  return lines.map((line, at) => {
    const [, name = "", value = ""] = /^(.*?)\s*:\s*(.*)$/s.exec(line.trim()) ?? [];
    if (isSettableHeader(name) && isHeaderText(value)) return [name, value];
    throw badHeader(
      `Line ${at + 1} of ${variable} is not a header that can be set.`,
      "Write one `Name: value` a line.",
    );
  });
}

function ownHeaders({ model, headers = {} }: Model, env: Host["env"]): [string, string][] {
  return Object.entries(headers).map(([name, given]) => {
    if (typeof given === "string") return [name, given];
    const value = env[given.env]?.trim();
    if (value && isHeaderText(value)) return [name, value];
    const state = value ? "is not ASCII text on one line" : "is not set";
    throw badHeader(
      `${given.env} ${state}, and ${model} needs it for the header ${name}.`,
      "Set it to the header's value.",
    );
  });
}

export const isUnderUrl = (allowed: URL, url: URL): boolean =>
  allowed.origin === url.origin && isInside(allowed.pathname, url.pathname);

const isHttpUrl = (url: string): boolean => /^https?:\/\//i.test(url) && URL.canParse(url);

function baseOf(url: string, source: string, provider: Provider): URL {
  if (!isHttpUrl(url)) {
    const message = `${source} is not an http or https URL.`;
    throw new UserError({ code: "bad-base-url", message, hint: `Give one such as ${provider.url}.` });
  }
  const base = new URL(url);
  const path = base.pathname.replace(/\/+$/, "");
  // OpenAI's SDK expects the version in a base URL, and the others add it themselves.
  base.pathname = provider.api.startsWith("openai") ? path || "/v1" : path.replace(/\/v1(beta)?$/, "");
  return base;
}

const badHeader = (message: string, hint: string): UserError => new UserError({ code: "bad-header", message, hint });

const noTier = ({ model }: Model): UserError =>
  new UserError({
    code: "no-tier",
    message: `${model} has \`tier: flex\`, which only OpenAI's APIs offer.`,
    hint: "Remove `tier` from it in evolve.yaml.",
  });
