import type { Json } from "../../domain/json.ts";
import { amount, object, objectsWithin, text } from "../json.ts";
import { type Counted, type Format, fromTotals } from "./format.ts";

/** What OpenAI's two APIs share. */

export const openaiError: Format["error"] = (_status, code, message) => ({
  error: { message, type: code, param: null, code },
});

/** The APIs report the same figures under different names. */
export function openaiCount(usage: Json, input: string, output: string): Counted | undefined {
  if (usage[input] === undefined) return undefined;
  const cache = object(usage[`${input}_details`]);
  return fromTotals({
    input: amount(usage[input]),
    // Some compatible servers leave thinking out of the output, but not out of the total.
    output: Math.max(amount(usage[output]), amount(usage.total_tokens) - amount(usage[input])),
    cacheRead: amount(cache.cached_tokens),
    cacheWrite: amount(cache.cache_write_tokens),
    thinking: amount(object(usage[`${output}_details`]).reasoning_tokens),
  });
}

export function openaiForbidden(body: Json, conversation: unknown): string | undefined {
  const tier = text(body.service_tier ?? "auto");
  if (tier !== "auto" && tier !== "default") return `the service tier ${tier}`;
  return objectsWithin(conversation, ["parameters"]).some(isLink) ? "a linked or stored file" : undefined;
}

function isLink(part: Json): boolean {
  const urls = [part.image_url, part.video_url, part.audio_url, part.file_url, part.file_data];
  const addresses = urls.map((url) => object(url).url ?? url);
  return Boolean(part.file_id) || addresses.some((url) => typeof url === "string" && /^(?!data:)[^:]{0,99}:/.test(url));
}
