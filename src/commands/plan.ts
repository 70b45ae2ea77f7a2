import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Targets } from "../domain/targets.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { TrialResult } from "../domain/trial.ts";
import { describeMonth, quoteMonth } from "../forecast/month.ts";
import { campaignOf } from "../gate/campaign.ts";
import { isSimulated } from "../gateway/providers.ts";
import { readRunInputs } from "../loop/context.ts";
import { gateTasksOf } from "../loop/paired-test/freeze.ts";
import { quoteRun, recentTrials, tightestCap } from "../loop/quote.ts";
import { describeQuote } from "../loop/quote-words.ts";
import type { TrialOptions } from "../runner/services.ts";
import { layoutOf } from "../store/layout.ts";
import { readSpend } from "../store/spend.ts";
import { scoredByTask } from "../store/trials.ts";
import { openSandboxed } from "../trial/sandboxed.ts";

interface PlanOptions extends Pick<TrialOptions, "workers" | "budget" | "unsafeNoSandbox"> {
  /** Default: 1 for the run, and what `schedule` takes for each night of the month. */
  generations?: number;
  expensive?: boolean;
}

/** What a run with the same options would take, and what a month of nights would cost and might gain. It spends nothing, and needs no key. */
export async function plan(project: Project, host: Host, options: PlanOptions) {
  const { home, config } = project;
  const inputs = await readRunInputs(project, host, { needsTrain: true, expensive: options.expensive });
  const [{ trials, notes }, { monthUsd }] = await Promise.all([
    historyOf(project, host, inputs.tree.targets, options),
    readSpend(layoutOf(home).spend, new Date()),
  ]);
  const budget = { ...config.budget, usd: options.budget ?? config.budget.usd };
  const { workers = config.workers, generations = 1 } = options;
  const quote = await quoteRun(config, inputs, trials, { workers, budget, monthUsd, generations, proposes: true });
  if (quote.trial.usd && budget.usd === undefined)
    notes.push("A run needs a spending limit: set budget.usd in evolve.yaml.");
  // The simulation keeps the month's cap itself.
  const night = tightestCap({ budget: { ...budget, monthlyUsd: undefined }, monthUsd, workers }, quote.trial, 0);
  const withHistory = (tasks: PinnedTask[], days: number) =>
    gateTasksOf(tasks, scoredByTask(trials, tasks, days), config.gate);
  const month = await quoteMonth(config, {
    tasks: {
      train: withHistory(inputs.train, config.evidence.keepDays),
      holdout: withHistory(inputs.holdout, config.gate.historyDays),
    },
    trialUsd: quote.trial.usd,
    proposalUsd: quote.proposal.usd,
    generations: options.generations,
    nightTrials: night.affordable,
  });
  const campaign = campaignOf(inputs.taskUse.useOf(inputs.holdout), config.gate);
  const simulated = isSimulated(config.agent);
  const lines = [describeQuote(quote), "", describeMonth(month), "", campaign.summary, ...notes];
  if (simulated) lines.push("The model is simulated, so the dollars are not real.");
  return { result: { ...quote, month, campaign, simulated, notes }, text: lines.join("\n") };
}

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
    return { trials: [], notes: [`This estimate uses no earlier trial: ${error.message} See \`evolve doctor\`.`] };
  }
}
