import type { Host } from "../domain/project.ts";
import { withHostProxy } from "../gateway/host-proxy.ts";
import type { Sandbox, SandboxCommand, SandboxExit } from "../sandbox/sandbox.ts";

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
