import type { Project } from "../domain/project.ts";
import { undoLast, withTargetsLocked } from "../promotion/journal.ts";
import { markDismissed } from "../store/generations.ts";

export interface RollbackResult {
  generations: string[];
  files: string[];
}

/** Undoes the last apply, whole. Throws a `Refusal` if one of its files was edited since. */
export async function rollback(project: Project): Promise<RollbackResult> {
  const { records, writes } = await withTargetsLocked(project, () => undoLast(project));
  await markDismissed(
    project.home,
    records.map(({ generation }) => generation),
  );
  return { generations: records.map(({ generation }) => generation), files: writes.map(({ path }) => path) };
}

export const describeRollback = ({ generations, files }: RollbackResult): string =>
  `Rolled back generation ${generations.join(" and ")}, and restored ${files.join(", ")}.`;
