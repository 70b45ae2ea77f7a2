import { totalTokens } from "../domain/model.ts";
import type { Turn } from "./account.ts";
import type { ProviderAttempt } from "./attempt.ts";
import type { ModelCall } from "./call.ts";
import type { Counted } from "./formats/format.ts";
import { atTier, NO_TOKENS, type Tariff } from "./prices.ts";

/** Bytes to a token: as is usual, and in text as dense as code and data get. */
const USUAL = 4;
const DENSE = 2;
const LONGEST_OUTPUT = 128_000;

/** The most that a call can cost. `counted` is what the provider has said of its input, if anything. */
export function worstCost(
  { payload, mostOutput = LONGEST_OUTPUT }: ModelCall,
  tariff: Tariff,
  counted?: Counted,
): number {
  const dense = payload.length / DENSE;
  const kinds = [{ input: dense }, { cacheWrite: dense }, { cacheWrite: dense, cacheWriteHour: dense }];
  const inputs = counted ? [counted] : payload.includes('"ttl":"1h"') ? kinds : kinds.slice(0, 2);
  return Math.max(...inputs.map((input) => tariff({ ...NO_TOKENS, ...input, output: mostOutput, thinking: 0 })));
}

/** What an attempt cost. Without the provider's final figures, a model may have reasoned unseen up to its limit. */
export function billOf(call: ModelCall, attempt: ProviderAttempt, standard: Tariff | undefined): Turn {
  // A proxy may drop the tier, so the discount needs the reply to confirm it.
  const tariff = attempt.tier === call.model.tier ? atTier(standard, call.model) : standard;
  const reported = call.format.count(attempt.usage);
  // Some compatible servers fill in zeros for what they do not count.
  const counted = reported && totalTokens(reported) > 0 ? reported : undefined;
  if (counted && attempt.finished) return { tokens: counted, usd: tariff?.(counted), guessed: false };
  const wasTurnedAway = attempt.erred && !attempt.hasBegun && (!counted || attempt.failure?.kind === "busy");
  if (wasTurnedAway) return { tokens: NO_TOKENS, usd: tariff && 0, guessed: false };
  const known = counted ?? { ...NO_TOKENS, input: Math.ceil(call.payload.length / USUAL) };
  const tokens = { ...known, output: Math.max(known.output, Math.ceil(attempt.written / USUAL) - known.thinking) };
  const wroteNothing = attempt.erred && attempt.written === 0;
  return { tokens, usd: tariff && (wroteNothing ? tariff(tokens) : worstCost(call, tariff, counted)), guessed: true };
}
