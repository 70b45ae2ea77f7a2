import { existsSync } from "node:fs";
import { access, constants, open, readFile, realpath, stat } from "node:fs/promises";
import { createRequire } from "node:module";
import { delimiter, isAbsolute, join, relative } from "node:path";
import type { Mount } from "../domain/environment.ts";
import { UserError } from "../domain/errors.ts";
import { jsonOf } from "../domain/json.ts";
import type { Host } from "../domain/project.ts";
import { GUEST } from "../sandbox/sandbox.ts";
import type { Cli } from "./adapter.ts";

/** A CLI as a sandbox starts it. The mounts hold the program and nothing else of the user's. */
export interface Program {
  /** On this machine. */
  file: string;
  argv: string[];
  mounts: Mount[];
}

const PROGRAMS = "/opt/agent";
/** Goes on PATH, and holds the helpers of a CLI that has some. */
export const HELPERS = `${PROGRAMS}/bin`;

export async function findProgram(cli: Cli, host: Host): Promise<Program> {
  const found = await onPath(cli.bin, host);
  if (!found) {
    throw new UserError({ code: "agent-missing", message: `${cli.bin} is not on PATH.`, hint: installHint(cli) });
  }
  const packages = await packagesOf(cli, await realpath(await behindShim(cli, found)));
  const mounts = [...packages.folders].map(([name, from]) => ({ from, to: `${PROGRAMS}/node_modules/${name}` }));
  const { file } = packages;
  const holder = mounts.find(({ from }) => file.startsWith(`${from}/`));
  const inside = holder ? join(holder.to, relative(holder.from, file)) : `${PROGRAMS}/${cli.bin}`;
  return {
    file,
    argv: /^#!.*\bnode\b/.test(await startOf(file)) ? [`${GUEST}/node`, inside] : [inside],
    mounts: [...(holder ? mounts : [{ from: file, to: inside }]), ...(await helpersOf(cli, host))],
  };
}

function helpersOf({ bin, helpers = {} }: Cli, host: Host): Promise<Mount[]> {
  const mounts = Object.entries(helpers).map(async ([name, systemPackage]) => {
    const from = await onPath(name, host);
    if (from) return { from, to: `${HELPERS}/${name}` };
    const hint = `Install ${systemPackage}, for example with \`apt-get install ${systemPackage}\`.`;
    throw new UserError({ code: "agent-missing", message: `${bin} needs ${name}, which is not on PATH.`, hint });
  });
  return Promise.all(mounts);
}

export const installHint = (cli: Cli): string => `Install it with \`npm install -g ${cli.npmPackage}\`.`;

export async function onPath(bin: string, host: Pick<Host, "env">): Promise<string | undefined> {
  for (const folder of (host.env.PATH ?? "").split(delimiter).filter(isAbsolute)) {
    const file = join(folder, bin);
    const found = await access(file, constants.X_OK).then(
      () => stat(file),
      () => undefined,
    );
    if (found?.isFile()) return file;
  }
}

/** pnpm puts a shell script on PATH where npm puts a link. */
async function behindShim(cli: Cli, file: string): Promise<string> {
  const named = [...(await startOf(file)).matchAll(/"\$basedir\/([^"]+)"/g)].map(([, path = ""]) => path);
  const target = named.find((path) => path.includes(`/${cli.npmPackage}/`));
  return target ? join(file, "..", target) : file;
}

async function startOf(file: string): Promise<string> {
  const handle = await open(file);
  const { buffer, bytesRead } = await handle.read().finally(() => handle.close());
  return buffer.toString("latin1", 0, bytesRead);
}

/** The npm package that holds `file` and all that it depends on, by name; none for a program that stands alone. */
async function packagesOf(cli: Cli, file: string): Promise<{ file: string; folders: Map<string, string> }> {
  const folders = new Map<string, string>();
  const marker = `/node_modules/${cli.npmPackage}/`;
  if (!file.includes(marker)) return { file, folders };
  const root = file.slice(0, file.lastIndexOf(marker) + marker.length - 1);

  const native = cli.native && (await resolveFrom(root, cli.native));
  if (native) return { file: native, folders };

  folders.set(cli.npmPackage, root);
  const visited = new Set([root]);
  for (const folder of visited) {
    const manifest = jsonOf(await readFile(join(folder, "package.json"), "utf8"));
    const { dependencies, optionalDependencies } = Object(manifest);
    for (const name of Object.keys({ ...dependencies, ...optionalDependencies })) {
      const dependency = await resolveFrom(folder, name);
      if (!dependency) continue;
      visited.add(dependency);
      const nested = [...folders.values()].some((mounted) => dependency.startsWith(`${mounted}/`));
      if (!nested && !folders.has(name)) folders.set(name, dependency);
    }
  }
  return { file, folders };
}

/** Looks where Node would, but for any path in a package, exported or not. */
async function resolveFrom(folder: string, path: string): Promise<string | undefined> {
  const places = createRequire(join(folder, "package.json")).resolve.paths(path) ?? [];
  const found = places.map((place) => join(place, path)).find((candidate) => existsSync(candidate));
  return found && realpath(found);
}
