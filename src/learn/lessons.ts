import type { CommandOutput } from "../cli/perform.ts";
import { usableLessons } from "../corpus/lessons.ts";
import { UserError } from "../domain/errors.ts";
import { suggestion } from "../domain/parse.ts";
import type { Host, Project } from "../domain/project.ts";
import { clip, plural } from "../domain/words.ts";
import { layoutOf, RULES_NAME } from "../store/layout.ts";
import { forgetLessons, keepLessons, readLessons, type StoredLesson } from "../store/lessons.ts";
import { LESSON_SOURCE, readRuleFile } from "../store/rule-file.ts";
import { withHome } from "../store/run.ts";

const NEXT = `The proposer reads these from now on, and \`evolve corpus rules\` makes checks of them.
\`evolve learn --forget ID\` takes out a wrong one, and \`evolve learn --keep ID\` puts a good one in a file to commit.`;

/** Every lesson with its evidence, for a person to review. */
export async function listLessons(project: Project, host: Host): Promise<CommandOutput> {
  const usable = new Set((await usableLessons(project, host)).map(({ id }) => id));
  const lessons = (await readLessons(project.home)).map(({ id, text, seen, model, kept, evidence }) => ({
    ...{ id, text, seen, model, kept, evidence },
    withheld: !usable.has(id),
  }));
  const entries = lessons.map(({ id, text, seen, model, kept, withheld, evidence }) => {
    const facts = [
      seen > 0 && `seen ${plural(seen, "time")}`,
      model && `written by ${model}`,
      kept && "kept",
      withheld && "withheld, since it is about a held-out commit",
    ].filter(Boolean);
    const quotes = evidence.slice(0, 3).map(({ at, quote }) => `    ${at.slice(0, 10)}  ${clip(quote, 160)}`);
    return [facts.length > 0 ? `${id} (${facts.join(", ")})` : id, `  ${text}`, ...quotes].join("\n");
  });
  return { result: { lessons }, text: lessons.length > 0 ? [...entries, NEXT].join("\n\n") : "There are no lessons." };
}

export async function keep(project: Project, host: Host, ids: string[]): Promise<CommandOutput> {
  const { home } = project;
  const file = layoutOf(home).keptLessons;
  const lessons = await lessonsNamed(home, ids);
  // The file lacks the branches and lines that tie a session to a commit, so another machine would use the lesson.
  const usable = await usableLessons(project, host);
  const withheld = lessons.find(({ id, kept }) => !kept && !usable.some((lesson) => lesson.id === id));
  if (withheld) {
    throw new UserError({
      code: "withheld-lesson",
      message: `The lesson ${withheld.id} comes from work on a held-out commit, and could give its answer away. Nothing was kept.`,
      hint: "Run `evolve learn --from-logs` or `--from-reviews` again, which can find it in other sessions and pull requests.",
    });
  }
  await keepLessons(
    home,
    lessons.filter(({ kept }) => !kept),
  );
  const text = `Kept ${plural(lessons.length, "lesson")} in ${file}, without excerpts. Commit that file.`;
  return { result: { kept: lessons.map(({ id }) => id), file }, text };
}

export function forget(home: string, ids: string[]): Promise<CommandOutput> {
  return withHome(home, async () => {
    const lessons = await lessonsNamed(home, ids);
    const { rules } = await readRuleFile(home);
    await forgetLessons(home, lessons);
    const forgotten = lessons.map(({ id }) => id);
    const checks = rules
      .filter(({ off, source }) => !off && forgotten.some((id) => source === LESSON_SOURCE + id))
      .map(({ name }) => name);
    const left = ` These checks were made from that and still apply: ${checks.join(", ")}. To stop one, add \`off: REASON\` to it in ${RULES_NAME}.`;
    return { result: { forgotten, checks }, text: `Forgot ${forgotten.join(", ")}.${checks.length > 0 ? left : ""}` };
  });
}

async function lessonsNamed(home: string, ids: string[]): Promise<StoredLesson[]> {
  const lessons = await readLessons(home);
  const known = lessons.map(({ id }) => id);
  const unknown = ids.find((id) => !known.includes(id));
  if (unknown === undefined) return lessons.filter(({ id }) => ids.includes(id));
  const message = `No lesson has the id "${unknown}"${suggestion(unknown, known)}.`;
  throw new UserError({ code: "no-lesson", message, hint: "`evolve learn --list` shows them." });
}
