import { existsSync } from "node:fs";
import { execa } from "execa";
import type { Environment } from "../../../domain/environment.ts";
import type { Host } from "../../../domain/host.ts";
import { isInside } from "../../../domain/paths.ts";
import type { Tree } from "../history.ts";

/** What an environment is worked out from. */
export interface Site {
  /** The start state. */
  tree: Tree;
  /** The package under test, in the tree. */
  folder: string;
  /** The working tree on this machine. */
  repo: string;
  /** What a program of this machine prints, or "" if it is not there. */
  ask(program: string, ...args: string[]): Promise<string>;
}

/** Asks each question once, and outside the repository, whose files could choose the program that answers. */
export function asker(host: Host): Site["ask"] {
  const answers = new Map<string, Promise<string>>();
  return (program, ...args) => {
    const key = [program, ...args].join(" ");
    const options = { cwd: "/", env: host.env, extendEnv: false, reject: false, timeout: 30_000 };
    const answer =
      answers.get(key) ?? execa(program, args, options).then(({ failed, stdout }) => (failed ? "" : stdout));
    answers.set(key, answer);
    return answer;
  };
}

/** A sandbox holds /usr. A toolchain that lies elsewhere has to be mounted. */
export function toolchainAt(prefix: string, to = prefix): Pick<Environment, "mounts" | "path"> {
  if (!prefix || !existsSync(prefix) || ["/usr", "/usr/local"].includes(prefix)) return {};
  return isInside("/usr", prefix)
    ? { path: [`${prefix}/bin`] }
    : { mounts: [{ from: prefix, to }], path: [`${to}/bin`] };
}

/** A command that makes a folder for what is installed, which no diff will show. */
export const makeIgnored = (folder: string): string => `mkdir -p ${folder} && echo '*' >${folder}/.gitignore`;
