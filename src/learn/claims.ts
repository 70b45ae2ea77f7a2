import { z } from "zod";
import type { Lesson } from "../domain/lesson.ts";
import { lessonIdSchema, lessonTextSchema } from "../domain/lesson.ts";
import { clip, lettersOf, plural } from "../domain/words.ts";
import type { Citation, FoundLesson } from "../store/lessons.ts";
import type { WriterJob } from "../write/writer.ts";
import { type Moment, quotable } from "./excerpts.ts";

const claimSchema = z.object({
  id: lessonIdSchema.describe("A few lowercase words joined by hyphens."),
  text: lessonTextSchema.describe("The rule, as an instruction to the agent."),
  evidence: z.array(
    z.object({
      excerpt: z.string().describe("An excerpt's id, such as e12."),
      quote: z.string().describe("The words that show it, copied exactly from `person`, `reviewer` or `error`."),
    }),
  ),
});
/** A lesson as the writer states it, before its evidence is checked. */
type LessonClaim = z.infer<typeof claimSchema>;

const PROMPT = `You are looking for what a team has had to teach its coding agent more than once, so that it can go into the agent's standing instructions.

Read all of the files excerpts-*.jsonl. Each line has an "id", and "in" names its session or pull request. There are three kinds:
- "person" is what someone typed, and "agent" is what the agent had just said or done. "stopped" means that they interrupted or refused it.
- "reviewer" is a comment on "code" in a pull request.
- "command" failed with "error", as it did in that many "sessions". "next" is the next use of that program that worked.

They can be in any language. Most teach nothing. A lesson is a habit, convention or fact of this project that meets all of these:
- The agent got it wrong or left it out, and a person corrected that, or a command failed for it. A question, a new request, a bug report, a design discussion or a change of mind is no correction. Tests and linters that fail in the course of work are no lesson.
- The same point comes up in at least two sessions or pull requests. Do not join different complaints under a broad heading to reach two.
- It will hold for future tasks. A wish for one task or one piece of code is no lesson.
- It is concrete enough that someone could tell whether the agent followed it.

State each lesson in one or two sentences, in the language that the team mostly uses, and claim no more than its evidence shows. Name no person, and copy no secret and no task's solution. Cite every excerpt that plainly shows it, each with a short exact quote, and none that only touches the subject. Citations are checked.

known.json lists earlier lessons. To add evidence to one, use its id. Do not offer again one that is marked forgotten.

A few true lessons are worth more than many doubtful ones, and an empty list is a good answer if there are none.`;

/** Agents' tools cut off a longer file. */
const FILE_BYTES = 32_000;

/** The moments as the writer reads them. A moment's id is its place in the list. */
export function excerptFiles(moments: Moment[]): Record<string, string> {
  const occasions = [...new Set(moments.map(({ occasion }) => occasion))];
  const texts: string[] = [];
  let room = 0;
  for (const [at, { occasion, shown }] of moments.entries()) {
    const line = `${JSON.stringify({ id: `e${at + 1}`, in: `s${occasions.indexOf(occasion) + 1}`, ...shown })}\n`;
    if (room < Buffer.byteLength(line)) [room, texts[texts.length]] = [FILE_BYTES, ""];
    room -= Buffer.byteLength(line);
    texts[texts.length - 1] += line;
  }
  return Object.fromEntries(texts.map((text, at) => [`excerpts-${String(at + 1).padStart(2, "0")}.jsonl`, text]));
}

export function lessonsJob(
  excerpts: Record<string, string>,
  known: Pick<FoundLesson, "id" | "text" | "forgotten">[],
): WriterJob<{ lessons: LessonClaim[] }> {
  const earlier = known.map(({ id, text, forgotten }) => ({ id, text, forgotten }));
  return {
    name: "lessons",
    prompt: PROMPT,
    files: { ...excerpts, "known.json": `${JSON.stringify(earlier, null, 1)}\n` },
    schema: z.object({ lessons: z.array(claimSchema) }),
    length: Object.values(excerpts).join("").length / 10,
  };
}

/** A lesson must come up in this many sessions or pull requests. */
export const LEAST_OCCASIONS = 2;

interface ClaimGrounds {
  moments: Moment[];
  /** The lessons that the writer was shown. */
  usable: Lesson[];
  stored: FoundLesson[];
  model: string;
}

/** Gives the lessons to store: those stored before, with the claims that recur. A known lesson keeps its text. */
export function judgeClaims(claims: LessonClaim[], { moments, usable, stored, model }: ClaimGrounds) {
  const lessons = new Map(stored.map((lesson) => [lesson.id, lesson]));
  const added: string[] = [];
  const dropped: { id: string; why: string }[] = [];
  for (const claim of claims) {
    const { id } = claim;
    const known = usable.find((lesson) => lesson.id === id);
    // A withheld lesson of the same id gives way, since this one rests on other evidence.
    const earlier = known || added.includes(id) ? lessons.get(id) : undefined;
    const cited = citationsOf(claim, moments);
    const evidence = [...(earlier?.evidence ?? []), ...cited].filter(
      ({ occasion }, at, all) => all.findIndex((other) => other.occasion === occasion) === at,
    );
    const untrue = claim.evidence.length - cited.length;
    if (!known && lessons.get(id)?.forgotten) dropped.push({ id, why: "you removed it with --forget" });
    else if (evidence.length >= LEAST_OCCASIONS) {
      lessons.set(id, { id, text: (known ?? claim).text, model, ...earlier, evidence });
      if (!known && !earlier) added.push(id);
    } else if (!known) {
      const why = untrue > 0 ? `${plural(untrue, "quote")} could not be found in the excerpts` : "it came up only once";
      dropped.push({ id, why });
    }
  }
  return { lessons: [...lessons.values()], added, dropped };
}

/** The claim's citations whose excerpt exists and holds the quote. */
function citationsOf({ evidence }: LessonClaim, moments: Moment[]): Citation[] {
  return evidence.flatMap(({ excerpt, quote }) => {
    const moment = moments[Number(/^e(\d+)$/.exec(excerpt)?.[1]) - 1];
    const parts = quote.split(/…|\.{3}/).map(lettersOf);
    if (!moment || Buffer.byteLength(parts.join("")) < 4) return [];
    const words = quotable(moment);
    if (!parts.every((part) => lettersOf(words).includes(part))) return [];
    // A person who reviews the lesson gets all that was said, and not the writer's choice from it.
    return { occasion: moment.occasion, where: moment.where, at: moment.at, quote: clip(words, 600) };
  });
}
