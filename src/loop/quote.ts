import { mean } from "simple-statistics";
import { adapterOf } from "../agents/adapters.ts";
import { type AgentSpec, stepsOf } from "../domain/agent.ts";
import { armDigest } from "../domain/arm.ts";
import type { Budget } from "../domain/budget.ts";
import type { Config } from "../domain/config.ts";
import type { Targets } from "../domain/targets.ts";
import { daysAfter } from "../domain/time.ts";
import { isScored, type TrialResult } from "../domain/trial.ts";
import { quoteGate, type TestSpend } from "../gate/quote.ts";
import { priceOf } from "../gateway/prices.ts";
import { isSimulated } from "../gateway/providers.ts";
import { policyForStaged } from "../screen/choose.ts";
import { readTrials, scoredByTask } from "../store/trials.ts";
import type { SandboxedProject } from "../trial/sandboxed.ts";
import type { RunInputs } from "./context.ts";
import { gateTasksOf } from "./paired-test/freeze.ts";
import { shortDigest } from "./training.ts";

export interface QuoteTerms {
  workers: number;
  budget: Budget;
  /** What this calendar month has cost so far. */
  monthUsd: number;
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

/** The median, and what nine in ten stay within. */
export interface CostRange {
  typical: Cost;
  high: Cost;
}

export interface RunQuote {
  tasks: { train: number; holdout: number };
  workers: number;
  /** One trial. Without `measured` trials behind it, it is an assumption. */
  trial: { usd?: number; seconds: number; measured: number };
  proposal: RunQuote["trial"];
  /** The train tasks that run before the first proposal, and have not yet. */
  sample: Cost;
  /** One proposal and its screen. Missing when the run proposes nothing. */
  edit?: CostRange;
  /** One test. Most generations have none. */
  useless: CostRange;
  good: CostRange & { gain: number };
  generations: number;
  /** All the generations: with no test, and with one test of a good candidate. */
  run: { untested: Cost; tested: Cost };
  /** The cap that runs out first, and how much of it is left. */
  limit: { key: keyof Budget; left: number };
  /** The trials that the budget pays for, and the fewest in which a run can promote. */
  affordable: number;
  fewestTrials: number;
  /** The smallest gain that one test finds 80% of the time within the budget. */
  detectableGain?: number;
}

type Typical = RunQuote["trial"];

/** Until there is history: one answer, a short loop of tools, or a coding agent's session. */
const ASSUMED = {
  answer: { input: 1000, cacheRead: 0, output: 300, seconds: 10 },
  loop: { input: 20_000, cacheRead: 0, output: 2000, seconds: 60 },
  session: { input: 150_000, cacheRead: 2_500_000, output: 40_000, seconds: 600 },
};

/** The train trials of one generation, for its evidence and its screen: the mean of simulated months, and 9 in 10. */
const SCREEN_TRIALS = { typical: 4, high: 8 };

/** What a run will take, from the incumbent's trials and a simulation of the real gate. It spends nothing. */
export async function quoteRun(
  config: Config,
  { train, holdout, history: earlier }: Pick<RunInputs, "train" | "holdout" | "history">,
  trials: TrialResult[],
  terms: QuoteTerms,
): Promise<RunQuote> {
  const { workers, generations, proposes } = terms;
  const evidence = scoredByTask(trials, train, config.evidence.keepDays);
  const history = scoredByTask(trials, holdout, config.gate.historyDays);
  const current = [...evidence.values(), ...history.values()].flat();
  // A new house rule changes every task, but hardly what a trial costs.
  const priced = current.length > 0 ? current : trials.filter((each) => each.role === "agent" && isScored(each));
  const trial = await typicalTrial(config, priced);
  const proposed = trials.filter((each) => each.role === "proposer" && isScored(each));
  const isLikeTrial = !config.proposer && proposed.length === 0;
  const proposal = isLikeTrial
    ? trial
    : await typicalTrial({ ...config, agent: config.proposer ?? config.agent }, proposed);
  const costOf = (agents: number, rounds: number, proposals = 0): Cost => ({
    trials: agents + proposals,
    usd: trial.usd === undefined ? undefined : agents * trial.usd + proposals * (proposal.usd ?? 0),
    hours: (rounds * trial.seconds + proposals * proposal.seconds) / 3600,
  });
  const rangeOf = (cost: (how: keyof CostRange) => Cost): CostRange => ({
    typical: cost("typical"),
    high: cost("high"),
  });

  // What earlier generations learnt of a task is kept, whatever text they ran.
  const scores = [...earlier.values()].flatMap((one) => one.train?.scores ?? []);
  const known = new Set(scores.map(({ task, digest }) => `${task} ${digest}`));
  const seen = train.filter(({ id, digest }) => known.has(`${id} ${shortDigest(digest)}`) || evidence.has(id)).length;
  const unseen = proposes ? Math.max(0, Math.min(train.length, config.evidence.trainTasks) - seen) : 0;
  const sample = costOf(unseen, Math.ceil(unseen / workers));
  const edit = rangeOf((how) => costOf(SCREEN_TRIALS[how], SCREEN_TRIALS[how], 1));
  const proposals = proposes ? generations : 0;
  const untested = plus(sample, proposals, edit.typical);

  const { affordable, limit } = tightestCap(terms, trial, proposals * ((proposal.usd ?? 0) - (trial.usd ?? 0)));
  const before = plus(sample, Number(proposes), edit.typical).trials;
  const policy = proposes ? policyForStaged(config.gate) : config.gate;
  const gate = quoteGate({
    tasks: gateTasksOf(holdout, history, policy),
    policy,
    aim: proposes ? "quality" : undefined,
    workers,
    budget: Math.max(0, affordable - before),
  });
  const testOf = ({ trials, rounds }: TestSpend) => rangeOf((how) => costOf(trials[how], rounds[how]));
  const good = { gain: policy.targetGain, ...testOf(gate.good) };
  return {
    tasks: { train: train.length, holdout: holdout.length },
    ...{ workers, trial, proposal, sample, good, generations, limit, affordable },
    ...(proposes && { edit }),
    useless: testOf(gate.useless),
    run: { untested, tested: plus(untested, 1, good.typical) },
    fewestTrials: before + gate.fewestTrials,
    detectableGain: gate.detectableGain,
  };
}

/** The trials that a quote goes by: the incumbent's, and those of its proposer. */
export async function recentTrials({ project, armOf }: SandboxedProject, targets: Targets, proposes: boolean) {
  const { agent, proposer, evidence, gate } = project.config;
  const since = daysAfter(new Date().toISOString(), -Math.max(evidence.keepDays, gate.historyDays));
  const digests = new Set<string>();
  for (const each of [agent, (proposes && proposer) || agent]) digests.add(armDigest(await armOf("", targets, each)));
  return (await Promise.all([...digests].map((digest) => readTrials(project.home, digest, since)))).flat();
}

/** `extraUsd` is what the proposals cost beyond as many trials. */
export function tightestCap(
  { budget, monthUsd, workers }: Pick<QuoteTerms, "budget" | "monthUsd" | "workers">,
  trial: Typical,
  extraUsd: number,
) {
  const byDollars = (usd: number): number => (trial.usd ? (usd - extraUsd) / trial.usd : Infinity);
  const caps = [
    ["usd", budget.usd, byDollars],
    ["monthlyUsd", budget.monthlyUsd && Math.max(0, budget.monthlyUsd - monthUsd), byDollars],
    ["hours", budget.hours, (hours: number) => (hours * 3600 * workers) / trial.seconds],
  ] as const;
  let tightest: Pick<RunQuote, "affordable" | "limit"> = {
    affordable: budget.trials,
    limit: { key: "trials", left: budget.trials },
  };
  for (const [key, left, trialsFor] of caps) {
    if (left === undefined) continue;
    const affordable = left > 0 ? Math.max(0, Math.floor(trialsFor(left))) : 0;
    if (affordable < tightest.affordable) tightest = { affordable, limit: { key, left } };
  }
  return tightest;
}

const plus = (first: Cost, count: number, later: Cost): Cost => ({
  trials: first.trials + count * later.trials,
  usd: first.usd === undefined ? undefined : first.usd + count * (later.usd ?? 0),
  hours: first.hours + count * later.hours,
});

export async function typicalTrial(
  config: Pick<Config, "agent" | "prices" | "caps">,
  trials: TrialResult[],
): Promise<Typical> {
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
  const steps = stepsOf(config.agent).length;
  const usd = price && (steps * (input * price.input + cacheRead * price.cacheRead + output * price.output)) / 1e6;
  return {
    usd: usd && Math.min(usd, config.caps.usd ?? usd),
    seconds: Math.min(steps * seconds, config.caps.seconds ?? Infinity),
    measured: 0,
  };
}

function sizeOf(agent: AgentSpec): keyof typeof ASSUMED {
  if (agent.tools === false || isSimulated(agent)) return "answer";
  return typeof adapterOf(agent.kind).program === "string" ? "loop" : "session";
}
