import { existsSync, realpathSync } from "node:fs";
import { mkdir, symlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { globSync } from "tinyglobby";
import { UserError } from "../domain/errors.ts";
import { isInside } from "../domain/paths.ts";
import type { Host } from "../domain/project.ts";
import { temporaryFolder } from "../store/scratch.ts";
import type { Bind } from "./mounts.ts";
import type { SandboxContext } from "./sandbox.ts";

export const TOOLCHAIN = "/opt/toolchain";

/** A runtime or a package manager, as a sandbox gets it. */
export interface ProvidedTool {
  /** Its name and version, for the record. */
  label: string;
  mounts: Bind[];
  /** Folders in the sandbox, for PATH. */
  path: string[];
}

/** One copy of a runtime on this machine. */
interface Installed {
  version: string;
  provide(folder: string): Promise<Omit<ProvidedTool, "label">>;
}

/** It fails for a Python that cannot make a virtualenv. A virtualenv answers for the Python that made it. */
const ABOUT_PYTHON = `import ensurepip, os, platform, sys, sysconfig
print(platform.python_version(), os.path.realpath(sys._base_executable), os.path.realpath(sys.base_prefix), sep="\\n")
print(sysconfig.get_path("purelib", vars={"base": os.path.realpath(sys.base_prefix)}))`;

const FINDERS = {
  // Every sandbox holds the Node that runs evolve.
  node: async () => [{ version: process.versions.node, provide: async () => ({ mounts: [], path: [] }) }],
  python: findPythons,
  go: async (host) => rootedAt("go", await ask(host, "go", "env", "GOROOT"), await ask(host, "go", "version")),
  rust: async (host) =>
    rootedAt("rust", await ask(host, "rustc", "--print", "sysroot"), await ask(host, "rustc", "-V")),
  bun: (host) => oneProgram("bun", host),
  deno: (host) => oneProgram("deno", host),
  just: (host) => oneProgram("just", host),
} satisfies Record<string, (host: Host) => Promise<Installed[]>>;
export type Runtime = keyof typeof FINDERS;

/** This machine's copy of a runtime: the version that is named, or the nearest later one. */
export async function findRuntime(
  name: Runtime,
  least: string | undefined,
  { host, folder }: SandboxContext,
): Promise<ProvidedTool> {
  const all: Installed[] = await FINDERS[name](host);
  const chosen = choose(all, least);
  if (chosen) return { label: `${name} ${chosen.version}`, ...(await chosen.provide(folder)) };
  const versions = [...new Set(all.map(({ version }) => version))].join(", ");
  throw new UserError({
    code: "no-toolchain",
    message: `A task needs ${name}${least ? ` ${least} or later` : ""}, and this machine has ${versions || "none"}.`,
    hint: `Install it, and put it on PATH.${name === "python" ? " On Debian and Ubuntu it also needs python3-venv." : ""}`,
  });
}

/** The version that `findRuntime` would give, if there is one. */
export async function runtimeVersion(name: Runtime, least: string | undefined, host: Host) {
  return choose(await FINDERS[name](host), least)?.version;
}

function choose(all: Installed[], least: string | undefined): Installed | undefined {
  if (!least) return all[0];
  const later = all.filter(({ version }) => compareVersions(version, least) >= 0);
  return later.sort((a, b) => compareVersions(minorOf(a.version), minorOf(b.version)))[0];
}

export const compareVersions = new Intl.Collator("en", { numeric: true }).compare;
export const minorOf = (version: string): string => version.split(".", 2).join(".");
const versionIn = (text: string): string => /\d+(\.\d+)+/.exec(text)?.[0] ?? "";

/** Asks outside the repository, whose files could choose the program that answers. A missing program says nothing. */
async function ask(host: Host, program: string, ...args: string[]): Promise<string> {
  const options = { cwd: "/", env: host.env, extendEnv: false, reject: false, timeout: 30_000 };
  const { failed, stdout } = await execa(program, args, options);
  return failed ? "" : stdout;
}

export function programsOnPath(host: Host, glob: string): string[] {
  const folders = (host.env.PATH ?? "").split(":").filter((folder) => folder.startsWith("/") && existsSync(folder));
  const options = { absolute: true, onlyFiles: false, expandDirectories: false, deep: 0 };
  return folders.flatMap((cwd) =>
    globSync(glob, { cwd, ...options })
      .filter(existsSync)
      .sort(),
  );
}

async function findPythons(host: Host): Promise<Installed[]> {
  const programs = ["/usr/bin/python3", ...programsOnPath(host, "python3{,.[0-9],.[0-9][0-9]}")].filter(existsSync);
  const distinct = new Map(programs.map((program) => [realpathSync(program), program]));
  const answers = await Promise.all(
    [...distinct.keys()].map((program) => ask(host, program, "-I", "-c", ABOUT_PYTHON)),
  );
  return answers.filter(Boolean).map((answer) => {
    const [version = "", program = "", prefix = "", packages = ""] = answer.split("\n");
    return {
      version,
      async provide(folder) {
        const path = await temporaryFolder(folder, "python");
        await Promise.all(["bin", "empty"].map((name) => mkdir(join(path, name))));
        for (const name of ["python", "python3"]) await symlink(program, join(path, "bin", name));
        // Python finds its library by its own path. The user's packages may hold a later release of the repository.
        const own = [
          { from: prefix, to: prefix },
          ...(existsSync(packages) ? [{ from: join(path, "empty"), to: packages }] : []),
        ];
        const links = { from: join(path, "bin"), to: `${TOOLCHAIN}/python/bin` };
        return { mounts: [links, ...(isInside("/usr", prefix) ? [] : own)], path: [links.to] };
      },
    };
  });
}

function rootedAt(name: string, root: string, about: string): Installed[] {
  if (!root) return [];
  const to = isInside("/usr", root) ? root : `${TOOLCHAIN}/${name}`;
  const parts = { mounts: to === root ? [] : [{ from: root, to }], path: root === "/usr" ? [] : [`${to}/bin`] };
  return [{ version: versionIn(about), provide: async () => parts }];
}

async function oneProgram(name: string, host: Host): Promise<Installed[]> {
  const [from] = programsOnPath(host, name);
  const version = from && versionIn(await ask(host, from, "--version"));
  if (!version) return [];
  const to = `${TOOLCHAIN}/${name}/bin/${name}`;
  return [{ version, provide: async () => ({ mounts: [{ from, to }], path: [dirname(to)] }) }];
}
