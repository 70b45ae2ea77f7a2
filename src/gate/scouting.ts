import { type Random, shuffled } from "../domain/random.ts";
import type { GateSetup, GateTask } from "../domain/verdict.ts";
import type { Outlook } from "./outlook.ts";

/** The most scouting trials that are planned, and so in flight, at once. */
export const SCOUTS_IN_FLIGHT = 4;

/**
 * A scouting trial costs half a pair and tells more, but proves nothing. So the gate scouts while the Bayes factor for
 * the target gain is below `hope`, on tasks whose promise is above `promise` times the square of that gain.
 */
const WORTH = { known: { hope: 4, promise: 1.3 }, thin: { hope: 1, promise: 2 } };
/** Scouting ends, at the latest, after as many trials as the target gain needs to add this many passes. */
const MOST_GAINED = 9;
/** A sample of a larger corpus holds enough tasks of each kind, and is quicker to rank. */
const MOST_PROSPECTS = 100;

/** Chooses the tasks on which the candidate runs alone, to be set against what the incumbent has done there. */
export class Scouting {
  /** The scouting trials, their total score, and the total that a useless candidate is expected to get. */
  readonly tally = { trials: 0, candidate: 0, useless: 0 };
  readonly #outlook: Outlook;
  readonly #worth: typeof WORTH.known;
  readonly #targetGain: number;
  /** Tasks that the incumbent has run. Their order breaks ties. */
  readonly #prospects: Set<GateTask>;

  constructor({ tasks, policy }: GateSetup, outlook: Outlook, thin: boolean, random: Random) {
    const known = tasks.filter(({ history }) => history.length > 0);
    this.#outlook = outlook;
    this.#worth = thin ? WORTH.thin : WORTH.known;
    this.#targetGain = policy.targetGain;
    this.#prospects = new Set(shuffled(known, random).slice(0, MOST_PROSPECTS));
  }

  /** The tasks that are worth a trial now, best first. None when pairs are the better buy. */
  plan(): GateTask[] {
    const left = Math.ceil(MOST_GAINED / this.#targetGain) - this.tally.trials;
    if (this.#outlook.hope > this.#worth.hope) return [];
    return [...this.#prospects]
      .map((task) => ({ task, promise: this.#outlook.promise(task) }))
      .filter(({ promise }) => promise > this.#worth.promise * this.#targetGain ** 2)
      .sort((a, b) => b.promise - a.promise)
      .slice(0, Math.min(left, SCOUTS_IN_FLIGHT))
      .map(({ task }) => task);
  }

  /** Takes the score of a scouting trial. */
  add(task: GateTask, score: number): void {
    this.tally.trials++;
    this.tally.candidate += score;
    this.tally.useless += this.#outlook.usualScore(task);
    this.#outlook.add(task, score);
  }

  leaveOut(task: GateTask): void {
    this.#prospects.delete(task);
  }

  /** Takes a task on which a pair has run. */
  meet(task: GateTask): void {
    if (this.#prospects.size < 2 * MOST_PROSPECTS) this.#prospects.add(task);
  }
}
