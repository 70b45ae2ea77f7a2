import { mkdirSync, mkdtempSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { innerPathSchema } from "../domain/paths.ts";
import { removeTree } from "../store/scratch.ts";
import type { SandboxCommand } from "./sandbox.ts";

/** One run's own files on this machine. Home and /tmp are on disk, since build caches outgrow memory. */
export interface Stage {
  folder: string;
  home: string;
  tmp: string;
  launcher: string;
}

/** Every sandbox start passes through here, so it uses synchronous calls, which cost a tenth of the others. */
export async function withStage<T>(
  parent: string,
  { homeFiles = {} }: SandboxCommand,
  use: (stage: Stage) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(parent, "run-"));
  const stage = { folder, home: join(folder, "home"), tmp: join(folder, "tmp"), launcher: join(folder, "launch.sh") };
  try {
    mkdirSync(stage.home);
    mkdirSync(stage.tmp);
    for (const [path, text] of Object.entries(homeFiles)) {
      const file = join(stage.home, innerPathSchema.parse(path));
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    }
    return await use(stage);
  } finally {
    await clear(stage);
  }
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
