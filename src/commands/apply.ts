import { stat } from "node:fs/promises";
import { join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import type { Host } from "../domain/host.ts";
import type { Project } from "../domain/project.ts";
import { describeGain, plural } from "../domain/words.ts";
import { presentOf } from "../loop/present.ts";
import { withTargetsLocked, writeAll } from "../promotion/journal.ts";
import { planApply } from "../promotion/plan.ts";
import { openSite } from "../trial/site.ts";

export interface ApplyOptions {
  /** The path of a promotion.json, or of its folder. */
  record: string;
  dryRun?: boolean;
  unsafeNoSandbox?: boolean;
}

export interface ApplyResult {
  applied: boolean;
  simulated: boolean;
  generations: { id: string; ground: string; gain: string }[];
  files: string[];
  flags: string[];
  diff: string;
}

/** Validates a promotion record and writes its overlay, with its unapplied ancestors'. Throws a `Refusal`. */
export async function apply(project: Project, host: Host, options: ApplyOptions): Promise<ApplyResult> {
  const isFolder = (await stat(options.record).catch(ifMissing))?.isDirectory();
  const file = isFolder ? join(options.record, "promotion.json") : options.record;
  const present = presentOf(await openSite(project, host, options));
  return withTargetsLocked(project, async () => {
    const now = new Date();
    const { records, agent, writes, folders, diff } = await planApply(file, project, present, now);
    if (!options.dryRun) {
      const applied = records.map(({ generation, digest }) => ({ generation, digest }));
      await writeAll(project, { appliedAt: now.toISOString(), records: applied, agent, writes, folders });
    }
    return {
      applied: !options.dryRun,
      simulated: records.some(({ simulated }) => simulated),
      generations: records.map(({ generation, verdict }) => ({
        id: generation,
        ground: "ground" in verdict ? verdict.ground : "",
        gain: verdict.gain ? describeGain(verdict.gain) : "",
      })),
      files: writes.map(({ path }) => path),
      flags: records.flatMap(({ overlay }) => overlay.flags),
      diff,
    };
  });
}

export function describeApply({ applied, simulated, generations, files, flags, diff }: ApplyResult): string {
  return [
    ...(applied ? [] : [diff]),
    ...generations.map(
      ({ id, ground, gain }) => `Generation ${id} is valid: a win on ${ground}, with a gain of ${gain}.`,
    ),
    ...flags.map((flag) => `For review: ${flag}`),
    ...(simulated ? ["It was measured with a simulated model."] : []),
    applied
      ? `Applied to ${plural(files.length, "file")}: ${files.join(", ")}\n\`evolve rollback\` undoes it.`
      : "This was a dry run: nothing was written.",
  ].join("\n");
}
