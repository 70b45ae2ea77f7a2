import { z } from "zod";
import { capsSchema } from "../domain/budget.ts";
import { checkSchema } from "../domain/check.ts";
import { environmentSchema } from "../domain/environment.ts";
import { type Locate, parseInput } from "../domain/parse.ts";
import { innerPathSchema } from "../domain/paths.ts";
import { provenanceSchema, splitSchema } from "../domain/task.ts";

export const TASK_FILE = "task.yaml";

const MOST_ID_CHARACTERS = 200;

export const taskIdSchema = z
  .string()
  .max(MOST_ID_CHARACTERS)
  .regex(/^\P{Cc}*$/u, "expected an id on one line")
  .pipe(innerPathSchema);

const wordSchema = z.union([z.string().trim(), z.number().transform(String)], "expected text");
const wordsSchema = z.union([z.array(wordSchema), wordSchema.transform((word) => [word])], "expected a list of words");

const filesSchema = z.union(
  [z.string().min(1), z.record(z.string(), z.union([z.string(), z.strictObject({ from: z.string().min(1) })]))],
  "expected a folder, or paths that each map to text or to { from: path }",
);
export type Files = z.infer<typeof filesSchema>;

const innerFilesSchema = filesSchema.superRefine((files, context) => {
  for (const path of typeof files === "string" ? [] : Object.keys(files)) {
    const [issue] = innerPathSchema.safeParse(path).error?.issues ?? [];
    if (issue) context.addIssue({ code: "custom", path: [path], message: issue.message });
  }
});

/** What people write: a task.yaml, or one entry of a one-file corpus. Paths are relative to that file. */
export const taskFileSchema = z
  .strictObject({
    schemaVersion: z.literal(1, "was written by a newer evolve; upgrade to read it").optional(),
    id: wordSchema.pipe(taskIdSchema).optional().describe("Default: the task's folder, or a digest of its prompt."),
    prompt: z.string().regex(/\S/, "is empty"),
    notes: z.string().optional().describe("For people. No agent sees it."),
    repo: z.string().min(1).optional().describe("Default: the project's."),
    ref: z
      .string()
      .regex(/^[^\s-][^\n]*$/, "expected a commit, branch or tag")
      .optional()
      .describe("Start from this commit of repo."),
    split: splitSchema.optional().describe("Default: a stable split by id."),
    tags: wordsSchema.optional(),
    critical: z.boolean().optional().describe("A candidate that breaks this task is not promoted."),
    expensive: z.boolean().optional().describe("Skipped unless asked for."),
    feedback: z.boolean().optional().describe("Whether the proposer may read what the checks print. Default: true."),
    skill: z.string().optional().describe("The skill that this task is expected to need."),
    outputs: wordsSchema.optional().describe("Globs of files to keep in the result although git ignores them."),
    caps: capsSchema.optional(),
    environment: environmentSchema.optional(),
    workspace: innerFilesSchema.optional().describe("Laid over the commit and workspace/."),
    hidden: innerFilesSchema.optional().describe("Laid over hidden/."),
    solution: z
      .strictObject({
        files: innerFilesSchema.optional().describe("Laid over solution/."),
        patch: z.string().optional().describe("The text of a unified diff."),
        run: z.string().optional().describe("A shell command, run after the files and the patch."),
        answer: z.string().optional(),
      })
      .optional(),
    expected: z
      .union([z.string().regex(/\S/, "is empty"), z.number(), z.boolean()], "expected text")
      .transform(String)
      .optional()
      .describe("The answer: short for a check `answer`."),
    checks: z.array(checkSchema).optional(),
    provenance: provenanceSchema.optional(),
  })
  .refine(({ checks, expected }) => expected !== undefined || checks?.length, {
    path: ["checks"],
    error: "a task needs at least one check, or an `expected` answer",
  });
export const TASK_KEYS = Object.keys(taskFileSchema.shape);
export type TaskFile = z.output<typeof taskFileSchema>;
export type TaskFileInput = z.input<typeof taskFileSchema>;

/** A key that is left blank, or is null as in a table's export, counts as missing. */
export function parseTask(value: unknown, where: string | Locate): TaskFile {
  const isMap = value instanceof Object && !Array.isArray(value);
  const given = isMap ? Object.fromEntries(Object.entries(value).filter(([, each]) => each !== null)) : value;
  return parseInput(taskFileSchema, given ?? {}, where);
}
