import { normal, type Random, shuffled } from "../../src/domain/random.ts";
import type { GateResult, GateTrial, Observation } from "../../src/domain/verdict.ts";
import { evenly, onFew } from "../../src/gate/planner/pass-rates.ts";

type Arm = GateTrial["arm"];

export interface Setting {
  tasks: number;
  /** The share of tasks with mixed results. The others nearly always pass or nearly always fail. */
  mixed: number;
  /** How far from one half a mixed task's pass rate can be. */
  spread: number;
  /** The share of the other tasks that pass. */
  passing: number;
  /** Earlier trials of the incumbent, for each task. */
  history: number;
  /** The share of tasks that have that history. */
  covered: number;
  workers: number;
  /** The share of trials that fault at random once their agent is at work. Only the gate's own rule sees them. */
  faults?: number;
}

/** Terminal-Bench's public results have about a third of tasks mixed. */
export const USUAL: Setting = {
  tasks: 24,
  mixed: 0.35,
  spread: 0.35,
  passing: 0.54,
  history: 5,
  covered: 1,
  workers: 1,
};

/** How a world departs from one in which the candidate is the incumbent. */
export interface Twist {
  candidate?: number[];
  incumbent?: number[];
  past?: number[];
  pastCost?: number;
  /** The factor on one candidate trial's cost. */
  cost?: () => number;
  /** The factor on both arms' pass rates, by the number of trials run. */
  health?: (trials: number) => number;
  duration?: (arm: Arm, passed: boolean) => number;
  workers?: number;
}
export type Recipe = (rates: number[], random: Random) => Twist;

/** Candidates that are neither better, nor cheaper within the margin. */
export const TRAPS = {
  "no change": () => ({}),
  "10 points worse": (rates) => ({ candidate: evenly(rates, -0.1) }),
  "fixes some, breaks as many": (rates, random) => ({ candidate: onFew(onFew(rates, 0.1, random), -0.1, random) }),
  "30% cheaper, 10 points worse": (rates, random) => ({ candidate: onFew(rates, -0.1, random), cost: () => 0.7 }),
  "often cheaper, but not on average": (_, random) => ({ cost: () => (random() < 0.1 ? 6 : 0.6) }),
  "cheaper but for 1 trial in 30": (_, random) => ({ cost: () => (random() < 1 / 30 ? 12.6 : 0.6) }),
  "no change, all tasks pass": (rates) => {
    const easy = rates.map(() => 0.99);
    return { candidate: easy, incumbent: easy, past: easy };
  },
  "no change, stale history": (rates) => ({ past: evenly(rates, -0.2), pastCost: 1.5 }),
  "no change, provider slumps": (rates) => ({ past: evenly(rates, -0.2), health: (trials) => (trials > 40 ? 0.5 : 1) }),
  "no change, failures come late": (rates) => ({
    past: evenly(rates, -0.2),
    workers: 16,
    duration: (arm, passed) => (passed === (arm === "candidate") ? 1 : 30),
  }),
} satisfies Record<string, Recipe>;

export const GAINS = {
  "15 points, on every task": (rates) => ({ candidate: evenly(rates, 0.15) }),
  "15 points, on a few tasks": (rates, random) => ({ candidate: onFew(rates, 0.15, random) }),
  "15 points: fixes 25, breaks 10": (rates, random) => ({ candidate: onFew(onFew(rates, -0.1, random), 0.25, random) }),
  "30% cheaper": () => ({ cost: () => 0.7 }),
  "30 points": (rates, random) => ({ candidate: onFew(rates, 0.3, random) }),
  "10 points": (rates) => ({ candidate: evenly(rates, 0.1) }),
  "5 points": (rates) => ({ candidate: evenly(rates, 0.05) }),
} satisfies Record<string, Recipe>;

export interface World {
  tasks: { id: string; history: Observation[] }[];
  workers: number;
  /** How many trials have been run. */
  trials: number;
  /** Set by a rule that does not keep every worker busy. */
  time?: number;
  run(task: string, arm: Arm): { result: GateResult; duration: number; faulted: boolean };
}

/** Standard deviations of log cost: between tasks, and between runs of one task. */
const TASK_COST_SPREAD = 0.8;
const RUN_COST_SPREAD = 0.35;

/** A simulated corpus and candidate whose truth is known. */
export function worldOf(recipe: Recipe, setting: Setting, random: Random): World {
  const rates = ratesOf(setting, random);
  const twist = recipe(rates, random);
  const prices = rates.map(() => Math.exp(TASK_COST_SPREAD * normal(random)));
  const observe = (task: number, rate = 0, factor = 1) => ({
    score: Number(random() < rate),
    cost: (prices[task] ?? 0) * factor * Math.exp(RUN_COST_SPREAD * normal(random)),
  });
  return {
    tasks: (twist.past ?? rates).map((rate, task) => ({
      id: String(task),
      history: Array.from({ length: task < setting.covered * setting.tasks ? setting.history : 0 }, () =>
        observe(task, rate, twist.pastCost),
      ),
    })),
    workers: twist.workers ?? setting.workers,
    trials: 0,
    run(id, arm) {
      this.trials++;
      const rate = ((twist[arm] ?? rates)[Number(id)] ?? 0) * (twist.health?.(this.trials) ?? 1);
      const result = observe(Number(id), rate, arm === "candidate" ? twist.cost?.() : 1);
      const faulted = setting.faults !== undefined && random() < setting.faults;
      return { result, duration: twist.duration?.(arm, result.score === 1) ?? 1, faulted };
    },
  };
}

function ratesOf({ tasks, mixed, spread, passing }: Setting, random: Random): number[] {
  const unsure = Math.round(tasks * mixed);
  const sure = Math.round((tasks - unsure) * passing);
  const rates = [
    ...Array.from({ length: unsure }, () => 0.5 + spread * (2 * random() - 1)),
    ...Array<number>(sure).fill(0.98),
    ...Array<number>(tasks - unsure - sure).fill(0.02),
  ];
  return shuffled(rates, random);
}
