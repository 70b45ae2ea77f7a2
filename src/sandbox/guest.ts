import { existsSync } from "node:fs";
import { cp, mkdtemp, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import { packagedFile } from "../store/layout.ts";
import type { Bind } from "./mounts.ts";
import { GUEST } from "./sandbox.ts";

/** The binds that make /opt/evolve: the guest bundles, this process's Node, and the npm that came with it. */
export async function guestBinds(parent: string): Promise<Bind[]> {
  const folder = await mkdtemp(join(parent, "guest-"));
  await cp(packagedFile("dist/guest"), folder, { recursive: true }).catch(ifMissing);
  await writeFile(join(folder, "node"), "");
  const binds = [
    { from: folder, to: GUEST },
    { from: process.execPath, to: `${GUEST}/node` },
  ];

  // A version manager keeps npm beside Node in the user's home, which no sandbox sees.
  const npm = join(process.execPath, "../../lib/node_modules/npm");
  if (npm.startsWith("/usr/lib/") || !existsSync(npm)) return binds;
  await cp(join(npm, "package.json"), join(folder, "lib/npm/package.json"));
  for (const name of ["npm", "npx"]) await symlink(`lib/npm/bin/${name}-cli.js`, join(folder, name));
  return [...binds, { from: npm, to: `${GUEST}/lib/npm` }];
}
