import { existsSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { z } from "zod";
import type { Environment } from "../../../domain/environment.ts";
import { jsonOf } from "../../../domain/json.ts";
import { shellWord } from "../../../domain/words.ts";
import { sharedFolders } from "../runners.ts";
import { makeIgnored, type Site, toolchainAt } from "./toolchain.ts";

const names = z.record(z.string(), z.unknown()).catch({});
const manifestSchema = z.object({
  name: z.string().catch(""),
  packageManager: z.string().catch(""),
  dependencies: names,
  devDependencies: names,
});

const LOCKFILES = ["pnpm-lock.yaml", "yarn.lock", "package-lock.json", "npm-shrinkwrap.json"];
const INPUTS = [
  "**/package.json",
  ...LOCKFILES,
  "{.npmrc,.yarnrc,.yarnrc.yml,pnpm-workspace.yaml}",
  "{patches,.yarn}/**",
];
const NPM_FLAGS = "--ignore-scripts --no-audit --no-fund";
const UNLOCKED = `npm install --no-package-lock --legacy-peer-deps ${NPM_FLAGS}`;

/** The commit's own lockfile; failing that, what its package.json allows; failing that, the working tree's install. */
export async function nodeEnvironments({ tree, folder, repo, ask }: Site): Promise<Environment[]> {
  const lockIn = (place: string) => LOCKFILES.find((name) => tree.paths.includes(posix.join(place, name)));
  const root = sharedFolders([`${folder}/package.json`]).find(lockIn) ?? folder;
  const places = [...new Set([folder, root])];
  const manifests = await Promise.all(
    places.map(async (place) => parseManifest(await tree.read(posix.join(place, "package.json")))),
  );
  const hasSystemNpm = ["/usr/bin/npm", "/usr/local/bin/npm"].some(existsSync);
  const toolchain = hasSystemNpm
    ? {}
    : toolchainAt(dirname(dirname(await ask("node", "-p", "process.execPath"))), "/opt/node");
  const modules = places.map((place) => posix.join(place, "node_modules"));
  const base = { ...toolchain, path: [...modules.map((path) => `${path}/.bin`), ...(toolchain.path ?? [])] };

  const lockfile = lockIn(root);
  const lock = lockfile ? await tree.read(posix.join(root, lockfile)) : "";
  const installs = [
    ...(lockfile ? [lockedInstall(lockfile, lock, manifests.at(-1)?.packageManager ?? "")] : []),
    UNLOCKED,
  ];
  const needsInstall = manifests.some(
    (each) => Object.keys({ ...each.dependencies, ...each.devDependencies }).length > 0,
  );
  const installed = installs.map((install) => ({
    ...base,
    setup: `${root === "." ? "" : `cd ${shellWord(root)} && `}${install} && ${makeIgnored("node_modules")}`,
    setupInputs: INPUTS.map((glob) => posix.join(root, glob)),
  }));

  // Today's install may hold a later release of the package itself, and with it the answers.
  const holdsItself = (path: string) => manifests.some(({ name }) => name && existsSync(join(repo, path, name)));
  const present = modules.filter((path) => existsSync(join(repo, path)));
  const mounts = [...(base.mounts ?? []), ...present.map((to) => ({ from: join(repo, to), to }))];
  return [
    ...(needsInstall ? installed : [base]),
    ...(present.length > 0 && !present.some(holdsItself) ? [{ ...base, mounts }] : []),
  ];
}

function lockedInstall(lockfile: string, lock: string, packageManager: string): string {
  const pinned = (name: string) => new RegExp(`^${name}@(\\d+)\\.`).exec(packageManager)?.[1];
  if (lockfile === "pnpm-lock.yaml") {
    const format = /^lockfileVersion: ['"]?(\d)/.exec(lock)?.[1];
    const major = pinned("pnpm") ?? (format === "5" ? "7" : format === "6" ? "8" : "9");
    const flags =
      "--frozen-lockfile --ignore-scripts --store-dir /tmp/pnpm --config.manage-package-manager-versions=false";
    return `npx --yes pnpm@${major} install ${flags}`;
  }
  if (lockfile !== "yarn.lock") return `npm ci ${NPM_FLAGS}`;
  if (!lock.includes("__metadata:"))
    return "npx --yes yarn@1 install --frozen-lockfile --ignore-scripts --ignore-engines";
  return `YARN_NODE_LINKER=node-modules npx --yes -p @yarnpkg/cli-dist@${pinned("yarn") ?? "4"} yarn install --mode=skip-build`;
}

const parseManifest = (text: string) => manifestSchema.safeParse(jsonOf(text)).data ?? manifestSchema.parse({});
