import { join } from "node:path";
import { execa } from "execa";
import type { Corpus } from "./corpora.ts";

/** One tool's run on one corpus with one seed. */
export interface Job {
  folder: string;
  url: string;
  model: string;
  python: string;
  seed: number;
  corpus: Corpus;
  /** The model calls that it may make, of both roles together. */
  calls: number;
  /** Laid over evolve's config, to measure what a setting is worth. */
  settings: object;
}

/** A clean environment keeps the user's keys and endpoints from the tools. */
export function runIn(folder: string, program: string, args: string[]) {
  return execa(program, args, {
    cwd: folder,
    extendEnv: false,
    env: { PATH: process.env.PATH, HOME: join(folder, ".home") },
    stdout: { file: join(folder, "stdout.log") },
    stderr: { file: join(folder, "stderr.log") },
  });
}
