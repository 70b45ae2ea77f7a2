import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runEvolve } from "./evolve.ts";
import { type Job, runIn } from "./job.ts";

/** Runs a tool to its end, and gives each text that it adopted, in order. */
type Tool = (job: Job) => Promise<string[]>;

export const TOOLS: Record<string, Tool> = {
  evolve: runEvolve,
  gepa: peer("run_gepa.py"),
  skillopt: peer("run_skillopt.py"),
};

function peer(script: string): Tool {
  return async ({ folder, url, model, python, seed, corpus: { start, tasks } }) => {
    const [train, holdout] = ["train", "holdout"].map((name) =>
      tasks.filter(({ split }) => split === name).map(({ id, prompt }) => ({ id, prompt })),
    );
    await writeFile(join(folder, "job.json"), JSON.stringify({ url, model, seed, start, train, holdout }));
    await runIn(folder, python, [fileURLToPath(new URL(script, import.meta.url))]);
    return JSON.parse(await readFile(join(folder, "adopted.json"), "utf8"));
  };
}
