import { totalTokens } from "../domain/model.ts";
import type { Attempt } from "./attempt.ts";
import type { Call } from "./call.ts";
import type { Counted } from "./formats/format.ts";
import type { Turn } from "./meter.ts";
import { NO_TOKENS, type Tariff } from "./prices.ts";

/** Bytes to a token: as is usual, and in text as dense as code and data get. */
const USUAL = 4;
const DENSE = 2;
const LONGEST_OUTPUT = 128_000;

/** The most that a call can cost. `counted` is what the provider has said of its input, if anything. */
export function worstCost({ payload, mostOutput = LONGEST_OUTPUT }: Call, tariff: Tariff, counted?: Counted): number {
  const dense = payload.length / DENSE;
  const kinds = [{ input: dense }, { cacheWrite: dense }, { cacheWrite: dense, cacheWriteHour: dense }];
  const inputs = counted ? [counted] : payload.includes('"ttl":"1h"') ? kinds : kinds.slice(0, 2);
  return Math.max(...inputs.map((input) => tariff({ ...NO_TOKENS, ...input, output: mostOutput, thinking: 0 })));
}

/** What an attempt cost. Without the provider's final figures, a model may have reasoned unseen up to its limit. */
export function billOf(call: Call, attempt: Attempt, tariff: Tariff | undefined): Turn {
  const reported = call.format.count(attempt.usage);
  // Some compatible servers fill in zeros for what they do not count.
  const counted = reported && totalTokens(reported) > 0 ? reported : undefined;
  if (counted && attempt.finished) return { tokens: counted, usd: tariff?.(counted), guessed: false };
  const tokens = estimate(call, attempt, counted);
  const neverBegan = attempt.erred && attempt.written === 0;
  return { tokens, usd: tariff && (neverBegan ? tariff(tokens) : worstCost(call, tariff, counted)), guessed: true };
}

function estimate(call: Call, attempt: Attempt, counted: Counted | undefined): Counted {
  const known = counted ?? { ...NO_TOKENS, input: Math.ceil(call.payload.length / USUAL) };
  return { ...known, output: Math.max(known.output, Math.ceil(attempt.written / USUAL) - known.thinking) };
}
