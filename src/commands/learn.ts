import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { layoutOf } from "../store/layout.ts";
import { addLearning } from "../store/learnings.ts";

const MOST_CHARACTERS = 16_000;

/** Appends a note for the proposer. */
export async function learn({ home }: Project, host: Host, text: string): Promise<{ note: string; file: string }> {
  const note = host.redact(text.trim());
  if (!note || note.length > MOST_CHARACTERS) {
    throw new UserError({
      code: "bad-note",
      message: `A note has from 1 to ${MOST_CHARACTERS.toLocaleString("en")} characters, and this has ${note.length}.`,
      hint: 'Say what went wrong in a sentence or two, as in: evolve learn "It forgets to run the migrations."',
    });
  }
  await addLearning(home, note);
  return { note, file: layoutOf(home).learnings };
}
