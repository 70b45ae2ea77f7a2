import type { GateTask } from "../domain/verdict.ts";
import type { Baseline } from "./baseline.ts";
import { normalised } from "./rates.ts";
import { type Reading, total } from "./reading.ts";

/** Weighs good against useless candidates task by task, on history, scouting and pairs. It is never evidence. */
export class Outlook {
  /** How much better the target gain explains the results than no gain does: a Bayes factor. */
  hope = 1;
  readonly #baseline: Baseline;
  readonly #readings = new Map<GateTask, Reading>();
  /** Each story's chance if the candidate is good, and if it is useless. */
  #good: number[];
  #useless: number[];

  constructor(baseline: Baseline) {
    const side = (gains: boolean) =>
      normalised(baseline.stories.map((story) => (story.gains === gains ? story.weight : 0)));
    this.#baseline = baseline;
    this.#good = side(true);
    this.#useless = side(false);
  }

  /** Takes the scores of a pair, or of a scouting trial. */
  add(task: GateTask, candidate: number, incumbent?: number): void {
    const before = this.#readingOf(task);
    const after = before.after(candidate, incumbent);
    const surprises = after.fits.map((fit, at) => fit / (before.fits[at] ?? 1));
    const given = (side: number[]) => normalised(side.map((chance, at) => chance * (surprises[at] ?? 0)));
    this.hope *= total(this.#good, surprises) / total(this.#useless, surprises);
    this.#good = given(this.#good);
    this.#useless = given(this.#useless);
    this.#readings.set(task, after);
  }

  /** How likely a candidate that gains nothing is to pass the task. */
  usualScore(task: GateTask): number {
    return total(this.#useless, this.#readingOf(task).passes);
  }

  /** What a trial of the candidate alone is expected to tell: about how far it moves the log of `hope`. */
  promise(task: GateTask): number {
    const { passes, isFull } = this.#readingOf(task);
    const [good, useless] = [total(this.#good, passes), total(this.#useless, passes)];
    const between = (good + useless) / 2;
    return isFull ? 0 : (good - useless) ** 2 / (2 * between * (1 - between));
  }

  #readingOf(task: GateTask): Reading {
    const reading = this.#readings.get(task) ?? this.#baseline.tasks.get(task)?.reading;
    if (!reading) throw new RangeError(`The baseline has no task ${task.id}.`);
    return reading;
  }
}
