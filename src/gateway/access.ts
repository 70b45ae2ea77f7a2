import type { Budget, Caps } from "../domain/budget.ts";
import { UserError } from "../domain/errors.ts";
import type { Model } from "../domain/model.ts";
import type { Host } from "../domain/project.ts";
import { type Endpoint, endpointOf } from "./endpoint.ts";
import { keyFromCommand } from "./keys.ts";
import { type Prices, priceOf } from "./prices.ts";
import { knownProvider, PROVIDERS, providerOf } from "./providers.ts";

/** A model, and the kind of agent that calls it. */
export type Called = Model & { kind?: string };

interface SpendRules {
  /** Left out where workers hold the keys. */
  env?: Host["env"];
  prices: Prices;
  budget: Pick<Budget, "usd" | "monthlyUsd">;
  /** As the user wrote them, without defaults. */
  caps?: Caps;
}

/** Throws a `UserError` if a model has no key, or if spending on it could not be capped as the config says. */
export async function checkAccess(models: readonly Called[], rules: SpendRules): Promise<void> {
  for (const model of models) {
    if (rules.env) await checkKey(model, rules.env);
    await checkPrice(model, rules);
    await checkDollarCap(model, rules);
  }
}

/** Gives where the model is reached, unless it needs no key. A key's command is run, to show that it works. */
export async function checkKey(model: Called, env: Host["env"]): Promise<Endpoint | undefined> {
  if (mayCallNone(model) || PROVIDERS.get(providerOf(model)).serve) return undefined;
  const endpoint = endpointOf(model, env);
  if (endpoint.key?.isCommand) await keyFromCommand(endpoint.key, env);
  return endpoint;
}

export async function checkPrice(model: Called, { prices, budget, caps }: SpendRules): Promise<void> {
  const capped = (budget.usd ?? budget.monthlyUsd ?? caps?.usd) !== undefined;
  if (capped && !mayCallNone(model) && !(await priceOf(model, prices))) throw noPrice(model);
}

export async function checkDollarCap(model: Model, { prices, budget }: SpendRules): Promise<void> {
  const price = await priceOf(model, prices);
  if (!price || !Object.values(price).some(Boolean) || budget.usd !== undefined) return;
  throw new UserError({
    code: "no-budget",
    message: `${model.model} costs money, and the run has no dollar cap.`,
    hint: "Set `budget: { usd: 100 }` in evolve.yaml, or pass --budget 100.",
  });
}

/** Such a program may call no model at all. If it does, the gateway asks the same of it then. */
export const mayCallNone = (model: Called): boolean =>
  model.kind === "command" && !knownProvider(model) && !model.baseUrl && !model.keyEnv;

export const noPrice = ({ model }: Model): UserError =>
  new UserError({
    code: "no-price",
    message: `${model} has no known price, so a dollar cap cannot be enforced.`,
    hint: `Add \`prices: { ${JSON.stringify(model)}: { input: ?, output: ?, cacheRead: ?, cacheWrite: ? } }\` to evolve.yaml, with the provider's dollars per million tokens in place of each ?. For a local model they are 0.`,
  });
