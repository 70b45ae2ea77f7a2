import { basename } from "node:path";
import { type AgentSpec, mapAgents, mapPaths } from "./agent.ts";
import { type Digest, digestOfJson } from "./digest.ts";
import { withoutAccess } from "./model.ts";
import type { SkillScope } from "./skill-scope.ts";
import type { Targets } from "./targets.ts";
import type { PinnedFile } from "./task.ts";

/** One setup under test. Nothing branches on its name, and no agent is told it. */
export interface Arm {
  name: string;
  targets: Targets;
  /** The skills' files that are no targets, from the working tree. */
  skillFiles?: PinnedFile[];
  agent: AgentSpec;
  /** Covers every program and plugin that the agent runs. */
  agentVersion: string;
  /** Its targets are those of this scope, as must be those of an arm that is made from it. */
  only?: SkillScope;
}

/** Trials with equal arm and task digests measure the same thing, so one is history for the other. */
export function armDigest({ targets, skillFiles = [], agent, agentVersion }: Arm): Digest {
  const files = skillFiles.map(({ path, digest, executable }) => [path, digest, executable]);
  return digestOfJson({ targets, agent: agentIdentity(agent), agentVersion, ...(files.length > 0 && { files }) });
}

/** An agent without the settings that only say where this machine finds it. */
export function agentIdentity(agent: AgentSpec): AgentSpec {
  return mapAgents(agent, (single) => {
    const allowModels = single.allowModels?.map((each) => (typeof each === "string" ? each : withoutAccess(each)));
    return mapPaths({ ...withoutAccess(single), ...(allowModels && { allowModels }) }, (path) => basename(path));
  });
}
