import { sum } from "simple-statistics";
import { type Arm, armDigest } from "../domain/arm.ts";
import type { BenchSettings } from "../domain/bench.ts";
import type { Project } from "../domain/project.ts";
import type { PinnedTask } from "../domain/task.ts";
import { dollars, duration, plural } from "../domain/words.ts";
import { typicalTrial } from "../loop/quote.ts";
import type { TrialOptions } from "../runner/services.ts";
import { daysAgo, readTrials, scoredByTask } from "../store/trials.ts";
import { pairsToSeeLoss } from "./statistics.ts";

/** What a bench would run and cost. It holds no score. */
export async function quoteBench(
  { home, config }: Project,
  { arms, tasks }: { arms: Arm[]; tasks: PinnedTask[] },
  { runs, margin, alpha }: BenchSettings,
  { workers = config.workers, budget: cap = config.budget.usd ?? Number.POSITIVE_INFINITY }: TrialOptions,
) {
  const { budget, gate } = config;
  const typicalOf = async (arm: Arm) => {
    const recent = await readTrials(home, armDigest(arm), daysAgo(gate.historyDays));
    const history = scoredByTask(recent, tasks, gate.historyDays);
    return { name: arm.name, ...(await typicalTrial({ ...config, agent: arm.agent }, [...history.values()].flat())) };
  };
  const costs = await Promise.all(arms.map(typicalOf));
  const trials = Array.from({ length: runs }, (_, at) =>
    tasks.flatMap(({ id }) => arms.map(({ name }) => ({ task: id, arm: name, run: at + 1 }))),
  ).flat();
  const blocks = tasks.length * runs;
  const knownUsd = blocks * sum(costs.map(({ usd = 0 }) => usd));
  const hours = (blocks * sum(costs.map(({ seconds }) => seconds))) / Math.min(workers, trials.length) / 3600;
  return {
    dryRun: true,
    runs,
    tasks: tasks.map(({ id, split }) => ({ id, split })),
    arms: costs,
    trials,
    usd: costs.every(({ usd }) => usd !== undefined) ? knownUsd : undefined,
    hours,
    /** The cap that would probably cut it short. */
    overBudget: [
      trials.length > budget.trials && `${plural(budget.trials, "trial")} (budget.trials)`,
      knownUsd > cap && `${dollars(cap)} (budget.usd)`,
      budget.hours !== undefined && hours > budget.hours && `${duration(budget.hours * 3600)} (budget.hours)`,
    ].find((words) => words !== false),
    /** The fewest runs that can rule out a loss beyond the margin, were every pair to tie. */
    leastRuns: Math.ceil(pairsToSeeLoss(margin, alpha) / tasks.length),
  };
}
type BenchQuote = Awaited<ReturnType<typeof quoteBench>>;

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

export function describeDryRun(quote: BenchQuote): string {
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
