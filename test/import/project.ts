import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { readTasks } from "../../src/corpus/load.ts";
import { pinTasks } from "../../src/corpus/pin.ts";
import { importTasks } from "../../src/import/import.ts";
import { loadProject } from "../../src/store/project.ts";
import { commit, git, scratch, testHost } from "../support/scratch.ts";
import { commandArm, testPool } from "../support/trial.ts";

const CONFIG = 'repo: .\ntargets: [AGENTS.md]\nagent: { kind: command, model: m-1, command: ["true"] }\n';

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

/** Imports one task, and gives the score that each script earns on it as the agent. */
export async function scoresOf({ run, host }, scripts, options = {}) {
  const [task] = await pinTasks((await run("", options)).loaded, host);
  const pool = await testPool({ host });
  const trials = await Promise.all(scripts.map((script) => pool.run(task, commandArm(script))));
  return trials.map(({ outcome }) => outcome.score ?? outcome);
}

/** Builds a repository whose later commits hold the fix and the tests, and the SWE-bench row for it. */
export function sweRow(repo, { start, fix, tests, ...lists }) {
  mkdirSync(repo, { recursive: true });
  const [base, fixed, tested] = [start, fix, tests].map((files) => commit(repo, files));
  return {
    instance_id: "acme__calc-1",
    repo: "acme/calc",
    base_commit: base,
    problem_statement: "add subtracts.",
    patch: `${git(repo, "diff", base, fixed)}\n`,
    test_patch: git(repo, "diff", fixed, tested),
    ...lists,
  };
}
