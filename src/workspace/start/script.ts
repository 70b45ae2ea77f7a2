import { Excerpt } from "../../domain/excerpt.ts";
import type { Host } from "../../domain/project.ts";
import type { Sandbox, SandboxCommand } from "../../sandbox/sandbox.ts";
import { runWithAllowedHosts } from "../allowed-hosts.ts";
import type { Slot } from "../slot.ts";

const MOST_MINUTES = 30;
const MOST_OUTPUT_BYTES = 6000;

/** Runs a shell command of the task's author in the slot. Gives what went wrong, with its output, if anything did. */
export async function runScript(
  { slot, ...place }: { host: Host; sandbox: Sandbox; slot: Slot },
  script: string,
  command: Pick<SandboxCommand, "environment" | "network" | "mounts">,
  signal: AbortSignal,
): Promise<string | undefined> {
  const output = new Excerpt(MOST_OUTPUT_BYTES);
  // The signal of `AbortSignal.timeout` can be collected unfired while only `AbortSignal.any` refers to it.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), MOST_MINUTES * 60_000);
  const run = (workspace: string) =>
    runWithAllowedHosts(
      place,
      { ...command, argv: ["sh", "-c", script], workspace, onStdout: output.add, onStderr: output.add },
      AbortSignal.any([signal, late.signal]),
    );
  const { exitCode } = await slot.lend(run).finally(() => clearTimeout(timer));
  signal.throwIfAborted();
  if (exitCode === 0) return undefined;
  const problem = exitCode === undefined ? `ran for over ${MOST_MINUTES} minutes` : `exited with code ${exitCode}`;
  return `${problem}:\n${output.text().trim()}`;
}
