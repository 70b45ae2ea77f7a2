import type { Budget, Caps } from "../domain/budget.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/host.ts";
import type { Model } from "../domain/model.ts";
import { type Prices, priceOf } from "./prices.ts";
import { endpointOf, knownProvider } from "./providers.ts";

interface Means {
  /** Left out where workers hold the keys. */
  env?: Host["env"];
  prices: Prices;
  budget: Pick<Budget, "usd" | "monthlyUsd">;
  /** As the user wrote them, without defaults. */
  caps?: Caps;
}

/** Throws a `UserError` if a model has no key, or if spending on it could not be capped as the config says. */
export async function checkAccess(models: readonly (Model & { kind?: string })[], means: Means): Promise<void> {
  const { env, prices, budget, caps } = means;
  for (const model of models) {
    if (env) checkKey(model, env);
    const price = await priceOf(model, prices);
    if (!price && !mayCallNone(model) && (budget.usd ?? budget.monthlyUsd ?? caps?.usd) !== undefined)
      throw noPrice(model);
    if (price && Object.values(price).some(Boolean) && budget.usd === undefined) {
      throw new UserError({
        code: "no-budget",
        message: `${model.model} costs money, and the run has no dollar cap.`,
        hint: "Set `budget: { usd: 100 }` in evolve.yaml, or pass --budget 100.",
      });
    }
  }
}

export function checkKey(model: Model & { kind?: string }, env: Host["env"]): void {
  if (!mayCallNone(model) && model.provider !== "simulated") endpointOf(model, env);
}

/** Such a program may call no model at all. If it does, the gateway asks the same of it then. */
const mayCallNone = (model: Model & { kind?: string }): boolean =>
  model.kind === "command" && !knownProvider(model) && !model.baseUrl && !model.keyEnv;

export const noPrice = ({ model }: Model): UserError =>
  new UserError({
    code: "no-price",
    message: `${model} has no known price, so a dollar cap cannot be kept.`,
    hint: `Add \`prices: { ${JSON.stringify(model)}: { input: 3, output: 15 } }\` to evolve.yaml, with its dollars per million tokens (0 for a local model).`,
  });
