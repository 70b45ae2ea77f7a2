import type { Model, Price } from "../domain/model.ts";
import type { Counted } from "./formats/format.ts";
import { isSimulated } from "./providers.ts";

export type Prices = Readonly<Record<string, Price>>;

/** The dollars that one request costs. */
export type Tariff = (tokens: Counted) => number;

export const NO_TOKENS: Counted = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, thinking: 0 };

const MILLION = 1e6;
const MAKERS = ["anthropic", "openai", "google"];
/** The price list knows Bedrock by its other address alone. */
const BEDROCK_MANTLE = /^https:\/\/bedrock-mantle\./;
/** Whoever serves these sets their price, which on the user's own machine is nothing. */
const OPEN_WEIGHTS = /gpt-oss|gemma/i;
/** As multiples of the input price. The first two are what the makers' recent models charge, or a little more. */
const CACHE = { read: 0.1, write: 1.25, writeForHour: 2 };
const FLEX_SHARE = 0.5;

/** Dollars per million tokens for a short request, at the model's tier, or nothing if the price is unknown. */
export async function priceOf(model: Model, prices: Prices): Promise<Required<Price> | undefined> {
  const tariff = atTier(await tariffOf(model, prices), model);
  return tariff && ratesOf(tariff);
}

/** At the standard tier. */
export async function tariffOf(model: Model, prices: Prices): Promise<Tariff | undefined> {
  const stated = Object.hasOwn(prices, model.model) ? prices[model.model] : undefined;
  const isWhole = stated?.cacheRead !== undefined && stated.cacheWrite !== undefined;
  const listed = isWhole || isSimulated(model) ? undefined : await listedTariff(model);
  if (!stated) return listed;
  const price = withCachePrices(stated, listed && ratesOf(listed));
  return (tokens) => costAt(price, tokens);
}

export const atTier = (tariff: Tariff | undefined, { tier }: Model): Tariff | undefined =>
  tariff && tier ? (tokens) => FLEX_SHARE * tariff(tokens) : tariff;

/** Most of an agent's input is cached, so at the full price a trial would seem ten times as expensive. */
function withCachePrices({ input, output, cacheRead, cacheWrite }: Price, listed?: Required<Price>): Required<Price> {
  const { read, write } = listed?.input
    ? { read: listed.cacheRead / listed.input, write: listed.cacheWrite / listed.input }
    : CACHE;
  return { input, output, cacheRead: cacheRead ?? read * input, cacheWrite: cacheWrite ?? write * input };
}

function ratesOf(tariff: Tariff): Required<Price> {
  const rate = (kind: keyof Price): number => Number((tariff({ ...NO_TOKENS, [kind]: 1 }) * MILLION).toPrecision(12));
  return { input: rate("input"), output: rate("output"), cacheRead: rate("cacheRead"), cacheWrite: rate("cacheWrite") };
}

function costAt({ input, output, cacheRead, cacheWrite }: Required<Price>, tokens: Counted): number {
  const read = tokens.input * input + tokens.cacheRead * cacheRead;
  const forHour = tokens.cacheWriteHour * CACHE.writeForHour * input;
  const cached = (tokens.cacheWrite - tokens.cacheWriteHour) * cacheWrite + forHour;
  return (read + cached + (tokens.output + tokens.thinking) * output) / MILLION;
}

async function listedTariff({ model: name, baseUrl }: Model): Promise<Tariff | undefined> {
  // This is how Claude Code is asked for a long context, and no part of the model's id.
  const model = name.replace(/\[1m\]$/, "");
  const { calcPrice } = await import("@pydantic/genai-prices");
  const host = baseUrl && BEDROCK_MANTLE.test(baseUrl) ? { providerId: "aws" } : { providerApiUrl: baseUrl };
  const atHost = baseUrl ? calcPrice({}, model, host) : null;
  const listed = atHost ?? calcPrice({}, model);
  if (!listed || (!atHost && (!MAKERS.includes(listed.provider.id) || OPEN_WEIGHTS.test(model)))) return undefined;
  const options = { providerId: listed.provider.id };
  return (tokens) => {
    const usage = {
      input_tokens: tokens.input + tokens.cacheRead + tokens.cacheWrite,
      cache_read_tokens: tokens.cacheRead,
      cache_write_tokens: tokens.cacheWrite,
      cache_write_1h_tokens: Math.min(tokens.cacheWrite, tokens.cacheWriteHour),
      output_tokens: tokens.output + tokens.thinking,
    };
    const cost = calcPrice(usage, model, options);
    if (!cost) throw new Error(`The price list has lost ${model}.`);
    return cost.total_price;
  };
}
