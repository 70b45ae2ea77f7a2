import { closest, distance } from "fastest-levenshtein";
import { z } from "zod";
import { UserError } from "./errors.ts";
import { clip } from "./words.ts";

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

/** Says it in the words of someone who writes YAML. What it leaves unsaid, zod says well enough. */
export function explain(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case "invalid_type":
      return issue.input === undefined ? "is missing" : wrongType(issue.expected, issue.input);
    case "invalid_value": {
      const allowed = issue.values.map(String);
      if (issue.input === undefined) return `is missing; expected ${allowed.join(" or ")}`;
      const near = typeof issue.input === "string" ? suggestion(issue.input, allowed) : "";
      return `expected ${allowed.join(" or ")}, but found ${shown(issue.input)}${near}`;
    }
    case "too_small":
      if (issue.origin === "number") return `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}`;
      return issue.minimum === 1 ? "is empty" : undefined;
    case "too_big":
      if (issue.origin === "number") return `must be ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}`;
      return issue.origin === "string" ? `is longer than ${issue.maximum} characters` : undefined;
    case "invalid_format":
      return issue.format === "url" ? "expected an address that starts with http:// or https://" : undefined;
    case "invalid_key":
      return issue.issues[0]?.message;
    case "unrecognized_keys": {
      const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
      return issue.keys.map((key) => `unknown key "${key}"${suggestion(key, known)}`).join("; ");
    }
    default:
      return undefined;
  }
}

const TYPES: Record<string, string> = {
  array: "a list",
  boolean: "true or false",
  int: "a whole number",
  number: "a number",
  object: "keys and values",
  record: "keys and values",
  string: "text",
};

function wrongType(expected: string, found: unknown): string {
  const problem = `expected ${TYPES[expected] ?? expected}, but found ${shown(found)}`;
  if (found === null) return problem;
  if (expected === "array") return `${problem}; put it in [ ], or start each entry with "- "`;
  return expected === "string" ? `${problem}; put it in quotes` : problem;
}

function shown(value: unknown): string {
  if (value === null) return "nothing";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "keys and values";
  return typeof value === "string" ? JSON.stringify(clip(value, 40)) : String(value);
}

export function suggestion(word: string, known: readonly string[]): string {
  const nearest = known.length > 0 ? closest(word.toLowerCase(), known) : undefined;
  const near = nearest !== undefined && distance(word.toLowerCase(), nearest.toLowerCase()) <= 1 + word.length / 4;
  return near ? ` (did you mean "${nearest}"?)` : "";
}
