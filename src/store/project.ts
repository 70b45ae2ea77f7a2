import { existsSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { withAgentPaths } from "../domain/agent.ts";
import { configSchema } from "../domain/config.ts";
import { withHostPaths } from "../domain/environment.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import { parseInput } from "../domain/parse.ts";
import type { Project } from "../domain/project.ts";
import { readText } from "./documents.ts";
import { findEvals } from "./evals.ts";
import { CONFIG_NAME } from "./layout.ts";
import { loadModules } from "./modules.ts";
import { houseRulesIn, readRuleFile } from "./rule-file.ts";
import { parseYaml } from "./yaml.ts";

/** Reads a project from its evolve.yaml, or from the folder that holds it, and loads its modules. */
export async function loadProject(path: string, schema = configSchema): Promise<Project> {
  const isFolder = (await stat(path).catch(ifMissing))?.isDirectory();
  const named = (isFolder && configIn(path)) || resolve(path, isFolder ? CONFIG_NAME : "");
  const { value, locate } = parseYaml(await readText(named), named, schema.keyof().options);
  const home = await realpath(dirname(named));
  const configFile = join(home, basename(named));

  // The rest of the config may name what the modules add. Real paths, so that a link hides no module from concealment.
  const given = withoutEmptyKeys(value);
  const paths = parseInput(schema.pick({ modules: true }).loose(), given, locate).modules;
  const modules = await Promise.all(
    paths.map((file) => realpath(resolve(home, file)).catch(() => resolve(home, file))),
  );
  await loadModules(modules);
  const written = parseInput(schema, given, locate);

  const repoPath = resolve(home, written.repo ?? (basename(home) === ".evolve" ? ".." : "."));
  if (!(await stat(repoPath).catch(ifMissing))?.isDirectory()) {
    throw new UserError({
      code: "no-repo",
      message: `${configFile}: repo: ${repoPath} is not a folder.`,
      hint: "Give a git repository or a plain folder, relative to the folder that holds evolve.yaml.",
    });
  }
  const config = {
    ...written,
    repo: await realpath(repoPath),
    modules,
    checks: [...written.checks, ...houseRulesIn(await readRuleFile(home))],
    corpus: resolve(home, written.corpus),
    agent: withAgentPaths(written.agent, home),
    ...(written.proposer && { proposer: withAgentPaths(written.proposer, home) }),
    environment: withHostPaths(written.environment, home),
  };
  return { home, configFile, config, evals: await findEvals(config) };
}

/** A section whose lines are all commented out is as good as none. */
function withoutEmptyKeys(written: unknown): unknown {
  if (typeof written !== "object" || Array.isArray(written)) return written;
  return Object.fromEntries(Object.entries(written ?? {}).filter(([, value]) => value !== null));
}

/** The nearest evolve.yaml: in `folder` or its .evolve/, and so on upwards. */
export function findConfig(folder: string): string | undefined {
  return configIn(folder) ?? (dirname(folder) === folder ? undefined : findConfig(dirname(folder)));
}

const configIn = (folder: string): string | undefined =>
  [resolve(folder, CONFIG_NAME), resolve(folder, ".evolve", CONFIG_NAME)].find((file) => existsSync(file));
