import { readFileSync } from "node:fs";
import { readdir, readFile, statfs } from "node:fs/promises";
import pLimit from "p-limit";
import { sum } from "simple-statistics";
import { FaultError } from "../domain/trial.ts";
import { BURST_MB, MB, machineMemoryMb } from "./limits.ts";

/** Says whether the processes below `keeper` hold more memory than they may. Mapped files do not count. */
export async function memoryExcess(keeper: number, limitMb: number): Promise<string | undefined> {
  const pids = await descendantsOf(keeper);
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
