import { mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import { makePrivateFolder } from "./durable.ts";
import { layoutOf } from "./layout.ts";

export function benchFiles(home: string, id: string) {
  const folder = join(layoutOf(home).benches, id);
  return {
    folder,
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

/** Making the folder is what takes the id, since a comparison holds no lock. */
export async function newBenchId(home: string): Promise<string> {
  await makePrivateFolder(layoutOf(home).benches);
  for (let next = Number((await benchIds(home)).at(-1) ?? 0) + 1; ; next++) {
    const id = String(next).padStart(4, "0");
    if (await mkdir(benchFiles(home, id).folder, { mode: 0o700, recursive: true })) return id;
  }
}
