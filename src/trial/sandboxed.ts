import { agentVersion } from "../agents/version.ts";
import type { AgentSpec } from "../domain/agent.ts";
import type { Arm } from "../domain/arm.ts";
import type { Host, Project } from "../domain/project.ts";
import { laidTargets } from "../domain/skill-scope.ts";
import type { Targets } from "../domain/targets.ts";
import { openSandbox, type SandboxOptions } from "../sandbox/open.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { skillFilesOf } from "./skill-files.ts";

/** A project on this machine, with a sandbox that works. Nothing here can spend. */
export interface SandboxedProject {
  project: Project;
  host: Host;
  sandbox: Sandbox;
  sandboxOptions: Required<SandboxOptions>;
  /** The agent defaults to the project's. */
  armOf(name: string, targets: Targets, agent?: AgentSpec): Promise<Arm>;
}

export async function openSandboxed(
  project: Project,
  host: Host,
  { unsafeNoSandbox }: { unsafeNoSandbox?: boolean } = {},
): Promise<SandboxedProject> {
  const { home, config, only } = project;
  const kind = unsafeNoSandbox ? "none" : config.sandbox;
  const sandboxOptions: SandboxedProject["sandboxOptions"] = { kind, conceal: [config.repo, home, config.corpus] };
  const sandbox = await openSandbox(host, sandboxOptions);
  const place = { host, sandbox, environment: config.environment };
  return {
    project,
    host,
    sandbox,
    sandboxOptions,
    async armOf(name, given, agent = config.agent) {
      const targets = laidTargets(given, only);
      const skillFiles = await skillFilesOf(project, host, targets);
      return {
        name,
        targets,
        skillFiles,
        agent,
        agentVersion: await agentVersion(agent, place),
        ...(only && { only }),
      };
    },
  };
}
