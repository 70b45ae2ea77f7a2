import { rm } from "node:fs/promises";
import writeFileAtomic from "write-file-atomic";
import { type Progress, progressSchema } from "../domain/progress.ts";
import { layoutOf } from "./layout.ts";
import { readStored } from "./stored.ts";

/** Readers see it whole. It is not synced, since it means nothing after a crash. */
export const writeProgress = (home: string, progress: Progress): Promise<void> =>
  writeFileAtomic(layoutOf(home).progress, `${JSON.stringify(progress)}\n`, { mode: 0o600, fsync: false });

export const clearProgress = (home: string): Promise<void> => rm(layoutOf(home).progress, { force: true });

/** What the process `pid` last wrote. A killed run leaves its file behind, and a power cut may leave it empty. */
export async function readProgress(home: string, pid: number): Promise<Progress | undefined> {
  const progress = await readStored(layoutOf(home).progress, progressSchema).catch(() => undefined);
  return progress?.pid === pid ? progress : undefined;
}
