import type { GateEvent } from "../../domain/verdict.ts";
import { TestLog } from "./log.ts";
import { TestState, type VersionedSetup } from "./state.ts";

export class ReplayError extends Error {
  override name = "ReplayError";
}

/**
 * Runs the proof and the guards over a stored log, and throws a `ReplayError` unless this setup could have led to it.
 * Scouting's shuffle shifts the guards' draws, and a log does not say if there was one: `scouts` is tried first.
 */
export function replayProof(test: VersionedSetup, events: readonly GateEvent[], scouts = true): TestLog {
  let furthest = { index: -1, problem: "" };
  for (const shuffles of [scouts, !scouts]) {
    const log = new TestLog(new TestState(test, shuffles));
    const failure = firstFailure(log, events);
    if (!failure) return log;
    if (failure.index > furthest.index) furthest = failure;
  }
  throw new ReplayError(`Event ${furthest.index + 1} of the test's log is not the gate's own: ${furthest.problem}.`);
}

function firstFailure(log: TestLog, events: readonly GateEvent[]) {
  for (const [index, event] of events.entries()) {
    const problem = log.follow(event);
    if (problem) return { index, problem };
  }
  return undefined;
}
