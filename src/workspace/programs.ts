import type { Host } from "../domain/project.ts";
import { withHostProxy } from "../gateway/host-proxy.ts";
import { failureOf, type Sandbox, type SandboxCommand, type SandboxExit } from "../sandbox/sandbox.ts";
import type { Slot } from "./slot.ts";

const MOST_SCRIPT_MINUTES = 30;

/** A slot, and what is needed to run a program in it. */
export interface SandboxedSlot {
  host: Host;
  sandbox: Sandbox;
  slot: Slot;
}

/** Runs a check or a solution. It has no model, but may reach the hosts that the agent may. */
export function runWithAllowedHosts(
  { host, sandbox }: { host: Host; sandbox: Sandbox },
  command: SandboxCommand,
  signal: AbortSignal,
): Promise<SandboxExit> {
  const { allowHosts } = command.environment;
  if (command.network || !allowHosts?.length) return sandbox.run(command, signal);
  return withHostProxy(host, allowHosts, (gatewaySocket) => sandbox.run({ ...command, gatewaySocket }, signal));
}

export const runInSlot = (place: SandboxedSlot, command: Omit<SandboxCommand, "workspace">, signal: AbortSignal) =>
  place.slot.lend((workspace) => runWithAllowedHosts(place, { ...command, workspace }, signal));

/** Runs a shell command of the task's author. Gives what went wrong, with its output, if anything did. */
export function runScript(
  place: SandboxedSlot,
  script: string,
  command: Pick<SandboxCommand, "environment" | "network" | "mounts">,
  signal: AbortSignal,
): Promise<string | undefined> {
  const argv = ["sh", "-c", script];
  return failureOf(
    (output, stop) => runInSlot(place, { ...command, ...output, argv }, stop),
    MOST_SCRIPT_MINUTES,
    signal,
  );
}
