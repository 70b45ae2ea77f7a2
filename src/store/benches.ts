import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { type BenchResult, benchResultSchema } from "../domain/bench.ts";
import { ifMissing } from "../domain/errors.ts";
import { makePrivateFolder, writeJson } from "./durable.ts";
import { layoutOf } from "./layout.ts";
import { readStored } from "./stored.ts";

/** plan.json: written before the first trial, so that a later process finds the bench and its trials. */
const planSchema = z.object({
  schemaVersion: z.literal(1),
  id: z.string(),
  request: z.string(),
  /** In the id of each of its trials, and the seed of their order. */
  name: z.string(),
  finished: z.boolean(),
});
export type BenchPlan = z.infer<typeof planSchema>;

export function benchFiles(home: string, id: string) {
  const folder = join(layoutOf(home).benches, id);
  return {
    folder,
    plan: join(folder, "plan.json"),
    result: join(folder, "result.json"),
    report: join(folder, "report.html"),
    summary: join(folder, "summary.md"),
  };
}

/** Oldest first. One that is still under way has no result. */
export async function benchIds(home: string): Promise<string[]> {
  const names = (await readdir(layoutOf(home).benches).catch(ifMissing)) ?? [];
  return names.filter((name) => /^\d+$/.test(name)).sort((a, b) => Number(a) - Number(b));
}

export const readBench = (file: string): Promise<BenchResult | undefined> => readStored(file, benchResultSchema);

/** Making the folder is what takes the id, since a comparison holds no lock. */
export async function newBenchId(home: string): Promise<string> {
  await makePrivateFolder(layoutOf(home).benches);
  for (let next = Number((await benchIds(home)).at(-1) ?? 0) + 1; ; next++) {
    const id = String(next).padStart(4, "0");
    if (await mkdir(benchFiles(home, id).folder, { mode: 0o700, recursive: true })) return id;
  }
}

/** The plan of the same request that was killed or cut short, if there is one. */
export async function unfinishedPlan(home: string, request: string): Promise<BenchPlan | undefined> {
  for (const id of (await benchIds(home)).reverse()) {
    const plan = await readStored(benchFiles(home, id).plan, planSchema);
    if (plan?.request === request) return plan.finished ? undefined : plan;
  }
}

export const savePlan = (home: string, plan: BenchPlan): Promise<void> =>
  writeJson(benchFiles(home, plan.id).plan, plan);
