import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import type { Environment } from "../../domain/environment.ts";
import type { Tree } from "../history.ts";
import {
  inFolder,
  makeIgnored,
  manifestIn,
  nearestWith,
  type PackageJson,
  packagesOf,
  type TestEnvironment,
  type TestPlace,
} from "./packages.ts";

/** A package manager, as one lockfile wants it. */
interface Installer extends Pick<Environment, "toolchain" | "env"> {
  program: string;
  install: string;
  /** The flag that keeps install scripts from running, if it is not npm's. */
  noScripts?: string;
}

const LOCKFILES = ["pnpm-lock.yaml", "yarn.lock", "package-lock.json", "npm-shrinkwrap.json"];
const INPUTS = [
  "**/package.json",
  `{${LOCKFILES},.npmrc,.yarnrc,.yarnrc.yml,.pnpmfile.cjs,pnpm-workspace.yaml}`,
  "{patches,.yarn}/**",
];
const npm = (command: string): Installer => ({ program: "npm", install: `npm ${command} --no-audit --no-fund` });
const UNLOCKED = npm("install --no-package-lock --legacy-peer-deps");

/**
 * The commit's lockfile, shared by commits that agree; the same with a build; the same with install scripts. Outside a
 * workspace, what package.json allows comes next, and last the working tree's install.
 */
export async function nodeEnvironments({ tree, folders, repo }: TestPlace): Promise<TestEnvironment[]> {
  const rootOf = (folder: string) => nearestWith(tree, folder, [...LOCKFILES, "pnpm-workspace.yaml"]);
  const [folder = "."] = folders;
  const top = await manifestIn(tree, ".");
  const root = rootOf(folder) ?? (top.workspaces ? "." : folder);
  const [manifest, own] = [await manifestIn(tree, root), await manifestIn(tree, folder)];
  const isWorkspace = Boolean(manifest.workspaces) || tree.paths.includes(posix.join(root, "pnpm-workspace.yaml"));
  const locked = await installerOf(tree, root, manifest);
  const modules = posix.join(root, "node_modules");
  const base = { path: [`${modules}/.bin`] };

  const installed = ({ toolchain, env, install, noScripts = "--ignore-scripts" }: Installer, withScripts = false) => ({
    ...base,
    ...(toolchain && { toolchain }),
    ...(env && { env }),
    setup: inFolder(root, `${install}${withScripts ? "" : ` ${noScripts}`} && ${makeIgnored("node_modules")}`),
    // An install script may read any file.
    ...(!withScripts && { setupInputs: INPUTS.map((glob) => posix.join(root, glob)) }),
  });
  const needsInstall =
    isWorkspace ||
    [manifest, own].some((each) => Object.keys({ ...each.dependencies, ...each.devDependencies }).length > 0);
  const siblings = await Promise.all(packagesOf(tree).map((each) => manifestIn(tree, each)));
  const needsSibling = siblings.some(({ name }) =>
    isFromRegistry({ ...own.dependencies, ...own.devDependencies }[name]),
  );
  // Outside a workspace, an install would take a sibling from the registry, and with it the answers.
  if (needsSibling && !isWorkspace && !locked) return [{ environment: base }];
  const installer = locked ?? UNLOCKED;
  const environment = needsInstall ? installed(installer) : base;
  const build = "build" in manifest.scripts ? inFolder(root, `${installer.program} run build`) : undefined;
  const environments: TestEnvironment[] = [
    { environment },
    ...(build ? [{ environment, build }] : []),
    ...(needsInstall ? [{ environment: installed(installer, true), build }] : []),
  ];
  if (isWorkspace || needsSibling) return environments;
  if (locked && needsInstall) environments.push({ environment: installed(UNLOCKED) });
  // Today's install may hold a later release of the package itself.
  if (existsSync(join(repo, modules)) && !(manifest.name && existsSync(join(repo, modules, manifest.name))))
    environments.push({ environment: { ...base, mounts: [{ from: join(repo, modules), to: modules }] } });
  return environments;
}

const isFromRegistry = (range?: string): boolean => typeof range === "string" && !/^(file|link):/.test(range);

async function installerOf(tree: Tree, root: string, { packageManager }: PackageJson): Promise<Installer | undefined> {
  const has = (name: string): boolean => tree.paths.includes(posix.join(root, name));
  const pinned = (name: string) => new RegExp(`^${name}@\\d+\\.\\d+\\.\\d+`).exec(packageManager)?.[0];
  const named = (name: string) => !packageManager || packageManager.startsWith(`${name}@`);
  if ((has("pnpm-lock.yaml") || has("pnpm-workspace.yaml")) && named("pnpm")) {
    const format = /^lockfileVersion: ['"]?(\d)/.exec(await tree.read(posix.join(root, "pnpm-lock.yaml")))?.[1];
    return {
      program: "pnpm",
      toolchain: [pinned("pnpm") ?? `pnpm@${format === "5" ? "7" : format === "6" ? "8" : "10"}`],
      // Left alone, pnpm makes its store inside the workspace, and installs again before it runs a script.
      env: {
        npm_config_store_dir: "~/.cache/pnpm",
        pnpm_config_store_dir: "~/.cache/pnpm",
        pnpm_config_verify_deps_before_run: "false",
      },
      install: `CI=1 pnpm install ${has("pnpm-lock.yaml") ? "--frozen-lockfile" : "--no-lockfile"}`,
    };
  }
  if (has("yarn.lock") && named("yarn")) {
    const format = /^__metadata:\s+version: (\d+)/m.exec(await tree.read(posix.join(root, "yarn.lock")))?.[1];
    if (!format) {
      const install = "yarn install --frozen-lockfile --ignore-engines";
      return { program: "yarn", toolchain: ["yarn@1"], install };
    }
    return {
      program: "yarn",
      toolchain: [pinned("yarn") ?? (Number(format) < 7 ? "yarn@3" : "yarn@4")],
      // Plug'n'Play reads packages from a cache in the home, which no trial has.
      env: { YARN_NODE_LINKER: "node-modules", YARN_INSTALL_STATE_PATH: "node_modules/.install-state.gz" },
      install: "yarn install",
      noScripts: "--mode=skip-build",
    };
  }
  return has("package-lock.json") || has("npm-shrinkwrap.json") ? npm("ci") : undefined;
}
