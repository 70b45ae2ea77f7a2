import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { type Logger, pino } from "pino";
import { usableAgentSchema } from "../agents/adapters.ts";
import { configSchema } from "../domain/config.ts";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { redactor } from "../domain/redact.ts";
import { usableModelSchema } from "../gateway/providers.ts";
import { isUnsettled, settle, withTargetsLocked } from "../promotion/journal.ts";
import { projectModels } from "../runner/variables.ts";
import { findConfig, loadProject } from "../store/project.ts";
import { openScratch } from "../store/scratch.ts";

export interface ProjectRequest {
  cwd: string;
  /** An evolve.yaml, or its folder. Default: the nearest one. */
  config?: string;
  say?(line: string): void;
}

const usableConfigSchema = configSchema.extend({
  agent: usableAgentSchema,
  proposer: usableAgentSchema.optional(),
  judge: usableModelSchema.optional(),
});

/** Reads a project, and first settles an apply or a rollback that was cut short. */
export async function openProject({ cwd, config, say }: ProjectRequest): Promise<Project> {
  const file = config ? resolve(cwd, config) : findConfig(cwd);
  if (!file) {
    throw new UserError({
      code: "no-project",
      message: `There is no evolve.yaml in ${cwd}, in its .evolve/, or above it.`,
      hint: [".", ".evolve"].some((folder) => existsSync(resolve(cwd, folder, "evolve.yml")))
        ? "Rename evolve.yml to evolve.yaml."
        : "Run `evolve init` in your repository, or `evolve init --demo` in an empty folder, or pass --config.",
    });
  }
  const project = await loadProject(file, usableConfigSchema);
  if (await isUnsettled(project.home)) {
    for (const line of await withTargetsLocked(project, () => settle(project))) say?.(line);
  }
  return project;
}

export interface HostRequest {
  env: Host["env"];
  log?: Logger;
  /** Its models may name further variables that hold keys. */
  project?: Project;
}

const SECRET_NAME = /(^|_)(API_?KEY|AUTH_TOKEN|OAUTH_TOKEN|SECRET_ACCESS_KEY)$/i;

export async function openHost({ env, log, project }: HostRequest): Promise<Host & { close(): Promise<void> }> {
  const named = project ? projectModels(project.config).map((model) => model.keyEnv) : [];
  const keys = Object.keys(env).filter((name) => SECRET_NAME.test(name) || named.includes(name));

  const cacheDir = join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), ".cache"), "evolve");
  const scratch = await openScratch(join(cacheDir, "scratch"));
  return {
    env,
    cacheDir,
    scratchDir: scratch.path,
    log: log ?? pino({ level: "silent" }),
    redact: redactor(keys.map((name) => env[name]?.trim() ?? "")),
    close: scratch.close,
  };
}
