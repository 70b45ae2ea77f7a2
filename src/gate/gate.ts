import type { Leaning } from "../domain/progress.ts";
import {
  type GateEvent,
  type GateResult,
  type GateSetup,
  type GateSetupInput,
  type GateTrial,
  gateResultSchema,
  gateSetupSchema,
  type Undecided,
  type Verdict,
  type VoidCause,
} from "../domain/verdict.ts";
import { priorOf } from "./planner/model.ts";
import { TestScheduler } from "./planner/scheduler.ts";
import { gainOf } from "./proof/pair.ts";
import { GATE_VERSION } from "./proof/state.ts";
import { undecided, verdictOf } from "./verdict.ts";

export { GATE_VERSION };

export interface Gate {
  /** What the test froze, with every default filled in. */
  readonly setup: GateSetup;
  /**
   * The next trial to start, or nothing while the gate waits for results or has a verdict.
   * After the first trial of a pair, the next call gives the second, unless the gate no longer wants the pair.
   */
  next(): GateTrial | undefined;
  /** Takes results in any order. A trial that is no longer in flight is ignored. */
  record(trial: Pick<GateTrial, "id">, result: GateResult): void;
  /** Voids the trial's whole pair, which `next` issues again in its place with new ids, unless it leaves the task out. */
  void(trial: Pick<GateTrial, "id">, cause: VoidCause): void;
  /** The trials whose results the gate still wants. Any other that is running can be stopped. */
  inFlight(): GateTrial[];
  verdict(): Verdict | undefined;
  /** What to report if the budget runs out now. It does not close the test. */
  standing(): Undecided;
  leaning(): Leaning;
  /** About how many more trials would promote a candidate that goes on as it has. */
  moreTrials(): number;
  /** Every event so far. It only grows, and omits the calls that were ignored. */
  log(): readonly GateEvent[];
}

/** Starts the test of one candidate. */
export function openGate(input: GateSetupInput): Gate {
  const setup = gateSetupSchema.parse(input);
  return gateOf(new TestScheduler({ gateVersion: GATE_VERSION, setup }, priorOf(setup)));
}

export function gateOf(test: TestScheduler): Gate {
  const { state, log } = test;
  return {
    setup: state.setup,
    next: () => test.next(),
    record: ({ id }, result) => test.report({ type: "finished", id, result: gateResultSchema.parse(result) }),
    void: ({ id }, cause) => test.report({ type: "voided", id, cause }),
    inFlight: () => (test.ending ? [] : [...log.flying.values()].map(({ trial }) => ({ ...trial }))),
    verdict: () => test.ending && verdictOf(test, test.ending),
    standing: () => undecided(test),
    leaning: () => ({
      phase: test.ending ? "done" : test.scouts.length > 0 && state.pairs === 0 ? "scouting" : "pairs",
      pairs: state.pairs,
      tally: { ...state.tally },
      evidence: state.proof.progress,
      ...(state.pairs > 0 && { gain: gainOf(state.proof.pairs).gain }),
    }),
    moreTrials: () => test.moreTrials(),
    log: () => log.events,
  };
}
