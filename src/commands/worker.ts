import { hostname } from "node:os";
import type { Host } from "../domain/project.ts";
import { exactRedactor } from "../domain/redact.ts";
import { plural } from "../domain/words.ts";
import { openBoard } from "../queue/board.ts";
import type { KeyGrant } from "../queue/vet.ts";
import { work } from "../queue/worker.ts";
import { openRemoteStore } from "../store/remote.ts";
import { RemoteCache } from "../store/remote-cache.ts";

export interface WorkerOptions {
  queue: string;
  store?: string;
  workers: number;
  name?: string;
  allowKey?: KeyGrant[];
  unsafeNoSandbox?: boolean;
  signal: AbortSignal;
  say(line: string): void;
}

/** Runs the trials of any driver on the queue, until the signal aborts. */
export async function worker(host: Host, options: WorkerOptions): Promise<{ name: string; trials: number }> {
  const { name = `${hostname()}:${process.pid}`, workers: slots, allowKey: grants = [], signal, say } = options;
  // A mistake in the store's address or credentials should show now, not when a run comes.
  if (options.store) await openRemoteStore(options.store, host.env);
  const hideGranted = exactRedactor(grants.map(({ variable }) => host.env[variable]?.trim() ?? ""));
  const redact = (text: string): string => host.redact(hideGranted(text));
  const house = { ...options, host: { ...host, redact }, name, slots, grants, cache: new RemoteCache(host.cacheDir) };

  const board = await openBoard(options.queue, host.log, say);
  try {
    say(`Worker ${name} is ready on ${board.address} with ${plural(slots, "slot")}.`);
    return { name, trials: await work(house, board, signal) };
  } finally {
    board.close();
  }
}
