import { mean } from "simple-statistics";
import { normal, type Random, seededRandom } from "../domain/random.ts";
import { COST_NOISE } from "../gate/quote.ts";
import type { Lab } from "./nights.ts";

/** A task's true mean score under the first text, and the mean dollars of a trial. */
export interface TaskTruth {
  rate: number;
  usd: number;
}

export interface ProjectModel {
  /** `unseen` stands for the team's other work. No loop can run it, and gains are measured on it. */
  tasks: Record<"train" | "held" | "unseen", TaskTruth[]>;
  /** How far scores stray from their task's mean, as a share of how far passes and fails do. */
  swing: number;
  edits: EditModel;
  proposalUsd: number;
  nights: number;
  proposalsANight: number;
  /** Work that passes one night's cap goes on in the next. Proposals count as trials. */
  caps?: { nightTrials: number; monthUsd: number };
}

export interface EditModel {
  /** Each task is about one of so many subjects, and an edit is about that of its source. */
  subjects: number;
  /** The share of proposals that help other tasks of their subject, and that help their source alone. */
  general: number;
  narrow: number;
}

/** These are assumptions, and no measurements. docs/figures.md states them. */
export const EDIT_MODELS = {
  none: { subjects: 8, general: 0, narrow: 0.3 },
  small: { subjects: 8, general: 0.3, narrow: 0.15 },
  medium: { subjects: 4, general: 0.3, narrow: 0.15 },
  large: { subjects: 2, general: 0.3, narrow: 0.15 },
} satisfies Record<string, EditModel>;

/** A general edit helps `share` of its subject's tasks, by closing `depth` of their gap to `ceiling`. */
const HELP = { share: 0.75, depth: 0.8, ceiling: 0.98, beyondHelp: 0.25 };
/** Whatever else they do, `edits` of all edits hurt `tasks` of all tasks, which keep `left` of their score. */
const HARM = { edits: 0.3, tasks: 0.06, left: 0.2 };
/** Each edit lengthens the text, which leaves every task this share of its score. */
const LEFT_BY_LENGTH = 0.998;
/** The chance that a proposer claims a train task of the edit's subject, and one of another. */
const CLAIMS = { related: 0.75, other: 0.05 };

export interface SimulatedEdit {
  claims: string[];
  helps: Set<string>;
  hurts: Set<string>;
}

export interface MonthOutcome {
  usd: number;
  trials: number;
  /** Of the promoted text, on the unseen tasks. */
  gain: number;
  /** The promotions that were no better on the held-out tasks than what they replaced. */
  falsePromotions: number;
}

/** A project whose truth is known. `outcome` fills as a loop works in `lab`. */
export function simulateProject(model: ProjectModel, seed: number) {
  const {
    edits,
    nights,
    swing,
    caps: { nightTrials, monthUsd } = { nightTrials: Infinity, monthUsd: Infinity },
  } = model;
  // Each has its own numbers, so that under one seed every loop meets the same tasks.
  const [noise, ideas] = [seededRandom(3 * seed), seededRandom(3 * seed + 1)];
  const tasksOf = (split: keyof ProjectModel["tasks"]) =>
    model.tasks[split].map((truth, at) => ({
      ...truth,
      id: `${split}-${at}`,
      subject: Math.floor(ideas() * edits.subjects),
      canGain: ideas() >= HELP.beyondHelp,
    }));
  const [train, held, unseen] = [tasksOf("train"), tasksOf("held"), tasksOf("unseen")];
  const all = [...train, ...held, ...unseen];
  const byId = new Map([...train, ...held].map((task) => [task.id, task]));
  const taskOf = (id: string) => byId.get(id) as (typeof all)[number];
  const meanOn = (tasks: typeof all, text: SimulatedEdit[]): number => mean(tasks.map((task) => rateUnder(text, task)));
  const gainOf = (text: SimulatedEdit[]): number => meanOn(unseen, text) - meanOn(unseen, []);

  const outcome: MonthOutcome = { usd: 0, trials: 0, gain: 0, falsePromotions: 0 };
  let live: SimulatedEdit[] = [];
  let [night, proposals, tonight] = [0, 0, 0];
  // A loop cannot be stopped in the middle of a test, so what it does past the month's end or its cap counts for nothing.
  const isOver = (): boolean => outcome.usd >= monthUsd || tonight >= (nights - night) * nightTrials;
  function charge(usd: number): void {
    if (!isOver()) Object.assign(outcome, { usd: outcome.usd + usd, trials: outcome.trials + 1 });
    tonight++;
  }

  const lab: Lab<SimulatedEdit> = {
    train: train.map(({ id }) => id),
    held: held.map(({ id }) => id),
    nights,
    random: seededRandom(3 * seed + 2),
    night: () => night,
    proposalsLeft: () => (isOver() ? 0 : model.proposalsANight - proposals),
    sleep() {
      if (isOver()) return false;
      night += Math.max(1, Math.ceil(tonight / nightTrials));
      [proposals, tonight] = [0, 0];
      return night < nights;
    },
    run(text, id) {
      const task = taskOf(id);
      const rate = rateUnder(text, task);
      const cost = task.usd * meanOneFactor(COST_NOISE, noise);
      const pass = Number(noise() < rate);
      charge(cost);
      return { score: pass + (1 - swing) * (rate - pass), cost };
    },
    propose(id) {
      proposals++;
      charge(model.proposalUsd);
      const { subject } = taskOf(id);
      const [kind, isHarmful] = [ideas(), ideas() < HARM.edits];
      const idsOf = (tasks: typeof all, chance: (task: (typeof all)[number]) => number): string[] =>
        tasks.filter((task) => ideas() < chance(task)).map((task) => task.id);
      const helps = idsOf(all, (task) => {
        if (!task.canGain) return 0;
        if (task.id === id) return Number(kind < edits.general + edits.narrow);
        return kind < edits.general && task.subject === subject ? HELP.share : 0;
      });
      return {
        claims: idsOf(train, (task) => (task.id === id ? 1 : CLAIMS[task.subject === subject ? "related" : "other"])),
        helps: new Set(helps),
        hurts: new Set(isHarmful ? idsOf(all, () => HARM.tasks) : []),
      };
    },
    promote(text) {
      if (isOver()) return;
      if (meanOn(held, text) <= meanOn(held, live)) outcome.falsePromotions++;
      live = text;
      outcome.gain = gainOf(text);
    },
  };
  return { lab, outcome, gainOf };
}

function rateUnder(text: SimulatedEdit[], { id, rate: first }: TaskTruth & { id: string }): number {
  let [rate, share] = [first, 1];
  for (const { helps, hurts } of text) {
    if (helps.has(id)) rate += HELP.depth * Math.max(0, HELP.ceiling - rate);
    share *= LEFT_BY_LENGTH * (hurts.has(id) ? HARM.left : 1);
  }
  return rate * share;
}

/** A factor whose log has this standard deviation, and whose mean is 1. */
export const meanOneFactor = (deviation: number, random: Random): number =>
  Math.exp(deviation * (normal(random) - deviation / 2));
