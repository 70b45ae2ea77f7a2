import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { UserError } from "./errors.ts";

/** Names the file and, where it can, the line that holds a value. */
export type Locate = (path: PropertyKey[]) => string;

const MOST_PROBLEMS = 10;

/** Checks input from outside against a schema; the error names each place and its cause. */
export function parseInput<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  where: string | Locate,
): z.output<Schema> {
  const result = schema.safeParse(value, { error: explain });
  if (result.success) return result.data;
  const locate = typeof where === "string" ? () => where : where;
  const problems = result.error.issues.slice(0, MOST_PROBLEMS).map((issue) => {
    const place = locate(issue.code === "unrecognized_keys" ? [...issue.path, ...issue.keys.slice(0, 1)] : issue.path);
    return [place, z.core.toDotPath(issue.path), issue.message].filter(Boolean).join(": ");
  });
  throw new UserError({ code: "invalid-input", message: problems.join("\n"), hint: "Correct it and run this again." });
}

export function explain(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type" && issue.input === undefined) return "is missing";
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
  return issue.keys.map((key) => `unknown key "${key}"${suggestion(key, known)}`).join("; ");
}

export function suggestion(word: string, known: readonly string[]): string {
  const nearest = known.length > 0 ? closest(word, known) : undefined;
  const near = nearest !== undefined && distance(word.toLowerCase(), nearest.toLowerCase()) <= 1 + word.length / 4;
  return near ? ` (did you mean "${nearest}"?)` : "";
}
