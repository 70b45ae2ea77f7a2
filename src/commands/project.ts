import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { UserError } from "../domain/errors.ts";
import type { Project } from "../domain/project.ts";
import { isUnsettled, settle, withTargetsLocked } from "../promotion/journal.ts";
import { findConfig, loadProject } from "../store/project.ts";

export interface ProjectRequest {
  cwd: string;
  /** An evolve.yaml, or its folder. Default: the nearest one. */
  config?: string;
  say?(line: string): void;
}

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
  const project = await loadProject(file);
  if (await isUnsettled(project.home)) {
    for (const line of await withTargetsLocked(project, () => settle(project))) say?.(line);
  }
  return project;
}
