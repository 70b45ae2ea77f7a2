import { isObject, type Json } from "../../domain/json.ts";
import type { Api, Tokens } from "../../domain/model.ts";

/** All that the gateway knows of one API. */
export interface Format {
  /** The first is also the name of the provider that made the API. */
  apis: [Api, ...Api[]];
  /** The paths that it serves. Groups: `rest` follows the base URL, `model` names one, and `free` counts tokens. */
  path: RegExp;
  /** The field of a request that holds the conversation. */
  conversation: string;
  /** Bytes that the readers of its streams pass over. */
  keepAlive: string;
  /** The part of a request that would reach past the model: to the network, to stored data or to another price. */
  forbidden(body: Json): string | undefined;
  /** The most tokens that the request lets the model write, if it says. */
  mostOutput(body: Json): number | undefined;
  /** Changes a request so that its reply reports usage, and names the events that the caller did not ask for. */
  meterable?(body: Json): { body: Json; unasked(event: Json): boolean } | undefined;
  /** What one event of a stream, or a whole reply, says. `last` is that the model has finished. */
  read(payload: Json): { usage?: unknown; last?: boolean; error?: unknown; tier?: unknown };
  /** Turns the provider's usage, with later readings laid over earlier ones, into ours. */
  count(usage: Json): Counted | undefined;
  error(status: number, code: string, message: string): Json;
  /** A request for one answer in plain text, and the text of its reply. */
  question(model: string, prompt: string): { path: string; body: Json };
  answer(reply: Json): string;
  /** Whether the limit on tokens ended a whole reply. */
  cutShort(reply: Json): boolean;
}

export const SSE_COMMENT = ":\n\n";

/** `cacheWriteHour` is the part of `cacheWrite` that is kept for an hour, at a higher price. */
export type Counted = Tokens & { cacheWriteHour: number };

/** For the APIs whose totals include the cache and thinking. */
export function fromTotals(totals: Tokens): Counted {
  const { cacheRead, cacheWrite, thinking } = totals;
  return {
    ...totals,
    input: Math.max(0, totals.input - cacheRead - cacheWrite),
    output: Math.max(0, totals.output - thinking),
    cacheWriteHour: 0,
  };
}

// Readers for JSON of a shape that no one vouches for. What is missing or of another type reads as empty.

export const object = (value: unknown): Json => (isObject(value) ? value : {});

/** A lone object counts as a list of one, as it does for Gemini. */
export const objects = (value: unknown): Json[] => [value].flat().filter(isObject);

export const text = (value: unknown): string => (typeof value === "string" ? value : "");

export const amount = (value: unknown): number =>
  typeof value === "number" && value > 0 ? Math.min(value, 2 ** 32) : 0;

/** The first of these fields that is set. */
export const firstSet = (value: Json, fields: readonly string[]): string | undefined =>
  fields.find((field) => value[field] && !(Array.isArray(value[field]) && value[field].length === 0));

/** Every object in a value, leaving out those under the fields that hold a tool's own data. */
export function objectsWithin(value: unknown, skipped: readonly string[] = [], found: Json[] = []): Json[] {
  if (typeof value !== "object" || value === null) return found;
  if (isObject(value)) found.push(value);
  for (const [field, inner] of Object.entries(value))
    if (!skipped.includes(field)) objectsWithin(inner, skipped, found);
  return found;
}

export function stringsWithin(value: unknown, found: string[] = []): string[] {
  if (typeof value === "string") found.push(value);
  else if (typeof value === "object" && value) for (const inner of Object.values(value)) stringsWithin(inner, found);
  return found;
}
