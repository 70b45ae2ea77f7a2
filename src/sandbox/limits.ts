import { statfsSync } from "node:fs";
import { totalmem } from "node:os";
import type { SandboxCommand } from "./sandbox.ts";

export const MB = 2 ** 20;
const DISK_MB = 20_480;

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
  const { blocks, bsize } = statfsSync(workspace);
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return {
    memoryMb: limits?.memoryMb ?? Math.floor(memory / MB / 2),
    // A file system without a size, such as ramfs, reports 0.
    diskMb: limits?.diskMb ?? Math.min(DISK_MB, Math.ceil((blocks * bsize) / MB / 3) || Infinity),
    processes: limits?.processes ?? 8192,
    cpus: limits?.cpus,
  };
}
