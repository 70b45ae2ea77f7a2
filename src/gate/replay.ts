import { isDeepStrictEqual } from "node:util";
import type { MeasuredRecord } from "../domain/record.ts";
import type { GateEvent, Verdict } from "../domain/verdict.ts";
import { type Gate, gateOf } from "./gate.ts";
import { priorOf } from "./planner/model.ts";
import { TestScheduler } from "./planner/scheduler.ts";
import { ReplayError, replayProof } from "./proof/replay.ts";
import { GATE_VERSION, type VersionedSetup } from "./proof/state.ts";

export { ReplayError };

/** The last release's. A promotion that it left pending must still apply, and an open test resume. */
const OLDEST_VERSION = 3;

export const canReplay = (version: number): boolean => version >= OLDEST_VERSION && version <= GATE_VERSION;

/**
 * The gate as it was after `log`, whatever has been tuned since: today's planner sees what the log counted, and chooses
 * from there on. Throws a `ReplayError` unless the proof accepts the log.
 */
export function replayTest(
  test: VersionedSetup,
  log: readonly GateEvent[],
  after?: (gate: Gate, event: GateEvent) => void,
): Gate {
  const [events, prior] = [withCounts(test, log), priorOf(test.setup)];
  const { scoutingOrder } = replayProof(test, events, Boolean(prior) && test.setup.policy.scouting).state;
  const scheduler = new TestScheduler(test, prior, Boolean(scoutingOrder));
  const gate = gateOf(scheduler);
  for (const event of events) {
    scheduler.log.follow(event);
    after?.(gate, event);
  }
  return gate;
}

/** A promotion of the first release lacks its tally, and its reasons overstate its gain. A replay gives today's. */
export function retold({ verdict, test, log }: MeasuredRecord): Verdict {
  if (verdict.tally || verdict.decision !== "promote" || !canReplay(test.gateVersion)) return verdict;
  try {
    const replayed = replayTest(test, log).verdict();
    return replayed?.decision === "promote" ? replayed : verdict;
  } catch (error) {
    if (error instanceof ReplayError) return verdict;
    throw error;
  }
}

/** Version 3 did not store what it counted when. If today's planner would have issued the same trials, it fills that in. */
export function withCounts(test: VersionedSetup, log: readonly GateEvent[]): readonly GateEvent[] {
  const end = log.findLastIndex((event) => event.type !== "issued" && !event.counted) + 1;
  if (end === 0 || test.gateVersion !== OLDEST_VERSION) return log;
  const scheduler = new TestScheduler(test, priorOf(test.setup));
  for (const event of log.slice(0, end)) {
    if (event.type !== "issued") scheduler.report(event);
    else if (!isDeepStrictEqual(scheduler.next(), event.trial)) return log;
  }
  return scheduler.log.events.length === end ? [...scheduler.log.events, ...log.slice(end)] : log;
}
