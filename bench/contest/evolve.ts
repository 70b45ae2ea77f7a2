import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";
import { generationFiles, listGenerations } from "../../src/store/generations.ts";
import { type Job, runIn } from "./job.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** A run ends by testing what is staged, so its proposals and screens must leave calls for that. */
const CALLS_PER_PROPOSAL = 13;

/** evolve through its command line, in a home that holds the sealed tasks too, as a user's would. */
export async function runEvolve({ folder, url, model, corpus, calls, settings }: Job): Promise<string[]> {
  const agentFor = (role: string) => ({
    kind: "builtin",
    provider: "openai",
    baseUrl: `${url}/${role}/v1`,
    model,
    tools: false,
  });
  const config = {
    targets: ["AGENTS.md"],
    corpus: "tasks.jsonl",
    agent: agentFor("agent"),
    proposer: agentFor("proposer"),
    budget: { trials: calls },
    workers: 1,
    // The contest scores quality alone.
    gate: { costMetric: "none" },
    ...settings,
  };
  await writeFile(join(folder, "evolve.yaml"), stringify(config));
  await writeFile(join(folder, "AGENTS.md"), `${corpus.start}\n`);
  await writeFile(join(folder, "tasks.jsonl"), corpus.tasks.map((task) => `${JSON.stringify(task)}\n`).join(""));

  const generations = Math.floor(calls / CALLS_PER_PROPOSAL);
  await runIn(folder, process.execPath, [CLI, "run", "--generations", `${generations}`]);
  const promoted = (await listGenerations(folder)).filter(({ outcome }) => outcome?.decision === "promote");
  return Promise.all(
    promoted.map(({ id }) => readFile(join(generationFiles(folder, id).overlay, "AGENTS.md"), "utf8")),
  );
}
