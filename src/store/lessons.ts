import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { isSeq, parseDocument, type YAMLSeq } from "yaml";
import { z } from "zod";
import { digestSchema } from "../domain/digest.ts";
import { type Lesson, lessonIdSchema, lessonTextSchema, type WorkMarks, workMarksSchema } from "../domain/lesson.ts";
import { readStored, readText } from "./documents.ts";
import { replaceFile, writeDurably } from "./durable.ts";
import { layoutOf, protectEvidence } from "./layout.ts";
import { readYaml } from "./yaml.ts";

const citationSchema = z.object({
  /** The id of its session or pull request. */
  occasion: z.string(),
  /** The log file, or the comment's address. */
  where: z.string(),
  at: z.string(),
  quote: z.string(),
});
export type Citation = z.infer<typeof citationSchema>;

const foundLessonSchema = z.object({
  id: z.string(),
  text: z.string(),
  /** The model that wrote it. */
  model: z.string(),
  /** One for each occasion. */
  evidence: z.array(citationSchema),
  forgotten: z.boolean().optional(),
});
export type FoundLesson = z.infer<typeof foundLessonSchema>;

const foundLessonsSchema = z.object({
  schemaVersion: z.literal(1),
  /** Of each set of excerpts that a writer has read. */
  read: z.array(digestSchema),
  lessons: z.array(foundLessonSchema),
  occasions: z.record(z.string(), workMarksSchema),
});
export type FoundLessons = z.infer<typeof foundLessonsSchema>;

const keptLessonSchema = z.strictObject({
  id: lessonIdSchema,
  text: lessonTextSchema,
  seen: z.int().min(0).default(0),
  model: z.string().optional(),
  pulls: z.array(z.int()).default([]),
  commits: z.array(z.string().regex(/^[0-9a-f]{7,64}$/, "expected the id of a commit")).default([]),
});

const keptLessonsSchema = z.preprocess(
  (written) => written ?? [],
  z.array(keptLessonSchema).check(({ value, issues }) => {
    const at = value.findIndex(({ id }, index) => value.findIndex((other) => other.id === id) < index);
    if (at >= 0) issues.push({ code: "custom", input: value, path: [at, "id"], message: "two lessons have this id" });
  }),
);

export interface StoredLesson extends Lesson {
  model?: string;
  /** It is in the file that a team commits. */
  kept: boolean;
  evidence: Citation[];
  work: WorkMarks[];
}

/** The lessons found on this machine and those that were committed, whose text wins. The most often seen come first. */
export async function readLessons(home: string): Promise<StoredLesson[]> {
  const file = layoutOf(home).keptLessons;
  const found = await readFoundLessons(home);
  const all = new Map<string, StoredLesson>();
  for (const { id, text, model, evidence } of found.lessons.filter(({ forgotten }) => !forgotten)) {
    const quotes = evidence.slice(0, 3).map(({ quote }) => quote);
    const work = workOf({ evidence }, found);
    all.set(id, { id, text, seen: evidence.length, quotes, model, kept: false, evidence, work });
  }
  for (const { pulls, commits, ...own } of existsSync(file) ? await readYaml(file, keptLessonsSchema) : []) {
    const { seen = 0, quotes = [], evidence = [], work = [] } = all.get(own.id) ?? {};
    const marks = [...work, { pulls, commits, branches: [], lines: [] }];
    all.set(own.id, { ...own, seen: Math.max(seen, own.seen), quotes, kept: true, evidence, work: marks });
  }
  return [...all.values()].sort((a, b) => b.seen - a.seen);
}

export const workOf = ({ evidence }: Pick<FoundLesson, "evidence">, { occasions }: FoundLessons): WorkMarks[] =>
  evidence.flatMap(({ occasion }) => occasions[occasion] ?? []);

export async function readFoundLessons(home: string): Promise<FoundLessons> {
  const found = await readStored(layoutOf(home).foundLessons, foundLessonsSchema);
  return found ?? { schemaVersion: 1, read: [], lessons: [], occasions: {} };
}

export async function writeFoundLessons(home: string, found: FoundLessons): Promise<void> {
  const cited = new Set(found.lessons.flatMap(({ evidence }) => evidence.map(({ occasion }) => occasion)));
  const occasions = Object.fromEntries(Object.entries(found.occasions).filter(([id]) => cited.has(id)));
  await protectEvidence(home);
  await writeDurably(layoutOf(home).foundLessons, `${JSON.stringify({ ...found, occasions })}\n`);
}

const HEADER = "# Lessons for `evolve`. A model wrote each one that names a `model`, and a person chose to keep it.\n";

/** Adds lessons to the file that a team commits. No excerpt goes with them. */
export function keepLessons(home: string, lessons: StoredLesson[]): Promise<void> {
  return editKept(home, (list, nodeOf) => {
    for (const { id, text, seen, model, work } of lessons) {
      const marks = (["pulls", "commits"] as const)
        .map((key) => [key, [...new Set(work.flatMap<number | string>((one) => one[key]))]] as const)
        .flatMap(([key, values]) => (values.length > 0 ? [[key, nodeOf(values, true)]] : []));
      list.add(nodeOf({ id, text, seen, model, ...Object.fromEntries(marks) }));
    }
  });
}

/** Takes lessons out of both files. A record of each stays here, so that it is not found again. */
export async function forgetLessons(home: string, lessons: StoredLesson[]): Promise<void> {
  const ids = lessons.map(({ id }) => id);
  const found = await readFoundLessons(home);
  const forgotten = lessons.map(({ id, text, model = "", evidence }) => ({
    id,
    text,
    model,
    evidence,
    forgotten: true,
  }));
  const others = found.lessons.filter(({ id }) => !ids.includes(id));
  await writeFoundLessons(home, { ...found, lessons: [...others, ...forgotten] });
  if (!lessons.some(({ kept }) => kept)) return;
  await editKept(home, (list) => {
    list.items = list.items.filter((_, at) => !ids.includes(String(list.getIn([at, "id"]))));
  });
}

/** People edit this file too, so their comments stay. */
async function editKept(
  home: string,
  edit: (list: YAMLSeq, nodeOf: (value: unknown, flow?: boolean) => unknown) => void,
): Promise<void> {
  const file = layoutOf(home).keptLessons;
  const text = existsSync(file) ? await readText(file) : HEADER;
  const document = parseDocument<YAMLSeq, false>(text.replace(/\r\n?/g, "\n"));
  if (!isSeq(document.contents)) document.contents = document.createNode([]);
  document.contents.flow = false;
  edit(document.contents, (value, flow) => document.createNode(value, { flow }));
  await mkdir(dirname(file), { recursive: true });
  await replaceFile(file, document.toString({ lineWidth: 0 }));
}
