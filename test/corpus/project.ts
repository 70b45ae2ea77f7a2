import { join } from "node:path";
import { loadProject } from "../../src/store/project.ts";
import { scratch } from "../support/scratch.ts";

export const CHECKS = "checks:\n  - run: sh check.sh\n";

/** A project whose home is also its repository. */
export async function projectWith(files, settings = "") {
  const config = `repo: .\ntargets: [AGENTS.md]\nagent: { kind: command, model: none-1, command: ["true"] }\n${settings}`;
  return loadProject(join(scratch({ "evolve.yaml": config, ...files }), "evolve.yaml"));
}
