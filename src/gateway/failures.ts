import type { IncomingHttpHeaders } from "node:http";
import { jsonOf } from "../domain/json.ts";
import type { Model } from "../domain/model.ts";
import type { Fault } from "../domain/trial.ts";
import { duration } from "../domain/words.ts";
import type { Endpoint } from "./endpoint.ts";
import { amount, object, objects, text } from "./formats/format.ts";

/** Why a request to the provider came to nothing. */
export interface ProviderFailure {
  /**
   * `busy`: a rate limit or an overload. `broken`: any other error that may pass. `key`: the key, the account or the
   * model is no good, and will stay so. `agent`: the request itself was at fault. `stalled`: the model wrote nothing
   * for as long as a trial waits.
   */
  kind: "busy" | "broken" | "key" | "agent" | "stalled";
  /** The provider says that the request's text is the cause: it is too long, or a filter stopped it. */
  refusesText?: boolean;
  status?: number;
  message: string;
  /** How long the provider asked us to wait. */
  waitMs?: number;
  /** For `key`: what the user can do, where the error shows it. */
  fix?: string;
}

const MESSAGE_LENGTH = 400;

/** Errors that no wait will end, whatever their status, each with its fix. */
const PERMANENT: [RegExp, string][] = [
  [
    /insufficient_quota|billing_(error|hard_limit|not_active)|credit.balance|API usage limits|credits are depleted|spending cap|spend_limit_(exceeded|reached)|usage_not_included/i,
    "Add credit to the key's account, or raise its spending limit.",
  ],
  [/\blimit: 0(?!\.?\d)|"quotaId":\s*"\w*PerDay/, "Raise the key's quota for this model, or use another model."],
  [
    /Request too large .*tokens per min/i,
    "The account's limit on tokens per minute is smaller than one request. Raise it, or use another model.",
  ],
  [
    /anthropic-workspace-id/,
    "Name the key's workspace: add `headers: { anthropic-workspace-id: ID }` beside the model in evolve.yaml.",
  ],
  [/service_tier_not_supported|unsupported_service_tier|"param":\s*"service_tier"/, "Remove `tier` from this model."],
];
/** Anthropic's codes for the state of an account. Its messages may change, and most come with the status 400. */
const ACCOUNT_CODE =
  /^(organization_(on_hold|type_not_supported)|cmek_(key_disabled|key_network_blocked|not_approved)|claude_code_(key_creator_not_member|version_too_old)|(inference_geo|parent_organization)_required)$/;
const BAD_KEY = /API_KEY_INVALID|API key (not valid|expired)|FAILED_PRECONDITION|organization has been disabled/i;
const UNKNOWN_MODEL = /model_not_found|(invalid|unknown|not a valid) model|\bmodel \S+ (not found|does not exist)/i;
const TOO_LONG = /context.length|context (size|window)|(prompt|input|request) is too long|input token count/i;
const FILTERED = /content.(filter|policy|management)|invalid_prompt|\b(was|been) flagged/i;
/** OpenRouter says this with a 404, which otherwise means that there is no such model. */
const NO_IMAGES = /support image input/i;
const BAD_REQUEST = /invalid_(request|image|argument)|_policy/i;
const OVERLOADED = /overloaded|rate.limit|slow_down|RESOURCE_EXHAUSTED|UNAVAILABLE/i;

/** Sorts an error by whose it is. One that came inside a stream has the status 200. */
export function failureOf(status: number, body: string, headers: IncomingHttpHeaders = {}): ProviderFailure {
  const [reply = {}] = objects(jsonOf(body));
  const error = object(reply.error ?? reply);
  const said = (text(error.message) || text(reply.error) || body).replace(/\s+/g, " ").trim();
  const meant = status === 200 ? statusInStream(error.code) : status;
  const refusesText =
    meant === 413 || (meant !== 429 && [TOO_LONG, FILTERED, NO_IMAGES].some((words) => words.test(body)));
  const [, fix] = PERMANENT.find(([words]) => words.test(body)) ?? [];
  const isPermanent = fix !== undefined || ACCOUNT_CODE.test(text(object(error.details).error_code));
  return {
    kind: refusesText ? "agent" : isPermanent ? "key" : kindOf(meant, body),
    refusesText,
    status,
    message: `${status === 200 ? "an error in its reply" : `HTTP ${status}`}${said && `: ${said.slice(0, MESSAGE_LENGTH)}`}`,
    waitMs: waitOf(headers, objects(error.details).find((detail) => detail.retryDelay)?.retryDelay, said),
    fix,
  };
}

/** What the user is told, if the failure ends a trial. */
export function faultOf(
  { kind, message, waitMs, fix }: ProviderFailure,
  { model }: Model,
  { base, key, keyEnv }: Endpoint,
): Fault {
  const said = `A request for ${model} to ${base.host} ended in ${message.replace(/\.$/, "")}.`;
  const asked = waitMs ? ` It asked for a wait of ${duration(waitMs / 1000)}.` : "";
  const check = `Check ${keyEnv ? `${key?.variable ?? keyEnv}, its account, ` : ""}the model's id and the base URL.`;
  return kind === "key"
    ? { cause: "key", message: `${said} ${fix ?? check}` }
    : { cause: "provider", message: said + asked };
}

/** The status that an error would have had outside a stream. Gemini and OpenRouter give it as the code. */
function statusInStream(code: unknown): number {
  if (["rate_limit_exceeded", "slow_down"].includes(text(code))) return 429;
  return amount(code) >= 400 ? amount(code) : 200;
}

function kindOf(status: number, body: string): ProviderFailure["kind"] {
  if ([401, 402, 403, 404, 405, 407].includes(status) || (status >= 300 && status < 400)) return "key";
  if (BAD_KEY.test(body) || (status < 500 && UNKNOWN_MODEL.test(body))) return "key";
  if ([429, 503, 529].includes(status)) return "busy";
  if (status >= 400 && status < 500) return status === 408 || status === 409 ? "broken" : "agent";
  if (status === 200 && BAD_REQUEST.test(body)) return "agent";
  return OVERLOADED.test(body) ? "busy" : "broken";
}

/** `retry-after` holds seconds or a date. Gemini has a field such as "12s", and OpenAI's streams have only words. */
function waitOf(headers: IncomingHttpHeaders, retryDelay: unknown, message: string): number | undefined {
  const after = text(headers["retry-after"]);
  const waits = [
    Number.parseFloat(text(headers["retry-after-ms"])),
    after ? Number(after) * 1000 : Number.NaN,
    Date.parse(after) - Date.now(),
    Number.parseFloat(text(retryDelay)) * 1000,
    waitIn(message),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : amount(wait);
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Reads "try again in 1m2.5s" or "retry after 20 seconds". */
function waitIn(message: string): number {
  const span = /(?:try again in|retry (?:in|after)) ((?:\d+(?:\.\d+)? ?[hms]s?)+)/i.exec(message)?.[1];
  if (!span) return Number.NaN;
  const parts = [...span.toLowerCase().matchAll(/([\d.]+) ?(ms|[hms])/g)];
  return parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? 0), 0);
}

export const RETRY_LIMITS = {
  /** How long a session waits for a provider that keeps failing. */
  seconds: 900,
  /** The same, where the model has never answered and does not say that it is busy. */
  unprovenSeconds: 15,
  /** An agent that hangs up after this long without a word was failed by the provider. */
  silenceSeconds: 120,
  /** How long a model may write nothing, unless the trial's time cap is shorter. */
  stallSeconds: 900,
  /** How often a stream's agent is sent its format's `keepAlive`. The shortest timeout of an agent CLI is a minute. */
  keepAliveSeconds: 45,
  /** The first pause. Each next one is twice as long. */
  backoffMs: 200,
};
export type RetryLimits = typeof RETRY_LIMITS;
const LONGEST_BACKOFF_MS = 30_000;

interface Outage {
  /** This request's earlier failures. */
  failures: number;
  /** How long the session has gone without an answer. */
  ms: number;
  /** The model has answered before. */
  proven: boolean;
}

/** The milliseconds to wait before the next attempt, or nothing if it is time to give up. */
export function waitAfter(
  failure: ProviderFailure,
  { failures, ms, proven }: Outage,
  patience: RetryLimits,
): number | undefined {
  if (failure.kind === "key" || failure.kind === "stalled") return undefined;
  // The jitter keeps the sessions that failed together from coming back together.
  const backoff = Math.min(patience.backoffMs * 2 ** failures, LONGEST_BACKOFF_MS) * (1 - Math.random() / 4);
  const waitMs = failures === 0 ? (failure.waitMs ?? backoff) : Math.max(failure.waitMs ?? 0, backoff);
  const passing = proven || failure.kind === "busy" || failure.waitMs !== undefined;
  return ms + waitMs <= 1000 * (passing ? patience.seconds : patience.unprovenSeconds) ? waitMs : undefined;
}
