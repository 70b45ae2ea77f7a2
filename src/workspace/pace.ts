import { setImmediate } from "node:timers/promises";

const SLICE_MS = 2;
let due = 0;

/**
 * Call this in each round of a long loop. Blocking calls are several times quicker than promises for many small
 * files, but the gateway shares the event loop.
 */
export async function pace(): Promise<void> {
  if (performance.now() < due) return;
  await setImmediate();
  due = performance.now() + SLICE_MS;
}
