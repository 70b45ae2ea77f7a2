import { mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox, Site } from "./sandbox.ts";

const PATIENCE_MS = 120_000;

/** Gives the sandbox back if a program runs in it. Versions and settings say too little, so it tries. */
export async function probe<S extends Sandbox>(sandbox: S, site: Site, argv = ["/bin/sh", "-c", ":"]): Promise<S> {
  const workspace = await mkdtemp(join(site.folder, "probe-"));
  let said = "";
  const keep = (chunk: Buffer) => {
    said += chunk;
  };
  const command = { argv, workspace, environment: {}, onStdout: keep, onStderr: keep };
  const { exitCode } = await sandbox.run(command, AbortSignal.timeout(PATIENCE_MS));
  if (exitCode !== 0)
    throw new Error(`${argv[0]} ${exitCode ? `exited with ${exitCode}` : "hung"} in it. ${said}`.trim());
  return sandbox;
}
