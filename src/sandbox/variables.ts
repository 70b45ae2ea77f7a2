import { posix } from "node:path";
import { WORKSPACE } from "../domain/paths.ts";
import { AGENT_HOME, GATEWAY_URL, type SandboxCommand } from "./sandbox.ts";

export const SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const LOOPBACK = "127.0.0.1,localhost,::1";

/** All that a program finds in its environment. `base` is the sandbox's own part, and holds PATH. */
export function variablesOf(command: SandboxCommand, base: Record<string, string>): Record<string, string> {
  const { environment, gatewaySocket } = command;
  const variables: Record<string, string> = {
    HOME: AGENT_HOME,
    USER: "agent",
    LOGNAME: "agent",
    LANG: "C.UTF-8",
    TERM: "dumb",
    ...mountVariables(command),
    ...base,
    ...environment.env,
    ...(gatewaySocket && environment.allowHosts?.length ? throughGateway() : {}),
    ...command.env,
  };
  const first = (environment.path ?? []).map((folder) => posix.resolve(WORKSPACE, folder));
  return { ...variables, PATH: [...first, variables.PATH].join(":") };
}

/** EVOLVE_EVIDENCE for /evidence, and so on: a program that reads these finds its folders without a sandbox too. */
function mountVariables({ mounts = [] }: SandboxCommand): Record<string, string> {
  const topLevel = mounts.map(({ to }) => to).filter((to) => /^\/\w+$/.test(to));
  return Object.fromEntries([WORKSPACE, ...topLevel].map((to) => [`EVOLVE_${to.slice(1).toUpperCase()}`, to]));
}

/** Programs disagree on the case of these names. */
function throughGateway(): Record<string, string> {
  const proxies = { HTTP_PROXY: GATEWAY_URL, HTTPS_PROXY: GATEWAY_URL, NO_PROXY: LOOPBACK };
  const lowerCase = Object.entries(proxies).map(([name, value]) => [name.toLowerCase(), value]);
  return { ...proxies, ...Object.fromEntries(lowerCase) };
}
