import type { Json } from "../../domain/json.ts";
import type { Api, Tokens } from "../../domain/model.ts";

/** All that the gateway knows of one API. */
export interface Format {
  /** The first is also the name of the provider that made the API. */
  apis: [Api, ...Api[]];
  /** The paths that it serves. Groups: `rest` follows the base URL, `model` names one, and `free` counts tokens. */
  path: RegExp;
  /** The field of a request that holds the conversation. */
  conversation: string;
  /** The part of a request that would reach past the model: to the network, to stored data or to another price. */
  forbidden(body: Json): string | undefined;
  /** The most tokens that the request lets the model write, if it says. */
  mostOutput(body: Json): number | undefined;
  /** Changes a request so that its reply reports usage, and names the events that the caller did not ask for. */
  meterable?(body: Json): { body: Json; unasked(event: Json): boolean } | undefined;
  /** What one event of a stream, or a whole reply, says. */
  read(payload: Json): Reading;
  /** Turns the provider's usage, with later readings laid over earlier ones, into ours. */
  count(usage: Json): Counted | undefined;
  error(status: number, code: string, message: string): Json;
  /** A request for one answer in plain text, and the text of its reply. */
  question(model: string, prompt: string): { path: string; body: Json };
  answer(reply: Json): string;
  /** Whether the limit on tokens ended a whole reply. */
  cutShort(reply: Json): boolean;
}

export interface Reading {
  usage?: unknown;
  /** The model has finished. */
  last?: boolean;
  error?: unknown;
}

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
