import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../domain/project.ts";
import type { Bind } from "./mounts.ts";
import type { SandboxCommand } from "./sandbox.ts";

const ADDRESSES =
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
