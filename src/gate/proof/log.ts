import { isDeepStrictEqual } from "node:util";
import type { CountedStep, GateEvent, GateTask, GateTrial } from "../../domain/verdict.ts";
import { stepOn, type TestState, type TestStep } from "./state.ts";

export type ResultEvent = Exclude<GateEvent, { type: "issued" }>;

/** A step that could not start waits until that is counted, or it would fail over and over while those before it run. */
export const canStart = ({ issued, faults }: TestStep): boolean => issued === 0 && !faults.includes("unstarted");

/**
 * Tracks the trials in flight, and writes a test's events or follows stored ones. The planner's choices are in the
 * events: which scouting trials ran, and what was counted when. So a log can be checked without the planner.
 */
export class TestLog {
  readonly state: TestState;
  readonly events: GateEvent[] = [];
  readonly flying = new Map<number, { trial: GateTrial; step: TestStep }>();
  trials = 0;
  /** Called when a step's results or one of its faults have been counted. */
  onCount?: (step: TestStep, isFault: boolean, paused: boolean) => void;
  #lastIssued: TestStep | undefined;
  #pairs = 0;
  /** The `counted` of the latest result. */
  #counted: CountedStep[] = [];

  constructor(state: TestState) {
    this.state = state;
  }

  /** Issues the second half of a pair if one is due, and otherwise starts the step that `choose` gives. */
  issue(choose: () => TestStep | undefined): GateTrial | undefined {
    const last = this.#lastIssued;
    const step = last?.issued === 1 && last.arms.length === 2 ? last : choose();
    const arm = step?.arms[step.issued++];
    if (!step || !arm) return undefined;
    const trial: GateTrial = { id: this.trials++, task: step.task.id, arm };
    if (step.arms.length === 2) trial.pair = step.pair ??= this.#pairs++;
    this.#lastIssued = step;
    this.flying.set(trial.id, { trial, step });
    this.events.push({ type: "issued", trial });
    return { ...trial };
  }

  /** Keeps a result, unseen until its step is counted. A void forgets the whole attempt. Nothing unless it is in flight. */
  report(event: ResultEvent): TestStep | undefined {
    const { step, trial } = this.flying.get(event.id) ?? {};
    if (!step || !trial) return undefined;
    this.flying.delete(trial.id);
    if (event.type === "finished") step.results[trial.arm] = event.result;
    else {
      const other = step.results.candidate ?? step.results.incumbent;
      if (event.cause === "fault") step.faults.push({ faulted: trial.arm, other });
      if (event.cause === "unstarted") step.faults.push(event.cause);
      for (const [id, flying] of this.flying) if (flying.step === step) this.flying.delete(id);
      step.issued = 0;
      step.results = {};
    }
    this.#counted = [];
    this.events.push({ ...event, counted: this.#counted });
    return step;
  }

  /** Counts a scouting trial or the next pair. False if there is nothing to count yet. */
  count(step: TestStep | undefined, paused = false): boolean {
    const isFault = Boolean(step?.faults.length);
    if (!step || !this.state.count(step, paused)) return false;
    this.#counted.push(
      step.pair === undefined ? { scout: step.task.id } : { pair: step.pair, ...(paused && { paused }) },
    );
    this.onCount?.(step, isFault, paused);
    return true;
  }

  /** The task's next scouting trial or, if that is taken, one that is never counted. */
  spareScout(task: GateTask): TestStep {
    const step = this.state.scoutOn(task);
    return canStart(step) ? step : stepOn(task, step.arms);
  }

  /** Takes a stored event. If no planner could have written it, this says why. */
  follow(event: GateEvent): string | undefined {
    if (this.state.ending) return "the test had already ended";
    if (event.type === "issued") {
      const trial = this.issue(() => this.#stepFor(event.trial));
      if (isDeepStrictEqual(trial, event.trial)) return undefined;
      return `it issues ${JSON.stringify(event.trial)} where the gate issues ${JSON.stringify(trial) ?? "nothing"}`;
    }
    const step = this.report(event);
    if (!step) return `it reports on trial ${event.id}, which was not in flight`;
    if (event.counted) {
      const wrong = event.counted.find((entry) => !this.#countStored(entry));
      return wrong && `it counts ${JSON.stringify(wrong)} out of turn, or with nothing to count`;
    }
    // Version 3 did not store what it counted, so all that is ready counts.
    if (step.pair === undefined) this.count(step);
    while (this.count(this.state.upcoming(0)));
    return undefined;
  }

  #stepFor({ task, pair }: GateTrial): TestStep | undefined {
    const scouted = pair === undefined && this.#taskOf(task);
    if (scouted) return this.spareScout(scouted);
    for (let ahead = 0; ; ahead++) {
      const step = this.state.upcoming(ahead);
      if (!step || canStart(step)) return step;
    }
  }

  #countStored(entry: CountedStep): boolean {
    if ("scout" in entry) {
      const task = this.#taskOf(entry.scout);
      return this.count(task && this.state.scoutOn(task));
    }
    const step = this.state.upcoming(0);
    return step?.pair === entry.pair && this.count(step, entry.paused);
  }

  #taskOf(id: string): GateTask | undefined {
    return [...this.state.tasks].find((task) => task.id === id);
  }
}
