import { mean, min, quantile } from "simple-statistics";
import { normal, type Random, seededRandom } from "../domain/random.ts";
import {
  type GateResult,
  type GateSetup,
  type GateSetupInput,
  type GateTask,
  type GateTrial,
  gateSetupSchema,
} from "../domain/verdict.ts";
import { type Prior, priorOf } from "./planner/model.ts";
import { type Belief, beliefsFrom, dot, evenly, FIXED_RATE, mostlyWhole, onFew, RATES } from "./planner/pass-rates.ts";
import { TestScheduler } from "./planner/scheduler.ts";
import { TARGET_SAVING } from "./proof/bets.ts";
import { GATE_VERSION } from "./proof/state.ts";

export interface QuoteRequest extends Pick<GateSetupInput, "tasks" | "policy" | "aim"> {
  workers: number;
  /** The trials that one test may spend. May be `Infinity`. */
  budget: number;
}

/** The median, and what nine tests in ten stay within. */
export interface Spread {
  typical: number;
  high: number;
}

export interface TestSpend {
  trials: Spread;
  /** How many trials run one after another: times a trial's duration, the time to a verdict. */
  rounds: Spread;
}

export interface Quote {
  /** A candidate that changes nothing. */
  useless: TestSpend;
  /** A candidate that gains the policy's `targetGain` or, if the aim is cost, saves a quarter of it. */
  good: TestSpend;
  /** No test promotes in fewer trials. A smaller budget cannot give a promotion. */
  fewestTrials: number;
  /** The smallest gain found 80% of the time within the budget. Missing when there is none, or the aim is cost. */
  detectableGain?: number;
}

const GAINS = [0.02, 0.03, 0.05, 0.07, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7];
const POWER = 0.8;

/** Simulates the real gate on tasks that behave as their history says. The same request gives the same quote. */
export function quoteGate({ tasks, policy, aim, workers, budget }: QuoteRequest): Quote {
  const setup = gateSetupSchema.parse({ tasks, policy, aim, seed: 1 });
  const simulation = new GateSimulation(setup, workers);
  const { targetGain } = setup.policy;
  const good = aim === "cost" ? simulation.of(0, TARGET_SAVING) : simulation.of(targetGain);
  const isFound = (gain: number) => {
    const tests = gain === targetGain ? good : simulation.of(gain);
    const found = (most: number) => mean(tests.map(({ won, trials }) => Number(won && trials <= most)));
    // The gate finds its target a little over 80% of the time, which so few tests cannot tell from a little under.
    const noise = 2 * Math.sqrt((POWER * (1 - POWER)) / tests.length);
    const isUnhindered = gain === targetGain && found(budget) >= 0.95 * found(Infinity);
    return found(budget) >= POWER - (isUnhindered ? noise : 0);
  };
  // The gate gives up on gains below its target by design, so the search starts there.
  const gains = [targetGain, ...GAINS.filter((gain) => gain > targetGain)].filter((gain) => gain <= simulation.room);
  const fewestTrials = simulation.fewestTrials();
  const detectableGain = aim === "cost" || budget < fewestTrials ? undefined : smallest(gains, isFound);
  return {
    useless: spendOf(simulation.of(0)),
    good: spendOf(good),
    fewestTrials,
    ...(detectableGain && { detectableGain }),
  };
}

function spendOf(tests: SimulatedTest[]): TestSpend {
  const spread = (values: number[]) => ({
    typical: Math.ceil(quantile(values, 0.5)),
    high: Math.ceil(quantile(values, 0.9)),
  });
  return { trials: spread(tests.map(({ trials }) => trials)), rounds: spread(tests.map(({ rounds }) => rounds)) };
}

/** Tries the first, which most budgets allow, then bisects the rest. */
function smallest(gains: number[], isFound: (gain: number) => boolean): number | undefined {
  let [low, high] = [0, gains.length];
  for (let at = 0; low < high; at = (low + high) >> 1) {
    if (isFound(gains[at] ?? 0)) high = at;
    else low = at + 1;
  }
  return gains[low];
}

/** One simulated test. */
interface SimulatedTest {
  won: boolean;
  trials: number;
  /** How many trials ran one after another. */
  rounds: number;
}

/** Each arm's rate on each task. */
type TrueRates = Record<GateTrial["arm"], number[]>;

/** Every run waits for its quote, so the work for one gain is bounded: in tests, in trials, and in tasks set up. */
const MOST = { tests: 200, trials: 15_000, tasks: 60_000 };
const FEWEST_TESTS = 5;
/** A new truth is drawn for each test, until this many tasks' rates have been. Later tests use them again. */
const MOST_RATES = 4000;
/** The standard deviation of log cost between runs of one task, in public results. */
export const COST_NOISE = 0.35;

/** Runs the gate's own scheduler on simulated trials. Unless the aim is cost, costs are left unknown. */
class GateSimulation {
  /** The largest gain that the tasks leave room for. */
  readonly room: number;
  readonly #setup: GateSetup;
  readonly #workers: number;
  readonly #prior: Prior | undefined;
  readonly #beliefs: Belief[];
  readonly #places: Map<string, number>;
  /** How far scores stray from their task's mean, as a share of how far passes and fails do. */
  readonly #swing: number;

  constructor(setup: GateSetup, workers: number) {
    const histories = setup.tasks.map(({ history }) => history);
    this.#setup = setup;
    this.#workers = workers;
    this.#prior = priorOf(setup);
    this.#beliefs = beliefsFrom(histories);
    this.#places = new Map(setup.tasks.map(({ id }, place) => [id, place]));
    this.#swing = swingOf(histories.map((history) => history.map(({ score }) => score)));
    this.room = mean(this.#beliefs.map((belief) => Math.max(0, FIXED_RATE - dot(belief, RATES))));
  }

  /** Tests of a candidate with this gain: in half of them a little on every task, in half all of it on a few. */
  of(gain: number, saving = 0): SimulatedTest[] {
    const random = seededRandom(1);
    const { length } = this.#setup.tasks;
    const prices = pricesOf(this.#setup.tasks);
    const truths: TrueRates[] = [];
    const tests: SimulatedTest[] = [];
    const most = Math.min(MOST.tests, MOST.tasks / length);
    let trials = 0;
    while (tests.length < FEWEST_TESTS || (tests.length < most && trials < MOST.trials)) {
      if (truths.length < 2 || truths.length * length < MOST_RATES) {
        const incumbent = this.#beliefs.map((belief) => drawRate(belief, random));
        const candidate = truths.length % 2 ? evenly(incumbent, gain) : onFew(incumbent, gain, random);
        truths.push({ incumbent, candidate });
      }
      const truth = truths[tests.length % truths.length];
      const setup = { ...this.#setup, seed: tests.length };
      const draw = drawsOf(tests.length);
      const test = simulate(setup, this.#prior, this.#workers, (trial) => {
        const place = this.#places.get(trial.task) ?? 0;
        const rate = truth?.[trial.arm][place] ?? 0;
        const score = rate + this.#swing * (Number(draw(trial, place) < rate) - rate);
        if (setup.aim !== "cost") return { score };
        const price = (prices[place] ?? 0) * (trial.arm === "candidate" ? 1 - saving : 1);
        return { score, cost: price * Math.exp(COST_NOISE * normal(() => draw(trial, place))) };
      });
      tests.push(test);
      trials += test.trials;
    }
    return tests;
  }

  /** What a candidate that wins every pair, or saves the whole cost, takes, with no scouting and at its luckiest. */
  fewestTrials(): number {
    const perfect = ({ arm }: GateTrial): GateResult =>
      this.#setup.aim === "cost"
        ? { score: 1, cost: Number(arm === "incumbent") }
        : { score: Number(arm === "candidate") };
    return min([1, 2, 3, 4, 5].map((seed) => simulate({ ...this.#setup, seed }, undefined, 1, perfect).trials));
  }
}

function simulate(
  setup: GateSetup,
  prior: Prior | undefined,
  workers: number,
  run: (trial: GateTrial) => GateResult,
): SimulatedTest {
  const scheduler = new TestScheduler({ gateVersion: GATE_VERSION, setup }, prior);
  let rounds = 0;
  for (; !scheduler.ending; rounds++) {
    const batch: GateTrial[] = [];
    for (let trial = scheduler.next(); trial; trial = scheduler.next()) {
      if (batch.push(trial) >= workers) break;
    }
    for (const trial of batch) scheduler.report({ type: "finished", id: trial.id, result: run(trial) });
  }
  return { won: scheduler.ending.kind === "won", trials: scheduler.log.trials, rounds };
}

/**
 * The random numbers behind one test's results. Each task has its own for scouting and for each arm, so that trials
 * started early do not shift the rest, and quotes for different numbers of workers tell of the same tests.
 */
function drawsOf(test: number): (trial: GateTrial, place: number) => number {
  const streams = new Map<number, Random>();
  return ({ arm, pair }, place) => {
    const key = 3 * place + (pair === undefined ? 0 : arm === "candidate" ? 1 : 2);
    const stream = streams.get(key) ?? seededRandom((test + 1) * 2 ** 32 + key);
    streams.set(key, stream);
    return stream();
  };
}

/** Each task's mean cost in its history. One that has none costs what the others do on average. */
export function pricesOf(tasks: GateTask[]): number[] {
  const costs = tasks.map(({ history }) => history.flatMap(({ cost }) => cost || []));
  const usual = costs.flat().length > 0 ? mean(costs.flat()) : 1;
  return costs.map((own) => (own.length > 0 ? mean(own) : usual));
}

export function drawRate(belief: Belief, random: Random): number {
  let left = random();
  for (const [at, rate] of RATES.entries()) {
    left -= belief[at] ?? 0;
    if (left < 0) return rate;
  }
  return dot(belief, RATES);
}

/** 1 for passes and fails. For partial scores, their spread within a task over that of a pass or fail. */
export function swingOf(histories: number[][]): number {
  if (mostlyWhole(histories.flat())) return 1;
  let [seen, most] = [0, 0];
  for (const scores of histories.filter(({ length }) => length > 1)) {
    const rate = mean(scores);
    seen += mean(scores.map((score) => (score - rate) ** 2));
    most += rate * (1 - rate);
  }
  return most > 0 ? Math.max(0.1, Math.sqrt(seen / most)) : 0.5;
}
