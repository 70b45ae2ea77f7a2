import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { compilePattern } from "../domain/check-kinds.ts";

const MOST_SECONDS = 10;

const COUNTER = `
const { parentPort, workerData: { patterns, texts } } = require("node:worker_threads");
const count = (pattern, text) => {
  let found = 0;
  for (const _ of text.matchAll(pattern)) found++;
  return found;
};
parentPort.postMessage(patterns.map((pattern) => texts.map((text) => count(pattern, text))));
`;

/** How often each pattern matches in each text. A thread does it, as only a thread can be stopped in mid-match. */
export async function countMatches(patterns: string[], texts: string[], signal: AbortSignal): Promise<number[][]> {
  if (patterns.length === 0 || texts.length === 0) return patterns.map(() => []);
  const workerData = { patterns: patterns.map(compilePattern), texts };
  const worker = new Worker(COUNTER, { eval: true, execArgv: [], workerData });
  const slow = new Error(`Matching ${patterns.join(", ")} did not finish in ${MOST_SECONDS} s.`);
  const timer = setTimeout(() => worker.emit("error", slow), MOST_SECONDS * 1000);
  try {
    const [counts] = await once(worker, "message", { signal });
    return counts;
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof RangeError ? slow : error;
  } finally {
    clearTimeout(timer);
    await worker.terminate();
  }
}

/** For each text, whether the pattern is in it. */
export async function whichMatch(pattern: string, texts: string[], signal: AbortSignal): Promise<boolean[]> {
  const [counts = []] = await countMatches([pattern], texts, signal);
  return counts.map((count) => count > 0);
}
