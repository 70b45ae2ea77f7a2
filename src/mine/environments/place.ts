import { posix } from "node:path";
import type { Environment } from "../../domain/environment.ts";
import { shellWord } from "../../domain/words.ts";
import type { Tree } from "../history.ts";

/** What an environment is worked out from. */
export interface TestPlace {
  /** The start state. */
  tree: Tree;
  /** The packages under test, in the tree. */
  folders: string[];
  /** The working tree on this machine. */
  repo: string;
}

/** One way in which a commit's tests may run. */
export interface Candidate {
  environment: Environment;
  /** A command that has to come before the tests. */
  build?: string;
}

/** The folder and those above it, down to ".". */
export const upFrom = (folder: string): string[] =>
  folder === "." ? ["."] : [folder, ...upFrom(posix.dirname(folder))];

/** The nearest folder, at or above `folder`, that holds one of these files. */
export const nearestWith = ({ paths }: Tree, folder: string, names: string[]): string | undefined =>
  upFrom(folder).find((place) => names.some((name) => paths.includes(posix.join(place, name))));

export const inFolder = (folder: string, command: string): string =>
  folder === "." ? command : `cd ${shellWord(folder)} && ${command}`;

/** A command that makes a folder for what is installed, which no diff will show. */
export const makeIgnored = (folder: string): string => `mkdir -p ${folder} && echo '*' >${folder}/.gitignore`;
