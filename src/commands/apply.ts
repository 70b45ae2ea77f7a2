import { stat } from "node:fs/promises";
import { join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { describeGain, plural, some } from "../domain/words.ts";
import { currentSetupOf } from "../loop/current-setup.ts";
import { undoLast, withTargetsLocked, writeAll } from "../promotion/journal.ts";
import { readLineage } from "../promotion/lineage.ts";
import { asRefusal, planApply } from "../promotion/plan.ts";
import { refusal } from "../promotion/validate.ts";
import { describeGaps, MOST_NAMED } from "../report/words.ts";
import { generationFiles, markDismissed, readRecordDigest } from "../store/generations.ts";
import { openSandboxed } from "../trial/sandboxed.ts";

export interface ApplyOptions {
  /** The path of a promotion.json, or of its folder. */
  record: string;
  dryRun?: boolean;
  unsafeNoSandbox?: boolean;
  /** The change goes to a pull request: the promotion awaits review until the working tree holds it for good. */
  forReview?: boolean;
  /** No person named this record, so refuse it if one has declined it. */
  unattended?: boolean;
}

export interface ApplyResult {
  applied: boolean;
  simulated: boolean;
  generations: { id: string; ground: string; gain: string; lostOn?: string[]; neverRan?: string[] }[];
  files: string[];
  flags: string[];
  /** The files of other skills that have changed since the test. */
  changedSince: string[];
  /** It had been declined, and naming it overrules that. */
  declined: boolean;
  diff: string;
}

/** Validates a promotion record and writes its overlay, with its unapplied ancestors'. Throws a `Refusal`. */
export async function apply(project: Project, host: Host, options: ApplyOptions): Promise<ApplyResult> {
  const isFolder = (await stat(options.record).catch(ifMissing))?.isDirectory();
  const file = isFolder ? join(options.record, "promotion.json") : options.record;
  const current = currentSetupOf(await openSandboxed(project, host, options));
  return withTargetsLocked(project, async () => {
    const plan = await planApply(file, await readLineage(project, host).catch(asRefusal), current);
    const { records, writes, diff, powers, changedSince, declined } = plan;
    if (declined && options.unattended) {
      throw refusal("declined", `${file} was declined.`, "Name it to `evolve apply` if you want it after all.");
    }
    if (!options.dryRun) await writeAll(project, plan, options.forReview);
    return {
      applied: !options.dryRun,
      simulated: records.some(({ simulated }) => simulated),
      generations: records.map(({ generation, verdict }) => ({
        id: generation,
        ground: "ground" in verdict ? verdict.ground : "",
        gain: verdict.gain ? describeGain(verdict.gain) : "",
        lostOn: verdict.lostOn,
        neverRan: verdict.neverRan,
      })),
      files: writes.map(({ path }) => path),
      flags: [...new Set([...powers.map(host.redact), ...records.flatMap(({ overlay }) => overlay.flags)])],
      changedSince,
      declined,
      diff,
    };
  });
}

export function describeApply(result: ApplyResult): string {
  const { applied, simulated, generations, files, flags, changedSince, declined, diff } = result;
  return [
    ...(applied ? [] : [diff]),
    ...generations.flatMap(({ id, ground, gain, ...gaps }) => [
      `Generation ${id} is valid: a win on ${ground}, with a gain of ${gain}.`,
      ...describeGaps(gaps, MOST_NAMED),
    ]),
    describeChangedSince(changedSince),
    declined && "It had been declined, and naming it overrules that.",
    ...flags.map((flag) => `For review: ${flag}`),
    ...(simulated ? ["It was measured with a simulated model."] : []),
    applied
      ? `Applied to ${plural(files.length, "file")}: ${files.join(", ")}\n\`evolve rollback\` undoes it.`
      : "This was a dry run: nothing was written.",
  ]
    .filter(Boolean)
    .join("\n");
}

export const describeChangedSince = (paths: string[] = []): string | false =>
  paths.length > 0 &&
  `${some(paths)} changed after the test. The overlay does not touch it, so the record is still valid.`;

export interface RollbackResult {
  generations: string[];
  files: string[];
}

/** Undoes the last apply, whole. Throws a `Refusal` if one of its files was edited since. */
export async function rollback(project: Project): Promise<RollbackResult> {
  const { records, writes } = await withTargetsLocked(project, () => undoLast(project));
  for (const { generation, digest } of records) {
    const own = await readRecordDigest(generationFiles(project.home, generation));
    if (own === digest) await markDismissed(project.home, [generation]);
  }
  return { generations: records.map(({ generation }) => generation), files: writes.map(({ path }) => path) };
}

export const describeRollback = ({ generations, files }: RollbackResult): string =>
  `Rolled back generation ${generations.join(" and ")}, and restored ${files.join(", ")}.`;
