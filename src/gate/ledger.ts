import type { GateEvent, GateResult, GateTrial, VoidCause } from "../domain/verdict.ts";
import type { Judge, Step } from "./judge.ts";
import { stepsInFlight } from "./pace.ts";
import type { VoidedAttempt } from "./pair.ts";

/** A step that is open: issued, or waiting to be issued again, and not yet counted. */
interface Slot {
  step: Step;
  pair: number | undefined;
  /** How many of the arms have been issued in this attempt. */
  issued: number;
  results: Partial<Record<GateTrial["arm"], GateResult>>;
  /** Faulted attempts that the judge has yet to hear of. */
  faults: (VoidedAttempt | "unstarted")[];
}

/**
 * Tracks trials in flight, and hands steps to the judge in its own order, however they finish. A step that was started
 * early keeps its results, unseen, until the judge comes to it.
 */
export class Ledger {
  readonly events: GateEvent[] = [];
  trials = 0;
  readonly #judge: Judge;
  readonly #slots = new Map<Step, Slot>();
  #lastIssued: Slot | undefined;
  readonly #flying = new Map<number, { trial: GateTrial; slot: Slot }>();
  #pairs = 0;

  constructor(judge: Judge) {
    this.#judge = judge;
  }

  get inFlight(): GateTrial[] {
    return [...this.#flying.values()].map(({ trial }) => ({ ...trial }));
  }

  /** The second half of a pair comes first, then the soonest step that is not under way. */
  issue(): GateTrial | undefined {
    const slot = this.#lastIssued && isHalfIssued(this.#lastIssued) ? this.#lastIssued : this.#open();
    this.#lastIssued = slot;
    const arm = slot?.step.arms[slot.issued++];
    if (!slot || !arm) return undefined;
    const trial: GateTrial = { id: this.trials++, task: slot.step.task.id, arm };
    if (slot.pair !== undefined) trial.pair = slot.pair;
    this.#flying.set(trial.id, { trial, slot });
    this.events.push({ type: "issued", trial });
    return { ...trial };
  }

  finish(id: number, result: GateResult): void {
    const flying = this.#flying.get(id);
    if (!flying) return;
    this.#flying.delete(id);
    flying.slot.results[flying.trial.arm] = result;
    this.events.push({ type: "finished", id, result });
    this.#settle();
  }

  /** Forgets the whole attempt. The step keeps its place and is issued again. */
  void(id: number, cause: VoidCause): void {
    const { slot, trial } = this.#flying.get(id) ?? {};
    if (!slot || !trial) return;
    const { candidate, incumbent } = slot.results;
    if (cause === "fault") slot.faults.push({ faulted: trial.arm, other: candidate ?? incumbent });
    if (cause === "unstarted") slot.faults.push(cause);
    for (const [other, flying] of this.#flying) if (flying.slot === slot) this.#flying.delete(other);
    slot.issued = 0;
    slot.results = {};
    this.events.push({ type: "voided", id, cause });
    this.#settle();
  }

  #open(): Slot | undefined {
    const most = stepsInFlight(this.#judge);
    for (let ahead = 0; ahead < most; ahead++) {
      const step = this.#judge.upcoming(ahead);
      if (!step) break;
      const slot = this.#slots.get(step);
      // A step that could not start waits for its turn, or it would fail over and over while those before it run.
      if (slot?.issued || slot?.faults.includes("unstarted")) continue;
      // Steps that the judge has put off may still be running, and count against the limit.
      const running = new Set([...this.#flying.values()].map((flying) => flying.slot)).size;
      return ahead === 0 || running < most ? (slot ?? this.#slotFor(step)) : undefined;
    }
    return undefined;
  }

  #slotFor(step: Step): Slot {
    const slot = {
      step,
      pair: step.kind === "scouting" ? undefined : this.#pairs++,
      issued: 0,
      results: {},
      faults: [],
    };
    this.#slots.set(step, slot);
    return slot;
  }

  /** Counts all that is ready at the front. Once there is a verdict, nothing is wanted. */
  #settle(): void {
    for (let step = this.#judge.upcoming(0); step; step = this.#judge.upcoming(0)) {
      const slot = this.#slots.get(step);
      if (!slot) return;
      const { candidate, incumbent } = slot.results;
      const fault = slot.faults.shift();
      if (fault === "unstarted") this.#judge.falseStart(step);
      else if (fault) this.#judge.fault(step, fault);
      else if (candidate && (incumbent || step.kind === "scouting")) {
        this.#slots.delete(step);
        this.#judge.count(candidate, incumbent);
      } else return;
    }
    this.#flying.clear();
    this.#lastIssued = undefined;
  }
}

function isHalfIssued({ step, issued }: Slot): boolean {
  return issued > 0 && issued < step.arms.length;
}
