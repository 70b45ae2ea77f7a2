import { mean } from "simple-statistics";
import { gateTasksOf } from "../benchmark/freeze.ts";
import type { AgentSpec } from "../domain/agent.ts";
import type { Budget } from "../domain/budget.ts";
import type { Config } from "../domain/config.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { TrialResult } from "../domain/trial.ts";
import { dollars, duration, plural } from "../domain/words.ts";
import { quoteGate, type Spend } from "../gate/quote.ts";
import { priceOf } from "../gateway/prices.ts";
import { scoredByTask } from "../store/trials.ts";

export interface QuoteTerms {
  workers: number;
  budget: Budget;
  generations: number;
  /** False when the candidate is hand-written. */
  proposes: boolean;
}

export interface Cost {
  trials: number;
  /** Missing when a trial's cost is unknown. */
  usd?: number;
  hours: number;
}

export interface RunQuote {
  tasks: { train: number; holdout: number };
  /** One trial. Without `measured` trials behind it, it is an assumption. */
  trial: { usd?: number; seconds: number; measured: number };
  /** A whole generation: the median, and what nine in ten stay within. */
  useless: { typical: Cost; high: Cost };
  good: { gain: number; typical: Cost; high: Cost };
  /** The trials that the budget pays for, and the fewest in which a generation can promote. */
  affordable: number;
  fewestTrials: number;
  generations: number;
  /** The smallest gain that one generation finds 80% of the time within the budget. */
  detectableGain?: number;
}

/** Until there is history: one answer, a short loop of tools, or a coding agent's session. */
const ASSUMED = {
  answer: { input: 1000, cacheRead: 0, output: 300, seconds: 10 },
  loop: { input: 20_000, cacheRead: 0, output: 2000, seconds: 60 },
  session: { input: 150_000, cacheRead: 2_500_000, output: 40_000, seconds: 600 },
};

/** What a generation will take, from the incumbent's trials and a simulation of the real gate. It spends nothing. */
export async function quoteRun(
  config: Config,
  { train, holdout }: { train: PinnedTask[]; holdout: PinnedTask[] },
  trials: TrialResult[],
  { workers, budget, generations, proposes }: QuoteTerms,
): Promise<RunQuote> {
  const evidence = scoredByTask(trials, train, config.evidence.keepDays);
  const history = scoredByTask(trials, holdout, config.gate.historyDays);
  const trial = await typicalTrial(config, [...evidence.values(), ...history.values()].flat());
  const { candidates, tasks: raceTasks } = config.race;
  const unseen = Math.max(0, Math.min(train.length, config.evidence.trainTasks) - evidence.size);
  const before = proposes ? unseen + candidates + (candidates > 1 ? candidates * raceTasks : 0) : 0;

  const usd = Math.min(budget.usd ?? Number.POSITIVE_INFINITY, budget.monthlyUsd ?? Number.POSITIVE_INFINITY);
  const byTime = ((budget.hours ?? Number.POSITIVE_INFINITY) * 3600 * workers) / trial.seconds;
  const affordable = Math.floor(Math.min(budget.trials, trial.usd ? usd / trial.usd : budget.trials, byTime));
  const tasks = gateTasksOf(holdout, history, config.gate);
  const gate = quoteGate({ tasks, policy: config.gate, workers, budget: Math.max(0, affordable - before) });
  const costOf = (spend: Spend, how: "typical" | "high"): Cost => {
    const count = Math.round(before + spend.trials[how]);
    const rounds = spend.rounds[how] + (proposes ? Math.ceil(before / workers) + 1 : 0);
    return { trials: count, usd: trial.usd && count * trial.usd, hours: (rounds * trial.seconds) / 3600 };
  };
  const range = (spend: Spend) => ({ typical: costOf(spend, "typical"), high: costOf(spend, "high") });
  return {
    tasks: { train: train.length, holdout: holdout.length },
    trial,
    useless: range(gate.useless),
    good: { gain: config.gate.targetGain, ...range(gate.good) },
    affordable,
    fewestTrials: before + gate.fewestTrials,
    generations,
    detectableGain: gate.detectableGain,
  };
}

export function describeQuote(quote: RunQuote): string {
  const { tasks, trial, useless, good, affordable, fewestTrials, detectableGain } = quote;
  const price = trial.usd === undefined ? "an unknown cost" : dollars(trial.usd);
  const basis = trial.measured > 0 ? `the mean of ${plural(trial.measured, "trial")}` : "assumed: none has run yet";
  const inWords = ({ trials, usd, hours }: Cost): string =>
    [plural(trials, "trial"), ...(usd === undefined ? [] : [dollars(usd)]), duration(hours * 3600)].join(", ");
  const line = (name: string, { typical, high }: RunQuote["useless"]): string =>
    `  ${name}: about ${inWords(typical)} (9 in 10 within ${inWords(high)})`;
  const reach =
    affordable < fewestTrials
      ? `That budget is too small for a verdict: a promotion takes at least ${plural(fewestTrials, "trial")}. An unfinished test carries on in the next run.`
      : detectableGain
        ? `The smallest gain that it is likely to find is ${Math.round(100 * detectableGain)} points.`
        : "That budget is too small for a verdict on all but the largest gains. An unfinished test carries on in the next run.";
  return [
    `Quote for one generation, on ${tasks.holdout} held-out and ${tasks.train} train tasks, at ${price} and ${duration(trial.seconds)} a trial (${basis}):`,
    line("a useless candidate", useless),
    line(`a gain of ${Math.round(100 * good.gain)} points`, good),
    `The budget pays for ${plural(affordable, "trial")}. ${reach}`,
  ].join("\n");
}

export async function typicalTrial(config: Config, trials: TrialResult[]): Promise<RunQuote["trial"]> {
  if (trials.length > 0) {
    const costs = trials.flatMap(({ usage, judgeUsd = 0 }) => (usage.usd === undefined ? [] : [usage.usd + judgeUsd]));
    const seconds = mean(trials.map((trial) => (Date.parse(trial.finishedAt) - Date.parse(trial.startedAt)) / 1000));
    return {
      usd: costs.length > 0 ? mean(costs) : undefined,
      seconds: Math.max(seconds, 0.001),
      measured: trials.length,
    };
  }
  const { input, cacheRead, output, seconds } = ASSUMED[sizeOf(config.agent)];
  const price = await priceOf(config.agent, config.prices);
  const usd = price && (input * price.input + cacheRead * price.cacheRead + output * price.output) / 1e6;
  return {
    usd: usd && Math.min(usd, config.caps.usd ?? usd),
    seconds: Math.min(seconds, config.caps.seconds ?? seconds),
    measured: 0,
  };
}

function sizeOf({ kind, tools, provider }: AgentSpec): keyof typeof ASSUMED {
  if (tools === false || provider === "simulated") return "answer";
  return kind === "builtin" || kind === "command" ? "loop" : "session";
}
