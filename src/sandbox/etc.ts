import { existsSync, readFileSync } from "node:fs";
import { mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { glob } from "tinyglobby";
import { AGENT_HOME } from "./sandbox.ts";

export const HOSTNAME = "sandbox";
export const AGENT_ID = "1000";

/** What toolchains under /usr cannot run without. The rest of /etc holds this machine's settings and secrets. */
const SHARED = [
  "{alternatives,ld.so.cache,ld.so.conf,ld.so.conf.d,os-release,debian_version,protocols,services,mime.types}",
  "{fonts,terminfo,java,java-*,.java,python3*,php,R,mono,crypto-policies,ca-certificates}",
  "maven/{m2.conf,logging}",
  "ssl/{certs,cert.pem,openssl.cnf}",
  "pki/{ca-trust,java,tls/certs,tls/cert.pem,tls/openssl.cnf}",
];

const GENERATED = {
  passwd: `agent:x:${AGENT_ID}:${AGENT_ID}::${AGENT_HOME}:/bin/bash\nnobody:x:65534:65534::/nonexistent:/bin/false\n`,
  group: `agent:x:${AGENT_ID}:\nnogroup:x:65534:\n`,
  hostname: `${HOSTNAME}\n`,
  "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
};

/** Makes a folder to serve as /etc. One copy is bound far faster than its parts. */
export async function makeEtc(parent: string, network = false): Promise<string> {
  const folder = await mkdtemp(join(parent, "etc-"));
  const shared = await glob(SHARED, { cwd: "/etc", onlyFiles: false, expandDirectories: false, dot: true });
  // A file that this user may not read is left out, and could not be read inside either.
  await execa("cp", ["-RP", "--parents", "--", ...shared, folder], { cwd: "/etc", reject: false });
  const files = { ...GENERATED, hosts: hostsFile(network), "resolv.conf": network ? ownSetting("resolv.conf") : "" };
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  return folder;
}

export const hostsFile = (network = false): string =>
  `127.0.0.1 localhost ${HOSTNAME}\n::1 localhost\n${network ? ownSetting("hosts") : ""}`;

const ownSetting = (name: string): string => (existsSync(`/etc/${name}`) ? readFileSync(`/etc/${name}`, "utf8") : "");
