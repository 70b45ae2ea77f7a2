import { mean, min } from "simple-statistics";
import { type Random, seededRandom } from "../domain/random.ts";
import type { GateResult, GateSetup, GateTrial } from "../domain/verdict.ts";
import { type Baseline, baselineOf } from "./baseline.ts";
import { evenly, FIXED_RATE, onFew } from "./gains.ts";
import { Judge } from "./judge.ts";
import { Ledger } from "./ledger.ts";
import { type Belief, beliefsFrom, expected, mostlyWhole, RATES } from "./rates.ts";

/** One simulated test. */
export interface Rehearsal {
  won: boolean;
  trials: number;
  /** How many trials ran one after another. */
  rounds: number;
}

/** Each arm's rate on each task. */
type Truth = Record<GateTrial["arm"], number[]>;

/** Every run waits for its quote, so the work for one gain is bounded: in tests, in trials, and in tasks set up. */
const MOST = { tests: 200, trials: 15_000, tasks: 60_000 };
const FEWEST_TESTS = 5;
/** A new truth is drawn for each test, until this many tasks' rates have been. Later tests use them again. */
const MOST_RATES = 4000;

/** Runs the gate's own judge and ledger on simulated trials. Costs are left unknown, so only quality can win. */
export class Rehearsals {
  /** The largest gain that the tasks leave room for. */
  readonly room: number;
  readonly #setup: GateSetup;
  readonly #workers: number;
  readonly #baseline: Baseline | undefined;
  readonly #beliefs: Belief[];
  readonly #places: Map<string, number>;
  /** How far scores stray from their task's mean, as a share of how far passes and fails do. */
  readonly #swing: number;

  constructor(setup: GateSetup, workers: number) {
    const histories = setup.tasks.map(({ history }) => history);
    this.#setup = setup;
    this.#workers = workers;
    this.#baseline = baselineOf(setup.tasks, setup.policy);
    this.#beliefs = beliefsFrom(histories);
    this.#places = new Map(setup.tasks.map(({ id }, place) => [id, place]));
    this.#swing = swingOf(histories.map((history) => history.map(({ score }) => score)));
    this.room = mean(this.#beliefs.map((belief) => Math.max(0, FIXED_RATE - expected(belief))));
  }

  /** Tests of a candidate with this gain: in half of them a little on every task, in half all of it on a few. */
  of(gain: number): Rehearsal[] {
    const random = seededRandom(1);
    const { length } = this.#setup.tasks;
    const truths: Truth[] = [];
    const tests: Rehearsal[] = [];
    const most = Math.min(MOST.tests, MOST.tasks / length);
    let trials = 0;
    while (tests.length < FEWEST_TESTS || (tests.length < most && trials < MOST.trials)) {
      if (truths.length < 2 || truths.length * length < MOST_RATES) {
        const incumbent = this.#beliefs.map((belief) => drawRate(belief, random));
        const candidate = truths.length % 2 ? evenly(incumbent, gain) : onFew(incumbent, gain, random);
        truths.push({ incumbent, candidate });
      }
      const truth = truths[tests.length % truths.length];
      const judge = new Judge({ ...this.#setup, seed: tests.length }, this.#baseline);
      const luck = luckOf(tests.length);
      const test = rehearse(judge, this.#workers, (trial) => {
        const place = this.#places.get(trial.task) ?? 0;
        const rate = truth?.[trial.arm][place] ?? 0;
        return { score: rate + this.#swing * (Number(luck(trial, place) < rate) - rate) };
      });
      tests.push(test);
      trials += test.trials;
    }
    return tests;
  }

  /** What a candidate that wins every pair takes, with no scouting and at its luckiest. */
  fewestTrials(): number {
    const perfect = (seed: number) =>
      rehearse(new Judge({ ...this.#setup, seed }, undefined), 1, ({ arm }) => ({
        score: Number(arm === "candidate"),
      }));
    return min([1, 2, 3, 4, 5].map((seed) => perfect(seed).trials));
  }
}

function rehearse(judge: Judge, workers: number, run: (trial: GateTrial) => GateResult): Rehearsal {
  const ledger = new Ledger(judge);
  let rounds = 0;
  for (; !judge.ending; rounds++) {
    const batch: GateTrial[] = [];
    for (let trial = ledger.issue(); trial; trial = ledger.issue()) {
      if (batch.push(trial) >= workers) break;
    }
    for (const trial of batch) ledger.finish(trial.id, run(trial));
  }
  return { won: judge.ending.kind === "won", trials: ledger.trials, rounds };
}

/**
 * The random numbers behind one test's results. Each task has its own for scouting and for each arm, so that trials
 * started early do not shift the rest, and quotes for different numbers of workers tell of the same tests.
 */
function luckOf(test: number): (trial: GateTrial, place: number) => number {
  const streams = new Map<number, Random>();
  return ({ arm, pair }, place) => {
    const key = 3 * place + (pair === undefined ? 0 : arm === "candidate" ? 1 : 2);
    const stream = streams.get(key) ?? seededRandom((test + 1) * 2 ** 32 + key);
    streams.set(key, stream);
    return stream();
  };
}

function drawRate(belief: Belief, random: Random): number {
  let left = random();
  for (const [at, rate] of RATES.entries()) {
    left -= belief[at] ?? 0;
    if (left < 0) return rate;
  }
  return expected(belief);
}

/** 1 for passes and fails. For partial scores, their spread within a task over that of a pass or fail. */
function swingOf(histories: number[][]): number {
  const all = histories.flat();
  if (mostlyWhole(all.filter(Number.isInteger).length, all.length)) return 1;
  let [seen, most] = [0, 0];
  for (const scores of histories.filter(({ length }) => length > 1)) {
    const rate = mean(scores);
    seen += mean(scores.map((score) => (score - rate) ** 2));
    most += rate * (1 - rate);
  }
  return most > 0 ? Math.max(0.1, Math.sqrt(seen / most)) : 0.5;
}
