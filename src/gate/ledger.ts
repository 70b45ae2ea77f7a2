import type { GateEvent, GateResult, GateTrial, VoidCause } from "../domain/verdict.ts";
import type { Judge, Step } from "./judge.ts";
import { stepsInFlight } from "./pace.ts";

/** A step that is open: issued, or waiting to be issued again, and not yet counted. */
interface Slot {
  step: Step;
  pair: number | undefined;
  /** How many of the arms have been issued in this attempt. */
  issued: number;
  results: Partial<Record<GateTrial["arm"], GateResult>>;
  /** Spoilt attempts that the judge has yet to hear of. */
  faults: number;
}

/** Tracks trials in flight, and hands steps to the judge in the order they were opened, however they finish. */
export class Ledger {
  readonly events: GateEvent[] = [];
  trials = 0;
  readonly #judge: Judge;
  readonly #slots: Slot[] = [];
  readonly #flying = new Map<number, { trial: GateTrial; slot: Slot }>();
  #pairs = 0;

  constructor(judge: Judge) {
    this.#judge = judge;
  }

  get inFlight(): GateTrial[] {
    return [...this.#flying.values()].map(({ trial }) => ({ ...trial }));
  }

  /** The second half of a pair comes first, then the oldest step that was voided, then a new step. */
  issue(): GateTrial | undefined {
    const slot = this.#slots.find(isHalfIssued) ?? this.#slots.find(({ issued }) => issued === 0) ?? this.#open();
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
    const slot = this.#flying.get(id)?.slot;
    if (!slot) return;
    this.#recall(slot);
    slot.issued = 0;
    slot.results = {};
    if (cause === "fault") slot.faults++;
    this.events.push({ type: "voided", id, cause });
    this.#settle();
  }

  #open(): Slot | undefined {
    const ahead = this.#slots.length;
    const step = ahead === 0 || ahead < stepsInFlight(this.#judge) ? this.#judge.upcoming(ahead) : undefined;
    if (!step) return undefined;
    const slot = { step, pair: step.prospect ? undefined : this.#pairs++, issued: 0, results: {}, faults: 0 };
    this.#slots.push(slot);
    return slot;
  }

  /** Counts all that is ready at the front, and gives up on steps that the results have overtaken. */
  #settle(): void {
    for (let [slot] = this.#slots; slot; [slot] = this.#slots) {
      const { candidate, incumbent } = slot.results;
      if (slot.step !== this.#judge.upcoming(0)) {
        for (const overtaken of this.#slots.splice(0)) this.#recall(overtaken);
      } else if (slot.faults > 0) {
        slot.faults--;
        this.#judge.fault();
      } else if (candidate && (incumbent || slot.step.prospect)) {
        this.#slots.shift();
        this.#judge.count(candidate, incumbent);
      } else return;
    }
  }

  #recall(slot: Slot): void {
    for (const [id, flying] of this.#flying) if (flying.slot === slot) this.#flying.delete(id);
  }
}

function isHalfIssued({ step, issued }: Slot): boolean {
  return issued > 0 && issued < step.arms.length;
}
