import { sum } from "simple-statistics";
import { type Arm, armDigest } from "../domain/arm.ts";
import type { BenchSettings } from "../domain/bench-settings.ts";
import type { Project } from "../domain/project.ts";
import type { PinnedTask } from "../domain/task.ts";
import { dollars, duration, plural } from "../domain/words.ts";
import { typicalTrial } from "../loop/quote.ts";
import type { TrialOptions } from "../runner/services.ts";
import { readTrials, scoredByTask } from "../store/trials.ts";
import type { Design } from "./blocks.ts";
import { pairsToSeeLoss } from "./statistics.ts";

/** What a bench would run and cost. It holds no score. */
export interface BenchQuote {
  dryRun: true;
  runs: number;
  tasks: { id: string; split: string }[];
  /** One trial of each arm. Without `measured` trials behind it, it is an assumption. */
  arms: { name: string; usd?: number; seconds: number; measured: number }[];
  trials: { task: string; arm: string; run: number }[];
  /** Missing when an arm's cost is unknown. */
  usd?: number;
  hours: number;
  /** The cap that would probably cut it short. */
  overBudget?: string;
  /** The fewest runs that can rule out a loss beyond the margin, were every pair to tie. */
  leastRuns: number;
}

export async function quoteBench(
  project: Project,
  { arms, tasks, runs }: Omit<Design, "name">,
  { margin, alpha }: BenchSettings,
  options: TrialOptions,
): Promise<BenchQuote> {
  const { budget, workers } = project.config;
  const costs = await Promise.all(arms.map((arm) => costOf(project, arm, tasks)));
  const blocks = tasks.length * runs;
  const trials = Array.from({ length: runs }, (_, at) =>
    tasks.flatMap(({ id }) => arms.map(({ name }) => ({ task: id, arm: name, run: at + 1 }))),
  ).flat();
  const known = costs.flatMap(({ usd }) => usd ?? []);
  const usd = known.length === arms.length ? blocks * sum(known) : undefined;
  const atOnce = Math.min(options.workers ?? workers, trials.length);
  const hours = (blocks * sum(costs.map(({ seconds }) => seconds))) / atOnce / 3600;
  const cap = options.budget ?? budget.usd ?? Number.POSITIVE_INFINITY;
  const overBudget = [
    trials.length > budget.trials && `${plural(budget.trials, "trial")} (budget.trials)`,
    blocks * sum(known) > cap && `${dollars(cap)} (budget.usd)`,
    budget.hours !== undefined && hours > budget.hours && `${duration(budget.hours * 3600)} (budget.hours)`,
  ].find((words) => words !== false);
  const listed = tasks.map(({ id, split }) => ({ id, split }));
  const leastRuns = Math.ceil(pairsToSeeLoss(margin, alpha) / tasks.length);
  return { dryRun: true, runs, tasks: listed, arms: costs, trials, usd, hours, overBudget, leastRuns };
}

export function describeCost({ tasks, arms, runs, trials, usd, hours, overBudget, leastRuns }: BenchQuote): string {
  const shape = `${plural(tasks.length, "task")} x ${plural(arms.length, "arm")} x ${plural(runs, "run")}`;
  const cost = `${usd === undefined ? "an unknown cost" : `about ${dollars(usd)}`} and about ${duration(hours * 3600)}`;
  const basis = arms.every(({ measured }) => measured > 0)
    ? "going by earlier trials"
    : "assumed until each arm has run";
  const over = overBudget ? ` The budget of ${overBudget} would cut it short.` : "";
  const few = runs < leastRuns ? ` To show that nothing was lost takes at least --runs ${leastRuns}.` : "";
  return `${shape} = ${plural(trials.length, "trial")}: ${cost} (${basis}).${over}${few}`;
}

export function describeQuote(quote: BenchQuote): string {
  const each = quote.arms.map(({ name }) => `${name} x${quote.runs}`).join(", ");
  return [
    ...quote.tasks.map(({ id, split }) => `${id} (${split}): ${each}`),
    "",
    ...quote.arms.map(
      ({ name, usd, seconds }) =>
        `A trial of ${name}: ${usd === undefined ? "an unknown cost" : dollars(usd)}, ${duration(seconds)}`,
    ),
    describeCost(quote),
    "This was a dry run: no trial was started.",
  ].join("\n");
}

async function costOf({ home, config }: Project, arm: Arm, tasks: PinnedTask[]): Promise<BenchQuote["arms"][number]> {
  const history = scoredByTask(await readTrials(home, armDigest(arm)), tasks, config.gate.historyDays);
  return { name: arm.name, ...(await typicalTrial({ ...config, agent: arm.agent }, [...history.values()].flat())) };
}
