import { existsSync } from "node:fs";
import { cp, mkdir, mkdtemp, symlink, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { execa } from "execa";
import { ifMissing } from "../domain/errors.ts";
import { packagedFile } from "../store/layout.ts";
import type { Bind } from "./mounts.ts";
import { GUEST } from "./sandbox.ts";
import { SYSTEM_PATH } from "./variables.ts";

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
  const folder = await mkdtemp(join(parent, "guest-"));
  await cp(packagedFile("dist/guest"), folder, { recursive: true }).catch(ifMissing);
  return folder;
}
