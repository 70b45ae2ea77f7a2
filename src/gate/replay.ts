import { isDeepStrictEqual } from "node:util";
import type { GateEvent, GateSetupInput } from "../domain/verdict.ts";
import { GATE_VERSION, type Gate, openGateOf } from "./gate.ts";

/** The last release's. A promotion that it left pending must still apply, and an open test resume. */
const OLDEST_VERSION = 3;

export const canReplay = (version: number): boolean => version >= OLDEST_VERSION && version <= GATE_VERSION;

/** The gate as it stood after `log`. Throws a `ReplayError` unless that version, with this setup, could have written it. */
export function replayTest(
  { gateVersion, setup }: { gateVersion: number; setup: GateSetupInput },
  log: readonly GateEvent[],
  after?: (gate: Gate, event: GateEvent) => void,
): Gate {
  const gate = openGateOf(gateVersion, setup);
  for (const [index, event] of log.entries()) {
    const problem = play(gate, event);
    if (problem) throw new ReplayError(`Event ${index + 1} of the test's log is not the gate's own: ${problem}.`);
    after?.(gate, event);
  }
  return gate;
}

export class ReplayError extends Error {
  override name = "ReplayError";
}

function play(gate: Gate, event: GateEvent): string | undefined {
  if (event.type === "issued") {
    const trial = gate.next();
    if (isDeepStrictEqual(trial, event.trial)) return undefined;
    return `it issues ${JSON.stringify(event.trial)} where the gate issues ${JSON.stringify(trial) ?? "nothing"}`;
  }
  const trial = gate.inFlight().find(({ id }) => id === event.id);
  if (!trial) return `it reports on trial ${event.id}, which was not in flight`;
  if (event.type === "finished") gate.record(trial, event.result);
  else gate.void(trial, event.cause);
  return undefined;
}
