import { stat } from "node:fs/promises";
import { join } from "node:path";
import { ifMissing } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import type { MeasuredRecord } from "../domain/record.ts";
import { type ChangeSize, describeSize } from "../domain/size.ts";
import { describeProof } from "../domain/verdict-words.ts";
import { describeGain, plural, some } from "../domain/words.ts";
import { retold } from "../gate/replay.ts";
import { currentSetupOf } from "../loop/current-setup.ts";
import { updateReports } from "../loop/report.ts";
import { undoLast, withTargetsLocked, writeAll } from "../promotion/journal.ts";
import { readLineage } from "../promotion/lineage.ts";
import { asRefusal, planApply } from "../promotion/plan.ts";
import { refusal } from "../promotion/validate.ts";
import { describeGaps, MOST_NAMED } from "../report/words.ts";
import { generationFiles, markDismissed, readRecordDigest, readSize } from "../store/generations.ts";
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

interface AppliedGeneration {
  id: string;
  ground: string;
  /** What its test proved, in a sentence. */
  proof: string;
  /** The test's own estimate, which early stopping inflates. `size` is a fair one, if it has been measured. */
  gain: string;
  size?: ChangeSize;
  lostOn?: string[];
  neverRan?: string[];
}

export interface ApplyResult {
  applied: boolean;
  simulated: boolean;
  generations: AppliedGeneration[];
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
  // The summary is about to become the pull request's body, so it must tell of the change as it awaits review.
  if (options.forReview && !options.dryRun) await updateReports(project, host);
  const result = await withTargetsLocked(project, async () => {
    const plan = await planApply(file, await readLineage(project, host).catch(asRefusal), current);
    const { records, writes, diff, powers, changedSince, declined } = plan;
    if (declined && options.unattended) {
      throw refusal("declined", `${file} was declined.`, "Name it to `evolve apply` if you want it after all.");
    }
    if (!options.dryRun) await writeAll(project, plan, options.forReview);
    return {
      applied: !options.dryRun,
      simulated: records.some(({ simulated }) => simulated),
      generations: await Promise.all(records.map((record) => appliedOf(project, record))),
      files: writes.map(({ path }) => path),
      flags: [...new Set([...powers.map(host.redact), ...records.flatMap(({ overlay }) => overlay.flags)])],
      changedSince,
      declined,
      diff,
    };
  });
  if (result.applied && !options.forReview) await updateReports(project, host);
  return result;
}

async function appliedOf({ home }: Project, record: MeasuredRecord): Promise<AppliedGeneration> {
  const verdict = retold(record);
  const { gain, lostOn, neverRan } = verdict;
  const files = generationFiles(home, record.generation);
  const isOwn = record.digest === (await readRecordDigest(files).catch(() => {}));
  return {
    id: record.generation,
    ground: verdict.decision === "promote" ? verdict.ground : "",
    proof: verdict.decision === "promote" ? describeProof(verdict) : "",
    gain: gain ? describeGain(gain) : "",
    size: isOwn ? await readSize(files).catch(() => undefined) : undefined,
    lostOn,
    neverRan,
  };
}

export function describeApply(result: ApplyResult): string {
  const { applied, simulated, generations, files, flags, changedSince, declined, diff } = result;
  return [
    ...(applied ? [] : [diff]),
    ...generations.flatMap(({ id, proof, size, ...gaps }) => [
      `Generation ${id} is valid. ${proof}`,
      ...(size ? describeSize(size) : []),
      ...describeGaps(gaps, MOST_NAMED),
    ]),
    describeChangedSince(changedSince),
    declined && "It had been declined earlier. You named it, so that no longer counts.",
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
  `${some(paths)} changed after the test. The change does not touch it, so the record is still valid.`;

export interface RollbackResult {
  generations: string[];
  files: string[];
}

/** Undoes the last apply, whole. Throws a `Refusal` if one of its files was edited since. With a `host`, it updates the reports. */
export async function rollback(project: Project, host?: Host): Promise<RollbackResult> {
  const { records, writes } = await withTargetsLocked(project, () => undoLast(project));
  for (const { generation, digest } of records) {
    const own = await readRecordDigest(generationFiles(project.home, generation));
    if (own === digest) await markDismissed(project.home, [generation]);
  }
  if (host) await updateReports(project, host);
  return { generations: records.map(({ generation }) => generation), files: writes.map(({ path }) => path) };
}

export const describeRollback = ({ generations, files }: RollbackResult): string =>
  `Rolled back generation ${generations.join(" and ")}, and restored ${files.join(", ")}.`;
