import { rm } from "node:fs/promises";
import { type Progress, progressSchema } from "../domain/progress.ts";
import { replaceFile } from "./durable.ts";
import { layoutOf } from "./layout.ts";
import { readStored } from "./stored.ts";

export const writeProgress = (home: string, progress: Progress): Promise<void> =>
  replaceFile(layoutOf(home).progress, `${JSON.stringify(progress)}\n`, 0o600);

export const clearProgress = (home: string): Promise<void> => rm(layoutOf(home).progress, { force: true });

/** What the process `pid` last wrote. A killed run leaves its file behind. */
export async function readProgress(home: string, pid: number): Promise<Progress | undefined> {
  const progress = await readStored(layoutOf(home).progress, progressSchema);
  return progress?.pid === pid ? progress : undefined;
}
