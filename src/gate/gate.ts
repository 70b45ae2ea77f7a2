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
import { baselineOf } from "./baseline.ts";
import { GATE_VERSION, Judge } from "./judge.ts";
import { Ledger } from "./ledger.ts";
import { moreTrials } from "./pace.ts";
import { gainOf } from "./pair.ts";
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
  /** Every event so far. It only grows, and leaves out the calls that were ignored. */
  log(): readonly GateEvent[];
}

/** Starts the test of one candidate. */
export const openGate = (input: GateSetupInput): Gate => openGateOf(GATE_VERSION, input);

export function openGateOf(version: number, input: GateSetupInput): Gate {
  const setup = gateSetupSchema.parse(input);
  const judge = new Judge(setup, baselineOf(setup.tasks, setup.policy), version);
  const ledger = new Ledger(judge);
  const { proof } = judge;
  let verdict: Verdict | undefined;

  return {
    setup,
    next: () => ledger.issue(),
    record: ({ id }, result) => ledger.finish(id, gateResultSchema.parse(result)),
    void: ({ id }, cause) => ledger.void(id, cause),
    inFlight: () => ledger.inFlight,
    verdict() {
      verdict ??= judge.ending && verdictOf(judge, judge.ending, ledger.trials);
      return verdict;
    },
    standing: () => undecided(judge, ledger.trials),
    leaning: () => ({
      phase: judge.ending ? "done" : judge.phase === "scouting" && judge.pairs === 0 ? "scouting" : "pairs",
      pairs: judge.pairs,
      evidence: proof.progress,
      ...(proof.pairs.length > 0 && { gain: gainOf(proof.pairs).gain }),
    }),
    moreTrials: () => moreTrials(judge),
    log: () => ledger.events,
  };
}
