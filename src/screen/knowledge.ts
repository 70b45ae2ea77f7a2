import { mean } from "simple-statistics";
import type { Screening, TrainScore } from "../domain/edit.ts";
import type { WinGround } from "../domain/verdict.ts";
import { gainOf, likelihoodOf, meanOf, mixed, type RateBelief, UNKNOWN, weighed } from "./belief.ts";

export interface TaskKnowledge {
  id: string;
  belief: RateBelief;
  /** Its last score under the staged text, or under a text that this grew from. */
  last?: number;
  /** Whether that score is of the staged text as it now stands. */
  current: boolean;
  /** Whether it has had a score between 0 and 1. */
  graded: boolean;
  costs: number[];
  /** The proposals that it was the source of, and that were not kept. */
  tries: number;
  /** It always faults, or a proposer has reported it as unfair. */
  setAside: boolean;
}

/** More would claim a finer scale than beliefs have. */
const MOST_WEIGHT = 50;

/** What is known of the train tasks and of the staged edits. It does no I/O: the loop replays its generations into it. */
export class Knowledge {
  readonly tasks: Map<string, TaskKnowledge>;
  /** Edits that were kept since the gate last judged the text. */
  untested = 0;
  /** Their cost over the cost without them. */
  costRatio = 1;
  /** For each aim, the proposals since the last that was kept. */
  misses: Record<WinGround, number> = { quality: 0, cost: 0 };

  /** What untested edits gain that the beliefs no longer show. */
  #earlierGain = 0;

  /** Over repeats of graded tasks: the variance that passing or failing would have, and the variance seen. It starts at 24 to 1. */
  readonly #variance = { passOrFail: 0.48, seen: 0.02 };

  constructor(ids: readonly string[]) {
    const blank = { belief: UNKNOWN, current: false, graded: false, costs: [], tries: 0, setAside: false };
    this.tasks = new Map(ids.map((id) => [id, { id, ...blank }]));
  }

  get seen(): TaskKnowledge[] {
    return [...this.tasks.values()].filter(({ last }) => last !== undefined);
  }

  /** The mean score that the staged text loses, by each task's last trial. */
  get room(): number {
    const { seen } = this;
    return seen.length > 0 ? 1 - mean(seen.map(({ last = 0 }) => last)) : 1;
  }

  /** What a trial of each task is expected to cost. Where no cost is known, all cost the same. */
  prices(): (task: TaskKnowledge) => number {
    const known = [...this.tasks.values()].flatMap(({ costs }) => (costs.length > 0 ? mean(costs) : []));
    const usual = (known.length > 0 && mean(known)) || 1;
    return ({ costs }) => (costs.length > 0 && mean(costs)) || usual;
  }

  /** What the untested edits are estimated to gain in mean score. */
  get gain(): number {
    const { seen } = this;
    return this.#earlierGain + (seen.length > 0 ? mean(seen.map(({ belief }) => gainOf(belief))) : 0);
  }

  /** A graded score varies less than a pass or a failure does, and counts as this many of those. */
  get gradedWeight(): number {
    return Math.max(1, Math.min(MOST_WEIGHT, this.#variance.passOrFail / this.#variance.seen));
  }

  /** Takes two scores that one graded task got under what is, as far as is known, the same text. */
  seeRepeat(first: number, second: number): void {
    const middle = (first + second) / 2;
    this.#variance.passOrFail += middle * (1 - middle);
    this.#variance.seen += (first - second) ** 2 / 2;
  }

  /** Takes a trial of the staged text. */
  see({ task: id, score, cost }: TrainScore): void {
    const task = this.tasks.get(id);
    if (!task) return;
    task.setAside = score === undefined;
    if (score === undefined) return;
    task.graded ||= score % 1 !== 0;
    if (task.graded && task.current && task.last !== undefined) this.seeRepeat(task.last, score);
    const belief = mixed([1, weighed(task.belief, likelihoodOf([score], task.graded ? this.gradedWeight : 1))]);
    Object.assign(task, {
      belief,
      last: score,
      current: true,
      costs: cost === undefined ? task.costs : [...task.costs, cost],
    });
  }

  /** The gate has judged the staged text, so gains count from here. */
  tested(): void {
    for (const task of this.tasks.values()) task.belief = { ...task.belief, gains: UNKNOWN.gains };
    Object.assign(this, { untested: 0, costRatio: 1 });
    this.#earlierGain = 0;
  }

  /** The text or the agent has changed. `share` is the chance that what was known of a task no longer holds. */
  forget(share: number, tasks: Iterable<TaskKnowledge> = this.tasks.values()): void {
    for (const task of tasks) {
      const { chances } = mixed([1 - share, task.belief], [share, UNKNOWN]);
      const gain = gainOf(task.belief);
      Object.assign(task, { belief: { chances, gains: chances.map((chance) => chance * gain) }, current: false });
      if (share === 1) Object.assign(task, { last: undefined, costs: [] });
    }
    this.retry();
  }

  /** A proposer may now find what it could not before. */
  retry(): void {
    for (const task of this.tasks.values()) Object.assign(task, { setAside: false, tries: Math.floor(task.tries / 2) });
    this.misses = { quality: 0, cost: 0 };
  }

  /** An edit has left the staged text unproven. Those that are left make a text that no test has judged. */
  unstage(gone: Screening, left: Screening[]): void {
    this.forget(1, this.#tasksOf(gone));
    this.tested();
    for (const screening of left) this.#count(screening);
  }

  /** Takes a kept edit at its screen's word, without its trials. */
  credit(screening: Screening): void {
    this.forget(1, this.#tasksOf(screening));
    this.#count(screening);
  }

  #count({ gain = 0, costRatio = 1 }: Screening): void {
    this.untested++;
    this.#earlierGain += gain;
    this.costRatio *= costRatio;
  }

  #tasksOf({ source = "", claims, scores }: Screening): TaskKnowledge[] {
    return [...new Set([source, ...claims, ...scores.map(({ task }) => task)])].flatMap(
      (id) => this.tasks.get(id) ?? [],
    );
  }
}

export const gapOf = ({ belief }: TaskKnowledge): number => 1 - meanOf(belief);
