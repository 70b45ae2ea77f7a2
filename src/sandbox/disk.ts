import { statfsSync } from "node:fs";
import { execa } from "execa";
import { FaultError } from "../domain/trial.ts";
import { defaultDiskMb, MB } from "./limits.ts";
import type { Stage } from "./stage.ts";

/** With less than this free, or a hundredth of a small disk, writes may already have failed. */
const FULL_BYTES = 32 * MB;
/** The least that a file counts for, so that endless empty ones are stopped too. */
const ENTRY_BYTES = 4096;

/**
 * Gives a function that says whether a program has written more than it may, and that throws `FaultError` if others
 * have filled the disk. It counts the program's files only once the whole disk has grown enough for that to matter.
 */
export function diskGauge(workspace: string, stage: Stage, limitMb: number): () => Promise<string | undefined> {
  const limit = limitMb * MB;
  let [before, own, grown] = [spaceAt(workspace), 0, 0];
  return async () => {
    const now = spaceAt(workspace);
    grown += Math.max(0, now.used - before.used);
    before = now;
    if (!now.full && grown < (limit - own) / 2) return undefined;
    [own, grown] = [await writtenSince(stage.launcher, [workspace, stage.home, stage.tmp]), 0];
    if (own >= limit) return `It wrote more than its limit of ${limitMb} MB (limits.diskMb).`;
    if (!now.full) return undefined;
    // Several programs that write without end can fill a disk before any reaches its limit.
    if (own >= Math.min(limit, defaultDiskMb(workspace) * MB) / 2)
      return `It filled the disk, by writing ${Math.round(own / MB)} MB.`;
    const message = `The disk that holds ${stage.folder} is full. Free some space, or set XDG_CACHE_HOME to a larger disk.`;
    throw new FaultError({ cause: "harness", message });
  };
}

function spaceAt(path: string): { used: number; full: boolean } {
  const { bsize, blocks, bfree, bavail, files, ffree } = statfsSync(path);
  return {
    used: (blocks - bfree) * bsize + (files - ffree) * ENTRY_BYTES,
    full: bavail * bsize < Math.min(FULL_BYTES, (blocks * bsize) / 100) || (files > 0 && ffree === 0),
  };
}

/** Files may vanish under `find`, which then fails but still lists the rest. Hard links count once. */
async function writtenSince(mark: string, folders: string[]): Promise<number> {
  const { stdout } = await execa("find", [...folders, "-cnewer", mark, "-printf", "%i %b\\n"], { reject: false });
  let bytes = 0;
  for (const line of new Set(stdout.match(/.+/g))) bytes += Math.max(ENTRY_BYTES, 512 * Number(line.split(" ")[1]));
  return bytes;
}
