import { readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { type Digest, digestOf, digestOfJson } from "../domain/digest.ts";
import type { Environment } from "../domain/environment.ts";
import { LITTER } from "./files.ts";

const MOST_ENTRIES = 2000;
const MOST_BYTES_READ = 32 * 2 ** 20;

/** Gives a function that digests an environment without its paths on this machine. It looks at each mount once. */
export function dependencyBinder(): (environment: Environment) => Digest {
  const known = new Map<string, Digest>();
  const contentOf = (path: string): Digest => {
    const digest = known.get(path) ?? digestOfJson(installedPackages(path) ?? outline(path));
    known.set(path, digest);
    return digest;
  };
  return ({ mounts = [], dockerfile, ...rest }) =>
    digestOfJson({
      ...rest,
      mounts: mounts.map(({ from, to }) => [to, contentOf(from)]),
      dockerfile: dockerfile && [contentOf(dockerfile), contentOf(dirname(dockerfile))],
    });
}

/** Two installs of the same packages differ in caches, times and absolute paths, so only the packages count. */
function installedPackages(folder: string): string[] | undefined {
  const find = (globs: string[]): string[] =>
    globSync(globs, { cwd: folder, onlyFiles: false, expandDirectories: false }).sort();
  if (basename(folder) === "node_modules") {
    const manifests = find(["*/package.json", "@*/*/package.json"]);
    if (manifests.length > 0) return manifests.map((path) => `${path} ${digestOf(readFileSync(join(folder, path)))}`);
  }
  const distributions = find(["*.dist-info", "lib/python*/site-packages/*.dist-info"]);
  return distributions.length > 0 ? distributions : undefined;
}

/** The content of a small folder or file. Of a large one, the names and sizes nearest its top. */
function outline(root: string): [string, string | number][] {
  const lines: [string, string | number][] = [];
  const queue = [""];
  let bytesLeft = MOST_BYTES_READ;
  for (const path of queue) {
    const place = join(root, path);
    const found = statSync(place, { throwIfNoEntry: false });
    if (found?.isDirectory()) {
      const names = readdirSync(place).filter((name) => !LITTER.has(name));
      for (const name of names.sort().slice(0, MOST_ENTRIES - queue.length)) queue.push(join(path, name));
    } else if (found?.isFile() && found.size <= bytesLeft) {
      bytesLeft -= found.size;
      lines.push([path, digestOf(readFileSync(place))]);
    } else {
      lines.push([path, found?.size ?? "missing"]);
    }
  }
  return lines;
}
