import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Targets } from "../domain/targets.ts";
import type { TrialResult } from "../domain/trial.ts";
import { type Campaign, campaignOf } from "../gate/campaign.ts";
import { readRunInputs } from "../loop/context.ts";
import { quoteRun, type RunQuote, recentTrials } from "../loop/quote.ts";
import { describeQuote } from "../loop/quote-words.ts";
import type { TrialOptions } from "../runner/services.ts";
import { layoutOf } from "../store/layout.ts";
import { readSpend } from "../store/spend.ts";
import { openSandboxed } from "../trial/sandboxed.ts";

export interface PlanOptions extends Pick<TrialOptions, "workers" | "budget" | "unsafeNoSandbox"> {
  /** Default: 1. */
  generations?: number;
  expensive?: boolean;
}

export interface Plan extends RunQuote {
  campaign: Campaign;
  simulated: boolean;
  notes: string[];
}

/** What a run with the same options would take and could find. It spends nothing, and needs no key. */
export async function plan(project: Project, host: Host, options: PlanOptions = {}): Promise<Plan> {
  const { home, config } = project;
  const ground = await readRunInputs(project, host, { needsTrain: true, expensive: options.expensive });
  const [{ trials, notes }, { monthUsd }] = await Promise.all([
    historyOf(project, host, ground.tree.targets, options),
    readSpend(layoutOf(home).spend, new Date()),
  ]);
  const budget = { ...config.budget, usd: options.budget ?? config.budget.usd };
  const { workers = config.workers, generations = 1 } = options;
  const quote = await quoteRun(config, ground, trials, { workers, budget, monthUsd, generations, proposes: true });
  if (quote.trial.usd && budget.usd === undefined) notes.push("A run needs a dollar cap: set budget.usd.");
  const campaign = campaignOf(ground.taskUse.judged(ground.holdout), config.gate);
  return { ...quote, campaign, simulated: config.agent.provider === "simulated", notes };
}

export const describePlan = (plan: Plan): string =>
  [
    describeQuote(plan),
    plan.campaign.summary,
    ...plan.notes,
    ...(plan.simulated ? ["The model is simulated, so the dollars are not real."] : []),
  ].join("\n");

/** History belongs to one version of the agent, so there is none where the agent cannot be asked for its version. */
async function historyOf(
  project: Project,
  host: Host,
  targets: Targets,
  options: PlanOptions,
): Promise<{ trials: TrialResult[]; notes: string[] }> {
  try {
    return { trials: await recentTrials(await openSandboxed(project, host, options), targets, true), notes: [] };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { trials: [], notes: [`This quote uses no earlier trial: ${error.message} See \`evolve doctor\`.`] };
  }
}
