import { statSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { execa } from "execa";
import { nulSeparated } from "./names.ts";
import { pace } from "./pace.ts";

/** A moment on the file system's clock. No program can set a ctime, so all that it touches later is newer. */
export interface Mark {
  file: string;
  /** The wall clock less the monotonic one. */
  clockOffset: number;
}

/** `find` stops here. No trial that prints more could be captured anyway. */
const MOST_LISTING_BYTES = 64 * 2 ** 20;
/** The two clocks of `clockOffset` differ by this much through rounding alone. */
const CLOCK_NOISE_MS = 3;

/** Resolves once the clock has ticked, since a change within the mark's own tick would not be newer than it. */
export async function setMark(file: string): Promise<Mark> {
  const mark = { file, clockOffset: Date.now() - performance.now() };
  const marked = stamp(file);
  while (stamp(`${file}.probe`) <= marked && !wasSetBack(mark)) await setTimeout(1);
  return mark;
}

/** The paths in `root` that changed after the mark; "" is the root. Gives nothing when that cannot be told. */
export async function changedSince(mark: Mark, root: string): Promise<Set<string> | undefined> {
  const { failed, stdout } = await execa("find", [root, "-cnewer", mark.file, "-printf", "%P\\0"], {
    encoding: "buffer",
    stdin: "ignore",
    stderr: "ignore",
    maxBuffer: MOST_LISTING_BYTES,
    reject: false,
  });
  if (failed || wasSetBack(mark)) return undefined;
  const changed = new Set<string>();
  for (const path of nulSeparated(Buffer.from(stdout))) {
    await pace();
    changed.add(path);
  }
  return changed;
}

function stamp(file: string): bigint {
  writeFileSync(file, ".", { flag: "a" });
  return statSync(file, { bigint: true }).ctimeNs;
}

/** After the clock is set back, as WSL2 does, a later change can look older than the mark. */
function wasSetBack(mark: Mark): boolean {
  // Read in this order, the clocks cannot seem set back through a pause between the two readings.
  const expected = performance.now() + mark.clockOffset;
  return Date.now() < expected - CLOCK_NOISE_MS;
}
