import { resolve } from "node:path";
import { UserError } from "../domain/errors.ts";
import type { Project } from "../domain/project.ts";
import { findConfig, loadProject } from "../store/project.ts";

export interface ProjectRequest {
  cwd: string;
  /** An evolve.yaml, or its folder. Default: the nearest one. */
  config?: string;
  say?(line: string): void;
}

export async function openProject({ cwd, config }: ProjectRequest): Promise<Project> {
  const file = config ? resolve(cwd, config) : findConfig(cwd);
  if (!file) {
    throw new UserError({
      code: "no-project",
      message: `There is no evolve.yaml in ${cwd}, in its .evolve/, or above it.`,
      hint: "Run `evolve init` in your repository, or `evolve init --demo` in an empty folder, or pass --config.",
    });
  }
  return loadProject(file);
}
