import { existsSync, readFileSync } from "node:fs";
import { cp, mkdir, symlink, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { execa } from "execa";
import { glob } from "tinyglobby";
import { ifMissing } from "../domain/errors.ts";
import { packagedFile } from "../store/layout.ts";
import { temporaryFolder } from "../store/scratch.ts";
import type { Bind } from "./mounts.ts";
import { AGENT_HOME, GUEST } from "./sandbox.ts";
import { SYSTEM_PATH } from "./variables.ts";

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
  const folder = await temporaryFolder(parent, "etc");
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

/** The binds that make /opt/evolve: the guest bundles, this process's Node, and the npm that came with it. */
export async function guestBinds(parent: string): Promise<Bind[]> {
  const folder = await copyBundles(parent);
  await writeFile(join(folder, "node"), "");
  const binds = [
    { from: folder, to: GUEST },
    { from: process.execPath, to: `${GUEST}/node` },
  ];

  // A version manager keeps npm beside Node in the user's home, which no sandbox sees.
  const npm = join(process.execPath, "../../lib/node_modules/npm");
  if (npm.startsWith("/usr/lib/") || !existsSync(npm)) return binds;
  await mkdir(join(folder, "lib/npm"), { recursive: true });
  for (const name of ["npm", "npx"]) await symlink(`lib/npm/bin/${name}-cli.js`, join(folder, name));
  return [...binds, { from: npm, to: `${GUEST}/lib/npm` }];
}

/** The same for an image that lacks what Node links to: Node brings this machine's loader and libraries along. */
export async function selfContainedGuestBinds(parent: string): Promise<Bind[]> {
  const folder = await copyBundles(parent);
  const { stdout } = await execa("ldd", [process.execPath], { extendEnv: false, env: { PATH: SYSTEM_PATH } });
  const libraries = [...stdout.matchAll(/(\/\S+) \(0x/g)].map(([, path]) => String(path));
  const loader = libraries.map((path) => basename(path)).find((name) => name.startsWith("ld-"));
  const lib = `${GUEST}/lib`;
  const wrapper = `#!/bin/sh\nexec ${lib}/${loader} --library-path ${lib} ${lib}/node "$@"\n`;
  await writeFile(join(folder, "node"), wrapper, { mode: 0o755 });

  const files = new Map([...libraries.map((path) => [basename(path), path] as const), ["node", process.execPath]]);
  await mkdir(join(folder, "lib"));
  for (const name of files.keys()) await writeFile(join(folder, "lib", name), "");
  return [{ from: folder, to: GUEST }, ...[...files].map(([name, from]) => ({ from, to: `${lib}/${name}` }))];
}

async function copyBundles(parent: string): Promise<string> {
  const folder = await temporaryFolder(parent, "guest");
  await cp(packagedFile("dist/guest"), folder, { recursive: true }).catch(ifMissing);
  return folder;
}
