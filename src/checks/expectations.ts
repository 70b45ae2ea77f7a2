import { once } from "node:events";
import { runInNewContext } from "node:vm";
import { Worker } from "node:worker_threads";
import { sum } from "simple-statistics";
import type { CheckOf } from "../domain/check.ts";
import { compilePattern, type Expectations, listOf } from "../domain/check-kinds.ts";
import { plural } from "../domain/words.ts";
import type { Problem } from "./attempt.ts";

type Bounds = Pick<CheckOf<"pattern">, "min" | "max">;

/** What the texts, taken together, lack or should not hold. `subject` names them. */
export async function unmet(
  check: Expectations & Bounds,
  { subject, texts }: { subject: string; texts: string[] },
  signal: AbortSignal,
): Promise<Problem[]> {
  const plain = texts.map(withPlainLineEnds);
  const patterns = [...listOf(check.matches), ...listOf(check.notMatches)];
  const counts = await countMatches(patterns, plain, signal);
  const matches = (pattern: string): number => sum(counts[patterns.indexOf(pattern)] ?? []);
  const copies = (part: string): number => sum(plain.map((text) => occurrences(withPlainLineEnds(part), text)));
  const text = (value: string) => ({ noun: "text", value, shown: `In ${subject}, "${value}"` });
  const pattern = (value: string) => ({ noun: "pattern", value, shown: `In ${subject}, /${value}/` });
  return [
    ...listOf(check.contains).flatMap((part) => outside(check, copies(part), text(part))),
    ...listOf(check.notContains).flatMap((part) => outside({ max: 0 }, copies(part), text(part))),
    ...listOf(check.matches).flatMap((source) => outside(check, matches(source), pattern(source))),
    ...listOf(check.notMatches).flatMap((source) => outside({ max: 0 }, matches(source), pattern(source))),
  ];
}

/** The problem with a count, if it has one. At least one is expected, unless the bounds say otherwise. */
export function outside(
  { min, max = Infinity }: Bounds,
  count: number,
  { noun, value, shown }: { noun: string; value: string; shown: string },
): Problem[] {
  const least = min ?? Math.min(1, max);
  if (count >= least && count <= max) return [];
  if (count === 0 && least === 1)
    return [{ kind: `missing ${noun}`, expected: value, message: `${shown} is missing.` }];
  const bound = count < least ? `at least ${least}` : max === 0 ? "none" : `at most ${max}`;
  const kind = max === 0 ? `forbidden ${noun}` : `${noun} count`;
  const message = `${shown} occurs ${plural(count, "time")}; expected ${bound}.`;
  return [{ kind, expected: `${bound} of ${value}`, got: String(count), message }];
}

export const expectedOf = ({ contains, notContains, matches, notMatches }: Expectations): string[] =>
  [contains, notContains, matches, notMatches].flatMap(listOf);

export const withPlainLineEnds = (text: string): string => text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n");

function occurrences(part: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) count++;
  return count;
}

const MOST_SECONDS = 10;
/** Nearly every search ends within this time, which is less than a thread takes to start. */
const QUICK_MS = 20;

const COUNT = `patterns.map((pattern) => texts.map((text) => {
  let found = 0;
  for (const _ of text.matchAll(pattern)) found++;
  return found;
}))`;
const FIND = `patterns.map((pattern) => texts.map((text) =>
  Array.from(text.matchAll(pattern), (match) => [match.index, match.index + match[0].length])))`;

/** How often each pattern matches in each text. */
export const countMatches = (patterns: string[], texts: string[], signal: AbortSignal) =>
  search<number>(COUNT, patterns, texts, signal);

/** Where each pattern matches in each text. */
export const findMatches = (patterns: string[], texts: string[], signal: AbortSignal) =>
  search<[start: number, end: number][]>(FIND, patterns, texts, signal);

/** A slow search moves to a thread, which can be stopped in mid-match and holds up no other trial. */
async function search<Found>(
  expression: string,
  patterns: string[],
  texts: string[],
  signal: AbortSignal,
): Promise<Found[][]> {
  if (patterns.length === 0 || texts.length === 0) return patterns.map(() => []);
  const workerData = { patterns: patterns.map(compilePattern), texts };
  try {
    return runInNewContext(expression, { ...workerData }, { timeout: QUICK_MS });
  } catch {
    signal.throwIfAborted();
  }
  const program = `const { parentPort, workerData: { patterns, texts } } = require("node:worker_threads");
parentPort.postMessage(${expression});`;
  const worker = new Worker(program, { eval: true, execArgv: [], workerData });
  const slow = new Error(`Matching ${patterns.join(", ")} did not finish in ${MOST_SECONDS} s.`);
  const timer = setTimeout(() => worker.emit("error", slow), MOST_SECONDS * 1000);
  try {
    const [found] = await once(worker, "message", { signal });
    return found;
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof RangeError ? slow : error;
  } finally {
    clearTimeout(timer);
    await worker.terminate();
  }
}
