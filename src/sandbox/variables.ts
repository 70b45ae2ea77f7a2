import { existsSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { WORKSPACE } from "../domain/paths.ts";
import type { Host } from "../domain/project.ts";
import type { Bind } from "./mounts.ts";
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

/** The variables that say where this machine's proxies and package registries are. */
export const ADDRESSES =
  /^((https?|all|no)_proxy|npm_config_registry|yarn_(npm_)?registry(_server)?|(pip|uv)_(extra_)?index_url|uv_default_index|pip_trusted_host|go(proxy|sumdb|nosumdb|private))$/i;
const CERTIFICATES =
  /^(ssl_cert_(file|dir)|node_extra_ca_certs|(requests|curl)_ca_bundle|pip_cert|npm_config_cafile|git_ssl_cainfo|cargo_http_cainfo)$/i;
// A user name, a password or a query in an address may be a token.
const CREDENTIAL = /[@?]/;

/**
 * What `setup` needs to reach the registries that this machine uses: their addresses and certificates, and no secret.
 * A trial with an allow-list gets the certificates alone, since the gateway may go out through a proxy that signs its own.
 */
export function networkSettings(host: Host, { network, environment }: SandboxCommand) {
  const variables: Record<string, string> = {};
  const binds: Bind[] = [];
  if (!network && !environment.allowHosts?.length) return { variables, binds };
  for (const [name, value] of Object.entries({ ...registriesInFiles(host.env.HOME), ...host.env })) {
    if (!value) continue;
    if (CERTIFICATES.test(name) && existsSync(value)) {
      variables[name] = `/run/certificates/${name}`;
      binds.push({ from: value, to: variables[name] });
    } else if (network && ADDRESSES.test(name)) {
      if (!CREDENTIAL.test(value) && host.redact(value) === value) variables[name] = value;
      else host.log.warn(`${name} may hold a credential, so setup runs without it.`);
    }
  }
  return { variables, binds };
}

/** These files may hold tokens too, so only the one line is taken. */
function registriesInFiles(home = "/nonexistent"): Record<string, string | undefined> {
  const setting = (line: RegExp, files: string[]) =>
    files.filter(existsSync).flatMap((file) => line.exec(readFileSync(file, "utf8"))?.[1] ?? [])[0];
  return {
    npm_config_registry: setting(/^\s*registry\s*=\s*"?([^\s"]+)/m, [join(home, ".npmrc"), "/etc/npmrc"]),
    PIP_INDEX_URL: setting(/^\s*index[-_]url\s*[=:]\s*(\S+)/m, [
      join(home, ".config/pip/pip.conf"),
      join(home, ".pip/pip.conf"),
      "/etc/pip.conf",
    ]),
  };
}
