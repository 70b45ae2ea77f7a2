import type { Environment } from "../../domain/environment.ts";
import { goEnvironments, rustEnvironments } from "./environments/compiled.ts";
import { nodeEnvironments } from "./environments/node.ts";
import { pythonEnvironments } from "./environments/python.ts";
import type { Site } from "./environments/toolchain.ts";
import type { Language } from "./runners.ts";

const BY_LANGUAGE: Record<Language, (site: Site) => Promise<Environment[]>> = {
  node: nodeEnvironments,
  python: pythonEnvironments,
  go: goEnvironments,
  rust: rustEnvironments,
};

/** Environments in which a commit's tests may run, the best first. */
export async function environmentsFor(language: Language | undefined, site: Site): Promise<Environment[]> {
  return language ? BY_LANGUAGE[language](site) : [{}];
}
