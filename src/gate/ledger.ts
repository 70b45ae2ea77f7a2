import type { GateEvent, GateResult, GateTrial, VoidCause } from "../domain/verdict.ts";

type Arm = GateTrial["arm"];

/** One step of a test: a scouting trial, or a pair with its arms in the order in which they start. */
export interface Step {
  task: string;
  arms: readonly Arm[];
  pair?: number;
}

export interface Finished {
  step: Step;
  candidate: GateResult;
  incumbent: GateResult | undefined;
}

interface Slot {
  step: Step;
  /** How many of the arms have been issued in this attempt. */
  issued: number;
  results: Partial<Record<Arm, GateResult>>;
}

/** Tracks trials in flight, and hands steps back in the order in which they were opened, however they finish. */
export class Ledger {
  readonly events: GateEvent[] = [];
  trials = 0;
  faults = 0;
  #slots: Slot[] = [];
  readonly #flying = new Map<number, { trial: GateTrial; slot: Slot }>();

  /** Steps that are opened but not yet taken. */
  get pending(): Step[] {
    return this.#slots.map(({ step }) => step);
  }

  get inFlight(): GateTrial[] {
    return [...this.#flying.values()].map(({ trial }) => ({ ...trial }));
  }

  /** Whether a pair has one trial out and the other still to come. */
  get midPair(): boolean {
    return this.#slots.some(isHalfIssued);
  }

  open(step: Step): void {
    this.#slots.push({ step, issued: 0, results: {} });
  }

  /** The second half of a pair comes first, then the oldest step that waits for its trials. */
  issue(): GateTrial | undefined {
    const slot = this.#slots.find(isHalfIssued) ?? this.#slots.find(({ issued }) => issued === 0);
    const arm = slot?.step.arms[slot.issued++];
    if (!slot || !arm) return undefined;
    const { task, pair } = slot.step;
    const trial: GateTrial = { id: this.trials++, task, arm, ...(pair !== undefined && { pair }) };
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
  }

  /** Forgets the whole attempt. The step keeps its place and is issued again. */
  void(id: number, cause: VoidCause): void {
    const slot = this.#flying.get(id)?.slot;
    if (!slot) return;
    for (const [other, flying] of this.#flying) if (flying.slot === slot) this.#flying.delete(other);
    slot.issued = 0;
    slot.results = {};
    if (cause === "fault") this.faults++;
    this.events.push({ type: "voided", id, cause });
  }

  /** The oldest step, once all its trials are in. */
  take(): Finished | undefined {
    const slot = this.#slots[0];
    const { candidate, incumbent } = slot?.results ?? {};
    if (!slot || !candidate || (slot.step.pair !== undefined && !incumbent)) return undefined;
    this.#slots.shift();
    return { step: slot.step, candidate, incumbent };
  }

  /** Gives up on all that is still out. */
  close(): void {
    this.#slots = [];
    this.#flying.clear();
  }
}

function isHalfIssued({ step, issued }: Slot): boolean {
  return issued > 0 && issued < step.arms.length;
}
