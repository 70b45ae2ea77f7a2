import type { Project } from "../domain/project.ts";
import { undoLast, withTargetsLocked } from "../promotion/journal.ts";
import { generationFiles, markDismissed, readRecordDigest } from "../store/generations.ts";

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
