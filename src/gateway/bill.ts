import type { Attempt } from "./attempt.ts";
import type { Call } from "./call.ts";
import type { Counted } from "./formats/format.ts";
import type { Turn } from "./meter.ts";
import { NO_TOKENS, type Tariff } from "./prices.ts";

/** Bytes to a token: as is usual, and in text as dense as code and data get. */
const USUAL = 4;
const DENSE = 2;
const LONGEST_OUTPUT = 128_000;
const LIKELY_OUTPUT = 2000;

/** The most that a call can cost, and what it is charged if the process dies before its answer. */
export function quoteOf({ payload, mostOutput = LONGEST_OUTPUT }: Call, tariff: Tariff) {
  const dense = payload.length / DENSE;
  const dearest = [{ input: dense }, { cacheWrite: dense }, { cacheWrite: dense, cacheWriteHour: dense }];
  const inputs = payload.includes('"ttl":"1h"') ? dearest : dearest.slice(0, 2);
  return {
    most: Math.max(...inputs.map((input) => tariff({ ...NO_TOKENS, ...input, output: mostOutput }))),
    likely: tariff({ ...NO_TOKENS, input: payload.length / USUAL, output: Math.min(mostOutput, LIKELY_OUTPUT) }),
  };
}

/** What an attempt cost. The provider's own figures stand where it gave them, and the rest is estimated. */
export function billOf(call: Call, attempt: Attempt, tariff: Tariff | undefined): Turn {
  const counted = call.format.count(attempt.usage);
  const tokens = counted && attempt.finished ? counted : estimate(call, attempt, counted);
  return { tokens, usd: tariff?.(tokens), guessed: attempt.finished && !counted };
}

function estimate(call: Call, attempt: Attempt, counted: Counted | undefined): Counted {
  const known = counted ?? { ...NO_TOKENS, input: Math.ceil(call.payload.length / USUAL) };
  return { ...known, output: Math.max(known.output, Math.ceil(attempt.written / USUAL) - known.thinking) };
}
