import { join } from "node:path";
import { importTasks } from "../../src/commands/import.ts";
import { readTasks } from "../../src/corpus/load.ts";
import { loadProject } from "../../src/store/project.ts";
import { scratch, testHost } from "../support/scratch.ts";

export const CONFIG = 'repo: .\ntargets: [AGENTS.md]\nagent: { kind: command, model: m-1, command: ["true"] }\n';

/** An empty project, with a folder of foreign files beside it. */
export async function importing(files, env = {}) {
  const [home, source, host] = [scratch({ "evolve.yaml": CONFIG }), scratch(files), testHost(env)];
  const project = await loadProject(join(home, "evolve.yaml"));
  const run = async (path = "", options = {}) => {
    const signal = new AbortController().signal;
    const report = await importTasks({ project, host, signal, say() {}, source: join(source, path), ...options });
    return { ...report, loaded: await readTasks(project) };
  };
  return { run, home, source, host, corpus: project.config.corpus };
}

export const akmTask = (id, more = "") =>
  `id: ${JSON.stringify(id)}\ntitle: Greet\nverifier: regex\nexpected_match: hi\n${more}`;
