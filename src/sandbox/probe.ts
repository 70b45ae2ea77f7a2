import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../domain/environment.ts";
import type { Sandbox, Site } from "./sandbox.ts";

const PATIENCE_MS = 120_000;

/** Gives the sandbox back if a program runs in it. Versions and settings say too little, so it tries. */
export async function probe(sandbox: Sandbox, site: Site, environment: Environment = {}): Promise<Sandbox> {
  const workspace = await mkdtemp(join(site.folder, "probe-"));
  const ignore = () => {};
  const command = { argv: ["/bin/sh", "-c", ":"], workspace, environment, onStdout: ignore, onStderr: ignore };
  const { exitCode } = await sandbox.run(command, AbortSignal.timeout(PATIENCE_MS));
  if (exitCode !== 0) throw new Error(`A shell in the sandbox ${exitCode ? `exited with ${exitCode}` : "hung"}.`);
  return sandbox;
}
