import type { AgentRun } from "../../agents/runner.ts";
import { callsModel } from "../../agents/version.ts";
import type { Arm } from "../../domain/arm.ts";
import type { Targets } from "../../domain/targets.ts";
import { clip } from "../../domain/words.ts";
import { proposerTask } from "../../propose/ask.ts";
import { NEVER_RAN } from "../../runner/unusable.ts";
import { DRY_RUN_SECONDS, dryRun } from "../../trial/dry-run.ts";
import type { SandboxedProject } from "../../trial/sandboxed.ts";
import { type Checkup, fail, ok, warn } from "./checkup.ts";

const MOUNT_IT =
  "The sandbox holds the system's programs and the workspace. Add anything else to `environment.mounts`: see docs/environments.md.";

/** Whether an agent started in the sandbox and got as far as asking its model. */
export function checkAgent(
  { agent, agentVersion }: Arm,
  { ending, exposure, exitCode, transcript }: AgentRun,
): Checkup {
  const name = agent.kind === "command" ? `The command ${agent.command?.[0]}` : agentVersion;
  const said = clip(transcript.flatMap((event) => (event.type === "note" ? [event.text] : [])).join(" "), 600);
  if (ending?.kind === "fault")
    return fail(clip(ending.message, 1000), "Correct that, or the agent's options. docs/agents.md lists the causes.");
  if (exposure) return ok(`${name} runs in the sandbox, and asks for ${agent.model}.`);
  if (NEVER_RAN.includes(exitCode ?? 0)) return fail(`${name} cannot run in the sandbox. ${said}`, MOUNT_IT);
  if (ending && callsModel(agent)) {
    const fix = "Look for a hook or an MCP server that hangs without the network.";
    return warn(`${name} asked no model within ${DRY_RUN_SECONDS} seconds.`, fix);
  }
  if (exitCode) return warn(`${name} failed before it asked any model. ${said}`, `If that is not its way: ${MOUNT_IT}`);
  return ok(`${name} runs in the sandbox. It asked no model, so its cost is unknown.`);
}

export async function checkProposer(
  sandboxed: SandboxedProject,
  targets: Targets,
  signal: AbortSignal,
): Promise<Checkup> {
  const { proposer } = sandboxed.project.config;
  if (!proposer) return ok("The agent writes the candidates too.");
  const arm = await sandboxed.armOf("proposer", targets, proposer);
  const task = await proposerTask(sandboxed, "Read /evidence, and improve the instructions in this folder.");
  const run = await dryRun(sandboxed, { task, arm, asProposer: true }, signal);
  // A script may well fail for want of evidence.
  const excused = !callsModel(proposer) && !NEVER_RAN.includes(run.exitCode ?? 0);
  return checkAgent(arm, excused ? { ...run, exitCode: 0 } : run);
}
