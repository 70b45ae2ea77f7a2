import { readFileSync, statfsSync } from "node:fs";
import { readdir, readFile, statfs } from "node:fs/promises";
import { totalmem } from "node:os";
import { execa } from "execa";
import pLimit from "p-limit";
import { sum } from "simple-statistics";
import { FaultError } from "../domain/trial.ts";
import type { SandboxCommand } from "./sandbox.ts";

export const MB = 2 ** 20;
/** A program can write or allocate about this much between two measurements. */
export const BURST_MB = 1024;
const DISK_MB = 20_480;
/** A type checker on a large project needs about this much. */
const LEAST_MEMORY_MB = 4096;

/**
 * The environment's limits, with defaults that leave room for other trials. They follow the machine's size and never
 * what is free on it, so no neighbour can lower them.
 */
export function limitsOf({ environment: { limits }, workspace }: SandboxCommand) {
  const memory = machineMemoryMb();
  return {
    memoryMb: limits?.memoryMb ?? Math.floor(Math.max(memory / 2, Math.min(LEAST_MEMORY_MB, 0.75 * memory))),
    diskMb: limits?.diskMb ?? defaultDiskMb(workspace),
    processes: limits?.processes ?? 8192,
    cpus: limits?.cpus,
  };
}

const machineMemoryMb = (): number => Math.min(totalmem(), process.constrainedMemory() || Infinity) / MB;

function defaultDiskMb(workspace: string): number {
  const { blocks, bsize } = statfsSync(workspace);
  // A file system without a size, such as ramfs, reports 0.
  return Math.min(DISK_MB, Math.ceil((blocks * bsize) / MB / 3) || Infinity);
}

/** With less than this free, or a hundredth of a small disk, writes may already have failed. */
const FULL_BYTES = 32 * MB;
/** The least that a file counts for, so that endless empty ones are stopped too. */
const ENTRY_BYTES = 4096;

/**
 * Gives a function that says whether a program has written more than it may, and that throws `FaultError` if others
 * have filled the disk. It counts the program's files only once the whole disk has grown enough for that to matter.
 */
export function diskGauge(
  workspace: string,
  run: Record<"path" | "home" | "tmp" | "launcher", string>,
  limitMb: number,
): () => Promise<string | undefined> {
  const limit = limitMb * MB;
  let [before, own, grown] = [spaceAt(workspace), 0, 0];
  return async () => {
    const now = spaceAt(workspace);
    grown += Math.max(0, now.used - before.used);
    before = now;
    if (!now.full && grown < (limit - own) / 2) return undefined;
    [own, grown] = [await writtenSince(run.launcher, [workspace, run.home, run.tmp]), 0];
    if (own >= limit) return `It wrote more than its limit of ${limitMb} MB (limits.diskMb).`;
    if (!now.full) return undefined;
    // Several programs that write without end can fill a disk before any reaches its limit.
    if (own >= Math.min(limit, defaultDiskMb(workspace) * MB) / 2)
      return `It filled the disk, by writing ${Math.round(own / MB)} MB.`;
    const message = `The disk that holds ${run.path} is full. Free some space, or set XDG_CACHE_HOME to a larger disk.`;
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

/** Says whether the processes below `root` hold more memory than they may. Mapped files do not count. */
export async function memoryExcess(root: number, limitMb: number): Promise<string | undefined> {
  const pids = await descendantsOf(root);
  if (pids.length === 0) return undefined;
  // A sandbox's /dev, and with it /dev/shm, lies in memory.
  const dev = await statfs(`/proc/${pids[0]}/root/dev`).catch(() => undefined);
  const room = limitMb * MB - (dev ? (dev.blocks - dev.bfree) * dev.bsize : 0);
  const isOver = async (file: string, field: RegExp): Promise<boolean> => {
    const texts = await Promise.all(pids.map((pid) => textOf(`/proc/${pid}/${file}`)));
    return 1024 * sum(texts.map((text) => Number(field.exec(text)?.[1] ?? 0))) > room;
  };
  // The first figure is cheap, but counts the pages that forked processes share once for each of them.
  const over = (await isOver("status", /^RssAnon:\s+(\d+)/m)) && (await isOver("smaps_rollup", /^Pss_Anon:\s+(\d+)/m));
  return over ? `It used more than its limit of ${limitMb} MB of memory (limits.memoryMb).` : undefined;
}

/**
 * Gives a function to call if the program dies of SIGKILL within its limit. It throws `FaultError` if the kernel has run
 * out of memory since, and the limit leaves so much room that this program cannot be why.
 */
export function watchOutOfMemory(limitMb: number): () => void {
  const kills = () => Number(/^oom_kill (\d+)/m.exec(readFileSync("/proc/vmstat", "utf8"))?.[1]);
  const before = kills();
  return () => {
    const message = "This machine ran out of memory, and killed a program within its limit. Use fewer `workers`.";
    if (kills() > before && machineMemoryMb() - limitMb > 2 * BURST_MB)
      throw new FaultError({ cause: "harness", message });
  };
}

async function descendantsOf(pid: number | string): Promise<string[]> {
  const threads = await readdir(`/proc/${pid}/task`).catch(() => []);
  const lists = await Promise.all(threads.map((thread) => textOf(`/proc/${pid}/task/${thread}/children`)));
  const children: string[] = lists.join(" ").match(/\d+/g) ?? [];
  return children.concat(...(await Promise.all(children.map(descendantsOf))));
}

/** Thousands of processes must not use up the driver's file descriptors. */
const reading = pLimit(8);
/** A process may end at any moment. */
const textOf = (path: string): Promise<string> => reading(() => readFile(path, "utf8")).catch(() => "");
