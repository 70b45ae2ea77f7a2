import type { Model, Price } from "../domain/model.ts";
import type { Counted } from "./formats/format.ts";
import { isSimulated } from "./providers.ts";

export type Prices = Readonly<Record<string, Price>>;

/** The dollars that one request costs. */
export type Tariff = (tokens: Counted) => number;

export const NO_TOKENS: Counted = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cacheWriteHour: 0, thinking: 0 };

const MILLION = 1e6;
const MAKERS = ["anthropic", "openai", "google"];
/** Anthropic's rule, as a multiple of the input price. */
const HOUR_CACHE = 2;

/** Dollars per million tokens for a short request, or nothing if the price is unknown. */
export async function priceOf(model: Model, prices: Prices): Promise<Required<Price> | undefined> {
  const tariff = await tariffOf(model, prices);
  if (!tariff) return undefined;
  const rate = (kind: keyof Price): number => Number((tariff({ ...NO_TOKENS, [kind]: 1 }) * MILLION).toPrecision(12));
  return { input: rate("input"), output: rate("output"), cacheRead: rate("cacheRead"), cacheWrite: rate("cacheWrite") };
}

export async function tariffOf(model: Model, prices: Prices): Promise<Tariff | undefined> {
  const stated = Object.hasOwn(prices, model.model) ? prices[model.model] : undefined;
  if (stated) return (tokens) => costAt(stated, tokens);
  return isSimulated(model) ? undefined : listedTariff(model);
}

function costAt({ input, output, cacheRead = input, cacheWrite = input }: Price, tokens: Counted): number {
  const read = tokens.input * input + tokens.cacheRead * cacheRead;
  const cached = (tokens.cacheWrite - tokens.cacheWriteHour) * cacheWrite + tokens.cacheWriteHour * HOUR_CACHE * input;
  return (read + cached + (tokens.output + tokens.thinking) * output) / MILLION;
}

async function listedTariff({ model, baseUrl }: Model): Promise<Tariff | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const atHost = baseUrl ? calcPrice({}, model, { providerApiUrl: baseUrl }) : null;
  const listed = atHost ?? calcPrice({}, model);
  // An open model on the user's own server does not cost what its maker's API charges.
  if (!listed || (!atHost && !MAKERS.includes(listed.provider.id))) return undefined;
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
