import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runEvolve } from "./evolve.ts";
import { type Job, runIn } from "./job.ts";

/** Runs a tool to its end, and gives each text that it adopted, in order. */
type Tool = (job: Job) => Promise<string[]>;

export const TOOLS: Record<string, Tool> = {
  evolve: runEvolve,
  gepa: runGepa,
};

async function runGepa({ folder, url, python, seed, corpus: { start, tasks } }: Job): Promise<string[]> {
  const [train, holdout] = ["train", "holdout"].map((name) =>
    tasks.filter(({ split }) => split === name).map(({ id, prompt }) => ({ id, prompt })),
  );
  await writeFile(join(folder, "job.json"), JSON.stringify({ url, seed, start, train, holdout }));
  await runIn(folder, python, [fileURLToPath(new URL("run_gepa.py", import.meta.url))]);
  return JSON.parse(await readFile(join(folder, "adopted.json"), "utf8"));
}
