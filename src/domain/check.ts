import { z } from "zod";
import { CHECK_KINDS, listOf } from "./check-kinds.ts";
import { UserError } from "./errors.ts";
import type { Json } from "./json.ts";
import { registry } from "./modules.ts";
import { explain, suggestion } from "./parse.ts";

type Kinds = typeof CHECK_KINDS;
export type CheckKind = keyof Kinds;
export type CheckOf<Kind extends CheckKind> = z.infer<Kinds[Kind]["schema"]>;
/** A check as it is written. It names no kind: its keys tell which one it is. */
export type CheckSpec = CheckOf<CheckKind>;

const KINDS = Object.keys(CHECK_KINDS) as CheckKind[];
const MARKS = KINDS.flatMap((kind) => CHECK_KINDS[kind].marks);

/** What other tools call the same things. */
const OTHER_NAMES = new Map(
  Object.entries({
    command: "run",
    cmd: "run",
    script: "run",
    regex: "matches",
    pattern: "matches",
    equals: "answer",
    judge: "rubric",
    order: "step",
    diff: "in: diff",
  }),
);

export const kindOf = (check: object): CheckKind | undefined =>
  KINDS.find((kind) => CHECK_KINDS[kind].marks.some((key) => key in check));

// A union would report the problems of every kind. Choosing the kind first leaves those that the author needs.
export const checkSchema = z.unknown().transform((check, context): CheckSpec => {
  const isMap = typeof check === "object" && check !== null && !Array.isArray(check);
  const kind = isMap ? kindOf(check) : undefined;
  if (!kind) {
    context.addIssue(isMap ? unknownKind(Object.keys(check)) : "expected a check, such as `- run: sh check.sh`");
    return z.NEVER;
  }
  const parsed = CHECK_KINDS[kind].schema.safeParse(check, { error: explain });
  for (const issue of parsed.error?.issues ?? []) context.addIssue({ ...issue });
  const { rule, when, whenAdds, weight = 0 } = parsed.data ?? {};
  if ((when || "per" in Object(check)) && !rule)
    context.addIssue("`when` and `per` are for house rules: add `rule: true`");
  if (whenAdds && !rule) context.addIssue("`whenAdds` is for house rules: add `rule: true`");
  if (rule && weight > 1) context.addIssue("a house rule's `weight` is the share of the score that it costs: 0 to 1");
  if (!parsed.data || !("use" in parsed.data)) return parsed.data ?? z.NEVER;
  const { use, with: options = {} } = parsed.data;
  const problem = MODULE_CHECKS.all().has(use)
    ? MODULE_CHECKS.get(use).problem?.(options)
    : MODULE_CHECKS.whyUnknown(use);
  if (problem) context.addIssue(problem);
  return { ...parsed.data, digest: MODULE_CHECKS.digestOf(use) };
});

/** What a module says of its check, beside how to grade. */
export interface CheckTraits {
  /** What it looks at other than files. Without these, it can judge a task's solution as well as a trial. */
  reads?: ("answer" | "transcript")[];
  /** What is wrong with a task's `with`, if anything. It is asked when the task is read. */
  problem?(options: Json): string | undefined;
}
const MODULE_CHECKS = registry<CheckTraits>("checks", {});

/** Throws unless this process has the very modules with which these checks were read. */
export function requireModules(checks: readonly CheckSpec[]): void {
  for (const check of checks) {
    if (!("use" in check) || MODULE_CHECKS.digestOf(check.use) === check.digest) continue;
    const message = `The module that adds the check ${check.use} is not loaded here, or its text is not the run's.`;
    throw new UserError({ code: "no-module", message, hint: "Start each worker with --module and the same file." });
  }
}

/** Whether a check looks at the agent's answer, or at its transcript. */
export function reads(check: CheckSpec, part: "answer" | "transcript"): boolean {
  if ("use" in check) return MODULE_CHECKS.get(check.use).reads?.includes(part) ?? false;
  if ("rubric" in check) return listOf(check.show ?? "answer").includes(part === "answer" ? part : "steps");
  if ("in" in check) return check.in === part;
  if (part === "transcript") return "step" in check || "skill" in check;
  if ("findings" in check) return !check.from;
  return "answer" in check || (kindOf(check) === "pattern" && !("file" in check));
}

function unknownKind(keys: string[]): string {
  const borrowed = keys.find((key) => OTHER_NAMES.has(key));
  if (borrowed) return `unknown check "${borrowed}": write it as "${OTHER_NAMES.get(borrowed)}"`;
  const misspelt = keys.find((key) => suggestion(key, MARKS));
  if (misspelt) return `unknown check "${misspelt}"${suggestion(misspelt, MARKS)}`;
  return `this is no kind of check: it needs one of the keys ${MARKS.join(", ")}`;
}

/** One thing that a check found wrong, as plain text. */
export const checkFailureSchema = z.object({
  /** The test that failed, if the check ran tests. Otherwise the failure is that of the check's own rule. */
  test: z.string().optional(),
  kind: z.string(),
  expected: z.string().optional(),
  got: z.string().optional(),
});
export type CheckFailure = z.infer<typeof checkFailureSchema>;

/** The kind of failure of an `answer` check. */
export const WRONG_ANSWER = "wrong answer";

export const checkResultSchema = z.object({
  name: z.string(),
  score: z.number().min(0).max(1),
  feedback: z.string(),
  /** Any further numbers that the check emitted. */
  metrics: z.record(z.string(), z.number()).optional(),
  failures: z.array(checkFailureSchema).optional(),
  /** It has no weight and does not disqualify, so it bears on no score. */
  advisory: z.literal(true).optional(),
  /** Only a house rule has this. One that had no occasion was not run, and has a score of 1. */
  rule: z.enum(["kept", "broken", "no-occasion"]).optional(),
  /** Why the check gave no result, such as a runner that is missing. The agent's work may be the cause. */
  unrunnable: z.string().optional(),
  /** It hung or broke off before it had a result. The task is then failed, whatever the other checks say. */
  crashed: z.literal(true).optional(),
});
export type CheckResult = z.infer<typeof checkResultSchema>;
