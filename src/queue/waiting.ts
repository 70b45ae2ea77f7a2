import { addAbortListener } from "node:events";
import { setTimeout } from "node:timers/promises";

/** A call to Redis cannot be taken back, but the wait for it can end. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const listener = addAbortListener(signal, () => reject(signal.reason));
    work.then(resolve, reject).finally(() => listener[Symbol.dispose]());
  });
}

/** Whether the work succeeded in time. */
export function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  const done = new AbortController();
  const timeout = setTimeout(ms, false, { signal: done.signal });
  return Promise.race([work.then(() => true), timeout])
    .catch(() => false)
    .finally(() => done.abort());
}

/** Waits, but not past an abort. */
export const pause = (ms: number, signal: AbortSignal): Promise<void> =>
  setTimeout(ms, undefined, { signal }).catch(() => {});

/** Does the work once for each key. A failure is forgotten. */
export function memo<Value>(): (key: string, work: () => Promise<Value>) => Promise<Value> {
  const known = new Map<string, Promise<Value>>();
  return (key, work) => {
    const value = known.get(key) ?? work();
    known.set(key, value);
    value.catch(() => known.delete(key));
    return value;
  };
}
