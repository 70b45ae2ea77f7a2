import { existsSync } from "node:fs";
import { realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { withAgentPaths } from "../domain/agent.ts";
import { configSchema } from "../domain/config.ts";
import { withHostPaths } from "../domain/environment.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import type { Project } from "../domain/project.ts";
import { findEvals } from "./evals.ts";
import { CONFIG_NAME } from "./layout.ts";
import { readYaml } from "./yaml.ts";

/** Reads a project from its evolve.yaml, or from the folder that holds it. */
export async function loadProject(path: string): Promise<Project> {
  const isFolder = (await stat(path).catch(ifMissing))?.isDirectory();
  const named = (isFolder && configIn(path)) || resolve(path, isFolder ? CONFIG_NAME : "");
  const written = await readYaml(named, z.preprocess(withoutEmptyKeys, configSchema), configSchema.keyof().options);
  const home = await realpath(dirname(named));
  const configFile = join(home, basename(named));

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
