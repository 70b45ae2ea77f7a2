import { mkdirSync, mkdtempSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { innerPathSchema, WORKSPACE } from "../domain/paths.ts";
import { removeTree } from "../store/scratch.ts";
import { GATEWAY_SOCKET, LAUNCHER } from "./launcher.ts";
import type { Bind } from "./mounts.ts";
import { AGENT_HOME, type SandboxCommand } from "./sandbox.ts";

/** One run's own files on this machine. Home and /tmp are on disk, since build caches outgrow memory. */
export interface Stage {
  folder: string;
  home: string;
  tmp: string;
  launcher: string;
}

/** Every sandbox start passes through here, so it uses synchronous calls, which skip the thread pool. */
export async function withStage<T>(
  parent: string,
  { homeFiles }: Pick<SandboxCommand, "homeFiles">,
  use: (stage: Stage) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(parent, "run-"));
  const stage = { folder, home: join(folder, "home"), tmp: join(folder, "tmp"), launcher: join(folder, "launch.sh") };
  try {
    mkdirSync(stage.home);
    mkdirSync(stage.tmp);
    writeHome(stage, homeFiles);
    return await use(stage);
  } finally {
    await clear(stage);
  }
}

export function writeHome(stage: Stage, files: Record<string, string> = {}): void {
  for (const [path, text] of Object.entries(files)) {
    const file = join(stage.home, innerPathSchema.parse(path));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
}

/** What every sandbox holds. */
export function stageBinds(stage: Stage, { workspace, gatewaySocket }: SandboxCommand): Bind[] {
  return [
    { from: stage.launcher, to: LAUNCHER },
    { from: stage.home, to: AGENT_HOME, writable: true },
    { from: stage.tmp, to: "/tmp", writable: true },
    { from: workspace, to: WORKSPACE, writable: true },
    ...(gatewaySocket ? [{ from: gatewaySocket, to: GATEWAY_SOCKET }] : []),
  ];
}

async function clear(stage: Stage): Promise<void> {
  try {
    rmSync(stage.launcher);
    for (const folder of [stage.home, stage.tmp, stage.folder]) rmdirSync(folder);
  } catch {
    // The program left files. Only then is removal worth a process.
    await removeTree(stage.folder);
  }
}
