import { needsJudge } from "../../checks/grade.ts";
import { UserError } from "../../domain/errors.ts";
import { dollars, duration, plural } from "../../domain/words.ts";
import { type Called, checkDollarCap, checkKey, checkPrice } from "../../gateway/access.ts";
import { priceOf } from "../../gateway/prices.ts";
import { type Checkup, fail, ok } from "../../loop/checkups/checkup.ts";
import { modelsWithKinds } from "../../runner/services.ts";
import { layoutOf } from "../../store/layout.ts";
import { readSpend } from "../../store/spend.ts";
import type { Patient } from "./patient.ts";

export const checkKeys = (patient: Patient): Promise<Checkup> =>
  eachModel(patient, async (model) => {
    const endpoint = checkKey(model, patient.host.env);
    if (!endpoint) return `${model.model} needs none.`;
    const { key, keyEnv, base } = endpoint;
    return key ? `${keyEnv} is set, for ${base.host}.` : `${base.host} is called without one.`;
  });

export const checkPrices = (patient: Patient): Promise<Checkup> =>
  eachModel(patient, async (model) => {
    await checkPrice(model, meansOf(patient));
    const price = await priceOf(model, patient.project.config.prices);
    if (!price) return `${model.model} has none, so its cost is unknown.`;
    return `${model.model}: ${dollars(price.input)} in and ${dollars(price.output)} out, per million tokens.`;
  });

export async function checkBudget(patient: Patient): Promise<Checkup> {
  const means = meansOf(patient);
  const { usd, monthlyUsd, trials, hours } = means.budget;
  for (const model of await modelsOf(patient)) await checkDollarCap(model, means);
  const caps = [usd && dollars(usd), plural(trials, "trial"), hours && duration(hours * 3600)];
  const run = `A run stops at ${caps.filter(Boolean).join(" or ")}.`;
  if (monthlyUsd === undefined) return ok(run);
  const { monthUsd } = await readSpend(layoutOf(patient.project.home).spend, new Date());
  const month = `This month has used ${dollars(monthUsd)} of ${dollars(monthlyUsd)}.`;
  return monthUsd < monthlyUsd ? ok(`${run} ${month}`) : fail(month, "Raise budget.monthlyUsd, or wait for the next.");
}

function meansOf({ project: { config }, options }: Patient) {
  const budget = { ...config.budget, usd: options.budget ?? config.budget.usd };
  return { prices: config.prices, caps: config.caps, budget };
}

async function modelsOf({ project, tasks }: Patient): Promise<Called[]> {
  const { agent, proposer = agent, judge } = project.config;
  const isJudged = (await tasks()).some(({ checks }) => needsJudge(checks));
  return [...[agent, proposer].flatMap(modelsWithKinds), ...(judge && isJudged ? [judge] : [])];
}

/** Names every model's problem, where a run would stop at the first. */
async function eachModel(patient: Patient, check: (model: Called) => Promise<string>): Promise<Checkup> {
  const caught = (error: unknown) => (error instanceof UserError ? error : Promise.reject(error));
  const found = await Promise.all((await modelsOf(patient)).map((model) => check(model).catch(caught)));
  const errors = found.filter((each) => each instanceof UserError);
  const lines = (texts: string[]): string => [...new Set(texts)].join("\n");
  if (errors.length === 0) return ok(lines(found.map(String)));
  return fail(lines(errors.map(({ message }) => message)), lines(errors.map(({ hint }) => hint)));
}
