import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { benchFiles, newBenchId } from "../store/benches.ts";
import { protectEvidence } from "../store/layout.ts";
import { analyse } from "./analyse.ts";
import { joined, mismatchesOf, type Side } from "./join.ts";
import { type JudgeOptions, settingsOf } from "./measure.ts";
import { publish, storedBenchesHint } from "./output.ts";
import type { BenchResult } from "./result.ts";
import { readBench } from "./result.ts";

export interface CompareOptions extends JudgeOptions {
  cwd: string;
  /** A bench's id, folder or result.json, and optionally `:arm`. The first is the baseline. */
  names: [string, string];
  /** Compare although the corpora, fixtures or models differ. */
  force?: boolean;
}

/** Compares an arm of one stored bench with an arm of another. It runs no trial. */
export async function compare(project: Project, host: Host, options: CompareOptions): Promise<BenchResult> {
  const { home } = project;
  const settings = settingsOf(project, options);
  const before = await sideOf(options.names[0], home, options.cwd);
  const after = await sideOf(options.names[1], home, options.cwd);
  const mismatches = mismatchesOf(before, after);
  if (mismatches.length > 0 && !options.force) {
    throw new UserError({
      code: "not-comparable",
      message: `These results do not measure the same thing. ${mismatches.join(" ")}`,
      hint: "Run both arms in one `evolve bench`, or pass --force to compare the tasks that they share.",
    });
  }
  const measurement = joined(before, after);
  const apart = "These arms did not run side by side, so whatever else changed in between counts as their difference.";
  await protectEvidence(home);
  const origin = {
    ...{ id: await newBenchId(home), kind: "compare" as const, createdAt: new Date().toISOString() },
    simulated: before.result.simulated || after.result.simulated,
    warnings: [...mismatches, ...(before.result.createdAt === after.result.createdAt ? [] : [apart])],
    judge: after.result.judge,
  };
  const result = { ...analyse(origin, measurement, settings), spent: { trials: 0, usd: 0 } };
  await publish(result, project, host, options);
  return result;
}

async function sideOf(name: string, home: string, cwd: string): Promise<Side> {
  const [, place = name, armName] = existsSync(resolve(cwd, name)) ? [] : (/^(.+?):(.+)$/.exec(name) ?? []);
  const path = resolve(cwd, place);
  const byPath = existsSync(`${path}/`) ? join(path, "result.json") : path;
  const result = await readBench(/^\d+$/.test(place) ? benchFiles(home, place.padStart(4, "0")).result : byPath);
  if (!result) {
    const message = `"${place}" is no finished bench, and no result.json.`;
    throw new UserError({ code: "no-bench", message, hint: await storedBenchesHint(home) });
  }
  const { arms } = result;
  const [arm, other] = arms.filter((one) => (armName === undefined ? one.role === "candidate" : one.name === armName));
  if (arm && !other) return { result, arm };
  throw new UserError({
    code: "unknown-arm",
    message: `Bench ${result.id} has ${armName === undefined ? "several candidates" : `no arm "${armName}"`}.`,
    hint: `Name one as ${place}:<arm>. Its arms are: ${arms.map((one) => one.name).join(", ")}.`,
  });
}
