import { statfsSync } from "node:fs";
import { totalmem } from "node:os";
import type { SandboxCommand } from "./sandbox.ts";

export const MB = 2 ** 20;
/** A program can write or allocate about this much between two looks at it. */
export const BURST_MB = 1024;
const DISK_MB = 20_480;
/** A type checker on a large project needs about this much. */
const LEAST_MEMORY_MB = 4096;

export interface Limits {
  memoryMb: number;
  diskMb: number;
  processes: number;
  cpus?: number;
}

/**
 * The environment's limits, with defaults that leave room for other trials. They follow the machine's size and never
 * what is free on it, so no neighbour can lower them.
 */
export function limitsOf({ environment: { limits }, workspace }: SandboxCommand): Limits {
  const memory = machineMemoryMb();
  return {
    memoryMb: limits?.memoryMb ?? Math.floor(Math.max(memory / 2, Math.min(LEAST_MEMORY_MB, 0.75 * memory))),
    diskMb: limits?.diskMb ?? defaultDiskMb(workspace),
    processes: limits?.processes ?? 8192,
    cpus: limits?.cpus,
  };
}

export const machineMemoryMb = (): number => Math.min(totalmem(), process.constrainedMemory() || Infinity) / MB;

export function defaultDiskMb(workspace: string): number {
  const { blocks, bsize } = statfsSync(workspace);
  // A file system without a size, such as ramfs, reports 0.
  return Math.min(DISK_MB, Math.ceil((blocks * bsize) / MB / 3) || Infinity);
}
