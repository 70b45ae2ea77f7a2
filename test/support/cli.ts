import { join } from "node:path";
import { execa } from "execa";
import { scratch } from "./scratch.ts";

export const CLI = join(import.meta.dirname, "../../dist/cli.js");

/** The built command, run in `cwd` with a home of its own and none of this machine's variables. */
export function cliIn(cwd, env = {}) {
  const own = { PATH: process.env.PATH, HOME: scratch(), ...env };
  const evolve = (...args) => execa("node", [CLI, ...args], { cwd, env: own, extendEnv: false, reject: false });
  return Object.assign(evolve, { env: own });
}
