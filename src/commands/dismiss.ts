import { digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Project } from "../domain/project.ts";
import { pendingIn, readHistory } from "../loop/lineage.ts";
import { markDismissed } from "../store/generations.ts";
import { readIncumbent } from "../store/incumbent.ts";

/** Declines one promotion that awaits review, and so those that build on it, or else all of them. */
export async function dismiss(project: Project, generation?: string): Promise<{ dismissed: string[] }> {
  const tree = digestOfJson((await readIncumbent(project)).targets);
  const pending = pendingIn(await readHistory(project.home), tree).map(({ id }) => id);
  const dismissed = pending.filter((id) => generation === undefined || Number(id) === Number(generation));
  if (dismissed.length === 0) {
    throw new UserError({
      code: "nothing-pending",
      message: generation
        ? `Generation ${generation} is no promotion that awaits review.`
        : "No promotion awaits review.",
      hint: "See `evolve status`.",
    });
  }
  await markDismissed(project.home, dismissed);
  return { dismissed };
}
