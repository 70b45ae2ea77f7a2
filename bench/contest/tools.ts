import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import type { Corpus } from "./corpora.ts";
import type { Allowance } from "./proxy.ts";

export interface Job {
  folder: string;
  url: string;
  model: string;
  python: string;
  seed: number;
  corpus: Corpus;
  allowance: Allowance;
}

/** Runs a tool to its end, and gives each text that it adopted, in order. */
type Tool = (job: Job) => Promise<string[]>;

export const TOOLS: Record<string, Tool> = {
  gepa: peer("run_gepa.py"),
  skillopt: peer("run_skillopt.py"),
  "skillopt-rewrite": peer("run_skillopt.py", { skill_update_mode: "full_rewrite_minibatch" }),
};

function peer(script: string, options = {}): Tool {
  return async ({ folder, url, model, python, seed, corpus: { start, tasks } }) => {
    const [train, holdout] = ["train", "holdout"].map((name) =>
      tasks.filter(({ split }) => split === name).map(({ id, prompt }) => ({ id, prompt })),
    );
    await writeFile(join(folder, "job.json"), JSON.stringify({ url, model, seed, start, train, holdout, options }));
    await run(folder, python, [fileURLToPath(new URL(script, import.meta.url))]);
    return JSON.parse(await readFile(join(folder, "adopted.json"), "utf8"));
  };
}

/** A clean environment keeps the user's keys and endpoints from the tools. */
function run(folder: string, program: string, args: string[]) {
  return execa(program, args, {
    cwd: folder,
    extendEnv: false,
    env: { PATH: process.env.PATH },
    stdout: { file: join(folder, "stdout.log") },
    stderr: { file: join(folder, "stderr.log") },
  });
}
