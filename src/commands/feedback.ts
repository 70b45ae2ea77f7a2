import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { updateReports } from "../loop/report.ts";
import { stagedAfter } from "../loop/staged.ts";
import { withTargetsLocked } from "../promotion/journal.ts";
import { pendingIn, readLineage, undecidedIn } from "../promotion/lineage.ts";
import { markDismissed, markDropped } from "../store/generations.ts";
import { layoutOf } from "../store/layout.ts";
import { addLearning } from "../store/learnings.ts";

/** Declines one promotion, and so those that build on it, or else all that await review. */
export async function dismiss(project: Project, host: Host, generation?: string) {
  // An apply looks for dismissals under this lock, so none is accepted and then written all the same.
  const output = await withTargetsLocked(project, async () => {
    const lineage = await readLineage(project, host);
    // One that does not fit the working tree today may fit it again tomorrow.
    const chosen = generation
      ? undecidedIn(lineage).filter(({ id }) => Number(id) === Number(generation))
      : pendingIn(lineage);
    const dismissed = chosen.map(({ id }) => id);
    if (dismissed.length === 0) {
      throw new UserError({
        code: "nothing-pending",
        message: generation
          ? `Generation ${generation} is not a promotion that awaits review.`
          : "No promotion awaits review.",
        hint: "See `evolve status`.",
      });
    }
    await markDismissed(project.home, dismissed);
    const text = `Dismissed generation ${dismissed.join(" and ")}. The proposer will not offer it again.`;
    return { result: { dismissed }, text };
  });
  await updateReports(project, host);
  return output;
}

/** Takes a staged edit out. A test that holds it is not resumed, and a promotion that holds it is not applied. */
export async function drop(project: Project, host: Host, generation: string) {
  const lineage = await readLineage(project, host);
  const { edits, gone } = await stagedAfter(lineage, []);
  const edit = [...edits, ...gone.filter(({ why }) => why === "conflict")].find(
    ({ id }) => Number(id) === Number(generation),
  );
  if (!edit) {
    throw new UserError({
      code: "not-staged",
      message: `Generation ${generation} has no staged edit.`,
      hint: "`evolve status` lists the staged edits. `evolve rollback` undoes what has been applied.",
    });
  }
  await markDropped(project.home, edit.id);
  await updateReports(project, host);
  return {
    result: { dropped: edit.id },
    text: `Dropped the edit of generation ${edit.id}. The proposer will not offer it again.`,
  };
}

const MOST_CHARACTERS = 16_000;

/** Appends a note for the proposer. The caller has redacted it. */
export async function learn(home: string, note: string) {
  if (!note || note.length > MOST_CHARACTERS) {
    throw new UserError({
      code: "bad-note",
      message: `A note has from 1 to ${MOST_CHARACTERS.toLocaleString("en")} characters, and this has ${note.length}.`,
      hint: 'Say what went wrong in a sentence or two, as in: evolve learn "It forgets to run the migrations."',
    });
  }
  await addLearning(home, note);
  const file = layoutOf(home).learnings;
  return { result: { note, file }, text: `Noted in ${file}.` };
}
