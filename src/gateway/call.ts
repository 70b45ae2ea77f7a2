import type { IncomingMessage } from "node:http";
import { isObject, type Json, jsonOf } from "../domain/json.ts";
import type { Model } from "../domain/model.ts";
import { clip } from "../domain/words.ts";
import { anthropic } from "./formats/anthropic.ts";
import { type Format, stringsWithin, text } from "./formats/format.ts";
import { gemini } from "./formats/gemini.ts";
import { chat, responses } from "./formats/openai.ts";
import { apiOf, knownProvider } from "./providers.ts";

export const FORMATS = { anthropic, chat, responses, gemini } satisfies Record<string, Format>;

/** A request from the sandbox that may go on to the provider. */
export interface ModelCall {
  format: Format;
  model: Model;
  /** What follows the base URL. */
  path: string;
  query: [string, string][];
  headers: Record<string, string>;
  /** Written anew from what was checked, so that the provider cannot read it in another way. */
  payload: Buffer;
  /** It only counts tokens. */
  free: boolean;
  /** It asks for server-sent events. */
  streams: boolean;
  mostOutput?: number;
  unasked?(event: Json): boolean;
  strings: string[];
  /** Text of the conversation's last entry, by which a retry is known. */
  mark: string;
}

/** The gateway turns a request down. The agent hears why, in its provider's shape. */
export class Denial extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

/** A request for a model or a feature that the trial may not use. */
export class NotAllowed extends Denial {
  constructor(
    message: string,
    /** What a user can do about it, if the agent's setup is the cause. */
    readonly fix: string,
    readonly model?: string,
  ) {
    super(403, model === undefined ? "not_allowed" : "model_not_allowed", message);
  }
}

/** Anthropic's own limit. */
const MOST_REQUEST_BYTES = 32 * 2 ** 20;
const NAME_LENGTH = 100;
const TURN_IT_OFF = "Turn that off in the agent's settings. docs/providers.md lists what is refused.";
const TAKES_TIER = /\/(responses|completions)$/;
const PASSED_QUERY = ["beta", "alt"];
const PASSED_HEADER =
  /^(accept|user-agent|originator|session[-_]id|anthropic-(version|beta)|openai-beta|x-app|x-goog-api-client|x-(claude-code|codex|openai)-.*)$/;

const pathOf = (request: IncomingMessage): string => String(request.url).replace(/\?.*/s, "");

export const formatOf = (request: IncomingMessage): Format | undefined =>
  Object.values(FORMATS).find((format) => format.path.test(pathOf(request)));

/** Throws a `Denial` for all but a plain request to one of the models. */
export async function readCall(request: IncomingMessage, models: readonly Model[]): Promise<ModelCall> {
  const format = formatOf(request);
  const route = format?.path.exec(pathOf(request))?.groups;
  if (!format || !route?.rest || request.method !== "POST") {
    throw new Denial(404, "not_found", `${request.method} ${pathOf(request)} is not served.`);
  }
  const body = await readBody(request);
  const names = [route.model, body.model].filter((name) => name !== undefined).map(text);
  const model = modelFor(names, format, models);
  try {
    // The model's tier takes the place of any that the agent asks for.
    if (model.tier) delete body.service_tier;
    const forbidden = format.forbidden(body);
    if (forbidden) throw new NotAllowed(`A trial may not use ${clip(forbidden, NAME_LENGTH)}.`, TURN_IT_OFF);
    if (model.tier && TAKES_TIER.test(route.rest)) body.service_tier = model.tier;
    const meterable = format.meterable?.(body);
    const lastEntry = stringsWithin([body[format.conversation]].flat().at(-1));
    const { query, headers } = passedOn(request);
    return {
      query,
      headers,
      streams: body.stream === true || query.some(([name, value]) => name === "alt" && value === "sse"),
      format,
      model,
      path: route.rest,
      payload: Buffer.from(JSON.stringify(meterable?.body ?? body)),
      free: route.free !== undefined,
      mostOutput: format.mostOutput(body),
      unasked: meterable?.unasked,
      strings: stringsWithin(body),
      mark: lastEntry.reduce((longest, string) => (string.length > longest.length ? string : longest), ""),
    };
  } catch (error) {
    throw error instanceof RangeError ? new Denial(400, "invalid_request", "The body is nested too deeply.") : error;
  }
}

async function readBody(request: IncomingMessage): Promise<Json> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of request) {
    bytes += chunk.length;
    // The rest is read and dropped, so that the agent can hear the refusal.
    if (bytes <= MOST_REQUEST_BYTES) chunks.push(chunk);
  }
  if (bytes > MOST_REQUEST_BYTES) throw new Denial(413, "request_too_large", "A request may hold 32 MiB at most.");
  const body = jsonOf(Buffer.concat(chunks).toString());
  if (!isObject(body)) throw new Denial(400, "invalid_request", "The body must be a JSON object, not compressed.");
  return body;
}

function modelFor(names: string[], format: Format, models: readonly Model[]): Model {
  const named = models.filter(({ model }) => names.length > 0 && names.every((name) => sameModel(name, model)));
  // Where neither the config nor the name says who serves a model, the API that the agent speaks does.
  const served = named.map((model) => ({ ...model, provider: knownProvider(model) ?? format.apis[0] }));
  const model = served.find((each) => format.apis.includes(apiOf(each)));
  if (model) return model;
  const asked = clip(
    names.find((name) => !models.some((each) => sameModel(name, each.model))) ?? names[0] ?? "",
    NAME_LENGTH,
  );
  if (served[0]) {
    const message = `${asked} is served by the ${served[0].provider} API, and the request is for the ${format.apis[0]} API.`;
    throw new NotAllowed(
      message,
      `Give it \`provider: ${format.apis[0]}\` and a \`baseUrl\` that serves it so.`,
      asked,
    );
  }
  const allowed = models.map((each) => each.model).join(", ");
  const fix = `Add \`allowModels: [${JSON.stringify(asked)}]\` to the agent in evolve.yaml, or name an allowed model.`;
  throw new NotAllowed(`This trial may not call ${JSON.stringify(asked)}, only ${allowed}.`, fix, asked);
}

/** Gemini writes `models/` in front, and Claude Code takes `[1m]` off the end before it sends a name. */
export const sameModel = (name: string, model: string): boolean =>
  name === model || name === `models/${model}` || `${name}[1m]` === model;

function passedOn({ url = "", headers }: IncomingMessage): Pick<ModelCall, "query" | "headers"> {
  const query = [...new URLSearchParams(url.split("?")[1])].filter(([name]) => PASSED_QUERY.includes(name));
  const passed = Object.entries(headers).filter(([name]) => PASSED_HEADER.test(name));
  return { query, headers: Object.fromEntries(passed.map(([name, value]) => [name, String(value)])) };
}
