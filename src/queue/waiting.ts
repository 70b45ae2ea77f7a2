import { addAbortListener } from "node:events";
import { setTimeout } from "node:timers/promises";

/** A call to Redis cannot be taken back, but the wait for it can end. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  });
}

/** Waits for the work to end, well or not, but no longer than this. */
export async function within(ms: number, work: Promise<unknown>): Promise<void> {
  const done = new AbortController();
  await Promise.race([work.catch(() => {}), pause(ms, done.signal)]).finally(() => done.abort());
}

/** Waits, but not past an abort. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  setTimeout(ms, undefined, { signal }).catch(() => {});

/** Does the work once for each key. A failure is forgotten, and with `whilePending` a success too. */
export function memo<Value>({
  whilePending = false,
} = {}): (key: string, work: () => Promise<Value>) => Promise<Value> {
  const known = new Map<string, Promise<Value>>();
  return (key, work) => {
    const value = known.get(key) ?? work();
    known.set(key, value);
    value.then(() => whilePending && known.delete(key)).catch(() => known.delete(key));
    return value;
  };
}
