import { rmSync } from "node:fs";
import { opendir, readdir, rm, stat, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { sum } from "simple-statistics";
import { z } from "zod";
import { digestSchema } from "../../domain/digest.ts";
import { ifMissing, UserError } from "../../domain/errors.ts";
import type { Host } from "../../domain/project.ts";
import { DAY } from "../../domain/time.ts";
import { MB } from "../../sandbox/limits.ts";
import { readJson } from "../../store/documents.ts";
import { pace } from "../pace.ts";
import type { Contents } from "./contents.ts";
import type { Listings } from "./listings.ts";

const KEPT_UNUSED_MS = 14 * DAY;
const DEFAULT_MB = 10_240;
const MOST_SHARE_OF_DISK = 1 / 4;

export const recordSchema = z.object({ schemaVersion: z.literal(1), tree: digestSchema });

export interface Places {
  records: string;
  /** Written after an eviction, and removed when the cache grows. */
  swept: string;
}

/** In bytes, if the user has stated one. */
export function cacheLimit({ EVOLVE_CACHE_MB: stated }: Host["env"]): number | undefined {
  if (!stated) return undefined;
  if (Number(stated) >= 0) return Number(stated) * MB;
  const hint = `Set it to a number of megabytes, such as ${DEFAULT_MB}.`;
  throw new UserError({ code: "invalid-input", message: `EVOLVE_CACHE_MB is "${stated}".`, hint });
}

export const isEvictionDue = async ({ swept }: Places): Promise<boolean> => (await ageOf(swept)) > DAY;

/** Keeps the most recently used records that fit, and the contents that they need. No one else may be using the cache. */
export async function evict(
  { contents, listings }: { contents: Contents; listings: Listings },
  { records, swept }: Places,
  limit: number | undefined,
): Promise<void> {
  const { blocks, bsize } = await statfs(records);
  let room = limit ?? Math.min(DEFAULT_MB * MB, blocks * bsize * MOST_SHARE_OF_DISK || Infinity);
  const files = (await readdir(records)).map((name) => join(records, name));
  const aged = await Promise.all(files.map(async (file) => ({ file, age: await ageOf(file) })));
  const kept = new Set<string>();
  for (const { file, age } of aged.sort((a, b) => a.age - b.age)) {
    // A lock or a damaged record holds on to nothing.
    const needed = await readJson(file, recordSchema)
      .then(({ tree }) => listings.sizesOf(tree, kept))
      .catch(() => undefined);
    const bytes = sum([...(needed?.values() ?? [])].map((size) => Math.ceil(size / bsize) * bsize));
    if (!needed || age > KEPT_UNUSED_MS || bytes > room) await rm(file, { recursive: true, force: true });
    else {
      room -= bytes;
      for (const key of needed.keys()) kept.add(key);
    }
  }
  for await (const { name } of await opendir(contents.folder)) {
    await pace();
    if (!kept.has(name)) rmSync(contents.pathOf(name), { force: true });
  }
  await writeFile(swept, "\n");
}

/** A time in the future comes from a wrong clock, and must not keep a file new until then. */
async function ageOf(file: string): Promise<number> {
  return Math.abs(Date.now() - ((await stat(file).catch(ifMissing))?.mtimeMs ?? -Infinity));
}
