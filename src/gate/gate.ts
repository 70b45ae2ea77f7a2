import { pick, seededRandom, shuffled } from "../domain/random.ts";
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
import { Ledger } from "./ledger.ts";

/** Goes up whenever the same setup and results could give other trials or another verdict. */
export const GATE_VERSION = 1;

export interface Gate {
  /** What the test froze, with every default filled in. */
  readonly setup: GateSetup;
  /**
   * The next trial to start, or nothing while the gate waits for results or has a verdict.
   * After the first trial of a pair, the next call gives the second, unless the test has ended or the pair is void.
   */
  next(): GateTrial | undefined;
  /** Takes results in any order. A trial that is no longer in flight is ignored. */
  record(trial: Pick<GateTrial, "id">, result: GateResult): void;
  /** Voids the trial's whole pair, which `next` issues again in its place with new ids. */
  void(trial: Pick<GateTrial, "id">, cause: VoidCause): void;
  /** The trials whose results the gate still wants. Any other that is running can be stopped. */
  inFlight(): GateTrial[];
  verdict(): Verdict | undefined;
  /** What to report if the budget runs out now. It does not close the test. */
  standing(): Undecided;
  leaning(): Leaning;
  /** Every event so far. It only grows, and leaves out the calls that were ignored. */
  log(): readonly GateEvent[];
}

export interface Leaning {
  phase: "scouting" | "pairs" | "done";
  pairs: number;
  /** From 0, where the test starts, to 1, where it promotes. */
  evidence: number;
  /** The gain in the pairs so far. Missing before the first. */
  gain?: number;
}

/** Starts the test of one candidate. */
export function openGate(input: GateSetupInput): Gate {
  const setup = gateSetupSchema.parse(input);
  const { policy } = setup;
  const random = seededRandom(setup.seed);
  const ledger = new Ledger();
  let [opened, pairs, total, wealth] = [0, 0, 0, 1];
  let verdict: Verdict | undefined;

  const gain = () => {
    const reach = Math.sqrt((2 * Math.log((2 * pairs * (pairs + 1)) / policy.alpha)) / pairs);
    const estimate = total / pairs;
    return { estimate, low: Math.max(-1, estimate - reach), high: Math.min(1, estimate + reach) };
  };
  const findings = (reason: string) => ({
    reasons: [reason],
    pairs,
    trials: ledger.trials,
    ...(pairs > 0 && { gain: gain() }),
  });
  const standing = (): Undecided => ({
    decision: "insufficient_evidence",
    closed: false,
    moreTrials: Math.ceil((4 * Math.log(1 / policy.alpha / wealth)) / policy.targetGain),
    ...findings("The evidence is short of a verdict."),
  });
  const decide = (): Verdict | undefined => {
    if (wealth >= 1 / policy.alpha) {
      const found = findings("The candidate scores higher.");
      return { decision: "promote", ground: "quality", ...found, gain: gain(), gainError: 1 / Math.sqrt(pairs) };
    }
    if (total - (pairs * policy.targetGain) / 2 < -1.5) {
      return { decision: "keep_incumbent", stoppedBy: "futility", ...findings("The candidate shows no gain.") };
    }
    return pairs >= policy.maxPairs ? { ...standing(), closed: true } : undefined;
  };

  return {
    setup,
    next() {
      if (verdict) return undefined;
      const waiting = ledger.issue();
      if (waiting || ledger.pending.length >= 4) return waiting;
      const arms = shuffled(["incumbent", "candidate"] as const, random);
      ledger.open({ task: pick(setup.tasks, random).id, arms, pair: opened++ });
      return ledger.issue();
    },
    record({ id }, result) {
      ledger.finish(id, gateResultSchema.parse(result));
      for (let done = ledger.take(); done?.incumbent; done = ledger.take()) {
        const difference = done.candidate.score - done.incumbent.score;
        [pairs, total, wealth] = [pairs + 1, total + difference, wealth * (1 + 0.6 * difference)];
        verdict = decide();
        if (verdict) ledger.close();
      }
    },
    void: ({ id }, cause) => ledger.void(id, cause),
    inFlight: () => ledger.inFlight,
    verdict: () => verdict,
    standing,
    leaning: () => ({
      phase: verdict ? "done" : "pairs",
      pairs,
      evidence: Math.min(1, Math.max(0, Math.log(wealth) / -Math.log(policy.alpha))),
      ...(pairs > 0 && { gain: total / pairs }),
    }),
    log: () => ledger.events,
  };
}
