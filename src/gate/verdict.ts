import type { GateTask, Interval, Undecided, Verdict } from "../domain/verdict.ts";
import { intervalOf } from "./interval.ts";
import type { Ending, Judge } from "./judge.ts";
import { moreTrials } from "./pace.ts";
import { costRatioOf, differenceOf, gainOf, type Pair } from "./pair.ts";
import { reasonsFor } from "./reasons.ts";

export interface Measures {
  gain?: Interval;
  gainBeyondTasks?: Interval;
  costRatio?: number;
}

export function verdictOf(judge: Judge, ending: Ending, trials: number): Verdict {
  if (ending.kind === "limit") return undecided(judge, trials);
  const found = findings(judge, ending, trials);
  if (ending.kind !== "won") {
    return { decision: "keep_incumbent", stoppedBy: ending.kind === "vetoed" ? ending.guard : ending.kind, ...found };
  }
  const gainError = gainOf(judge.proof.pairs).error;
  const costCeiling = ending.ground === "cost" ? judge.proof.cheaper?.ceiling : undefined;
  const gain = found.gain ?? gainIn(judge);
  return { decision: "promote", ground: ending.ground, ...found, gain, gainError, ...(costCeiling && { costCeiling }) };
}

export function undecided(judge: Judge, trials: number): Undecided {
  const closed = judge.ending?.kind === "limit";
  const found = findings(judge, closed ? judge.ending : undefined, trials);
  return { decision: "insufficient_evidence", closed, moreTrials: moreTrials(judge), ...found };
}

function findings(judge: Judge, ending: Ending | undefined, trials: number) {
  const measures = measuresOf(judge);
  return {
    reasons: reasonsFor(judge, ending, measures),
    ...measures,
    ...taskListsOf(judge),
    pairs: judge.pairs,
    trials,
  };
}

function taskListsOf({ setup, tasks, leads }: Judge) {
  const idsOf = (is: (task: GateTask) => boolean) => setup.tasks.filter(is).map(({ id }) => id);
  return {
    // Partial scores that cancel out can leave a rounding error.
    lostOn: idsOf((task) => (leads.get(task) ?? 0) < -1e-9),
    neverRan: idsOf((task) => !leads.has(task)),
    couldNotStart: idsOf((task) => !tasks.has(task)),
  };
}

function measuresOf(judge: Judge): Measures {
  const { pairs } = judge.proof;
  if (pairs.length === 0) return {};
  const { alpha, costMetric } = judge.setup.policy;
  const gain = gainIn(judge);
  const gainBeyondTasks = beyondTasks(pairs, gain, alpha);
  const costRatio = costMetric === "none" ? undefined : costRatioOf(pairs);
  return { gain, ...(gainBeyondTasks && { gainBeyondTasks }), ...(costRatio !== undefined && { costRatio }) };
}

/** A bet that is won has ruled out more than the interval's own bets can, so the two never disagree. */
function gainIn({ proof, setup: { policy } }: Judge): Interval {
  const { estimate, low, high } = intervalOf(proof.pairs.map(differenceOf), policy.alpha);
  const proven = proof.ground ? { quality: 0, cost: -policy.margin }[proof.ground] : -1;
  return { estimate, low: Math.max(low, Math.min(proven, estimate)), high };
}

/** Each task's first pair is an independent draw from the work that the tasks sample. Its later pairs are not. */
function beyondTasks(pairs: readonly Pair[], gain: Interval, alpha: number): Interval | undefined {
  const firsts = new Map(pairs.toReversed().map((pair) => [pair.task, differenceOf(pair)]));
  if (firsts.size < 2) return undefined;
  const { low, high } = intervalOf([...firsts.values()], alpha);
  return { estimate: gain.estimate, low: Math.min(low, gain.low), high: Math.max(high, gain.high) };
}
