import { z } from "zod";
import { messageOf } from "./errors.ts";

// YAML reads `contains: 42` as a number.
const text = z.union([z.string().min(1), z.number(), z.boolean()], { error: "expected text" }).transform(String);
const glob = z.string().min(1);
const report = z.string().regex(/^(\/tmp\/|[^/\n])[^\n]*$/, "expected a path in the workspace or under /tmp");
const count = z.int().nonnegative();

const regex = text.superRefine((pattern, context) => {
  try {
    compilePattern(pattern);
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error), continue: true });
  }
});

/** `^` and `$` match at each line. A pattern may start with flags, as in `(?i)`. */
export function compilePattern(pattern: string): RegExp {
  const [prefix = "", flags = ""] = /^\(\?([imsu]+)\)/.exec(pattern) ?? [];
  return new RegExp(pattern.slice(prefix.length), [...new Set(`gm${flags}`)].join(""));
}

export const listOf = <Item>(value: Item | Item[] | undefined): Item[] =>
  value === undefined ? [] : Array.isArray(value) ? value : [value];

/** One item or a list. The type keeps both forms, so that code can build a check as a person would write it. */
const oneOrMore = <Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item> | z.output<Item>[]> =>
  z.preprocess((value) => listOf(value ?? undefined), z.array(item).min(1, "is empty"));

const common = {
  name: z.string().min(1).optional(),
  weight: z.number().nonnegative().optional(),
  disqualifying: z.boolean().optional(),
  rule: z.boolean().optional(),
  when: oneOrMore(glob).optional(),
  whenAdds: oneOrMore(regex).optional(),
};

const expectations = {
  contains: oneOrMore(text).optional(),
  notContains: oneOrMore(text).optional(),
  matches: oneOrMore(regex).optional(),
  notMatches: oneOrMore(regex).optional(),
};
export type Expectations = z.infer<z.ZodObject<typeof expectations>>;

const execution = {
  run: z.string().trim().min(1, "is empty"),
  timeout: z.number().positive().max(86_400).optional(),
  trust: oneOrMore(glob).optional(),
  per: z.string().min(1).optional(),
};
export type Execution = z.infer<z.ZodObject<typeof execution>>;

const command = z
  .strictObject({
    ...common,
    ...execution,
    ...expectations,
    exitCode: z.int().min(0).max(255).optional(),
    reward: oneOrMore(report).optional(),
    metrics: report.optional(),
    own: z.boolean().optional(),
  })
  .refine((check) => !(check.own && check.weight), "the agent's own tests cannot carry weight");

const tests = z.strictObject({
  ...common,
  ...execution,
  junit: report.optional(),
  tests: oneOrMore(text).optional(),
  skippable: oneOrMore(text).optional(),
  allowXfail: z.boolean().optional(),
});

const pattern = z
  .strictObject({
    ...common,
    ...expectations,
    in: z.enum(["answer", "diff", "transcript"]).optional(),
    file: oneOrMore(glob).optional(),
    exists: z.boolean().optional(),
    min: count.optional(),
    max: count.optional(),
  })
  .refine((check) => !check.file || !check.in || check.in === "diff", "`file` goes with `in: diff`, or without `in`")
  .refine((check) => check.exists === undefined || (check.file && !check.in), "`exists` needs `file`, and no `in`")
  .refine(
    (check) => Object.keys(expectations).some((key) => key in check) || (check.file && !check.in),
    "needs contains, notContains, matches or notMatches",
  );

const newCode = z.strictObject({
  ...common,
  neverAdds: oneOrMore(regex),
  inside: oneOrMore(regex).optional(),
  notInside: oneOrMore(regex).optional(),
  unless: oneOrMore(regex).optional(),
  ignore: oneOrMore(z.enum(["comments", "strings"])).optional(),
  file: oneOrMore(glob).optional(),
});

const answer = z.strictObject({ ...common, answer: oneOrMore(text), ignoreCase: z.boolean().optional() });

const files = z.strictObject({
  ...common,
  changed: oneOrMore(glob).optional(),
  unchanged: oneOrMore(glob).optional(),
  onlyChanged: oneOrMore(glob).optional(),
});

const keepTests = z.strictObject({
  ...common,
  keepTests: z.union([z.literal(true), oneOrMore(glob)], { error: "expected true, or the globs of the test files" }),
});

const dependencies = z.strictObject({ ...common, maxAddedDependencies: count });

const ACTIONS = ["run", "read", "edit", "search", "ask", "skill"] as const;
const stepFields = z.strictObject({
  run: regex.optional(),
  command: regex.optional(),
  read: regex.optional(),
  edit: regex.optional(),
  search: regex.optional(),
  ask: regex.optional(),
  skill: text.optional(),
  tool: text.optional(),
  input: regex.optional(),
});
export type StepPattern = z.infer<typeof stepFields> | (typeof ACTIONS)[number];
const step = z.union([z.enum(ACTIONS), stepFields.refine((fields) => Object.keys(fields).length > 0, "is empty")], {
  error: `expected one of ${ACTIONS.join(", ")}, or a step such as { run: "npm test" } or { tool: Bash }`,
});

const order = z.strictObject({
  ...common,
  step,
  before: step.optional(),
  after: step.optional(),
  strict: z.boolean().optional(),
  min: count.optional(),
  max: count.optional(),
});

// One name is not made a list, as that would change the digest of its task.
const skill = z.strictObject({
  ...common,
  skill: z.union([text, z.array(text).min(1)], "expected a name, or a list of names"),
  loads: z.boolean().optional(),
});

const label = z
  .strictObject({
    file: z.string().min(1).optional(),
    line: z.int().positive().optional(),
    endLine: z.int().positive().optional(),
    matches: regex.optional(),
  })
  .refine((finding) => finding.file || finding.matches, "needs `file` or `matches`");

const findings = z.strictObject({
  ...common,
  findings: z.array(label),
  from: z.string().min(1).optional(),
  tolerance: count.optional(),
  score: z.enum(["f1", "precision", "recall"]).optional(),
});

const rubric = z.strictObject({
  ...common,
  rubric: oneOrMore(text),
  reference: text.optional(),
  show: oneOrMore(z.enum(["answer", "diff", "steps"])).optional(),
  files: oneOrMore(glob).optional(),
});

const module = z.strictObject({
  ...common,
  use: z.string().min(1),
  with: z.record(z.string(), z.unknown()).optional(),
  timeout: execution.timeout,
  /** Of the module's text. Parsing sets it, which makes that text part of the task's digest. */
  digest: z.string().optional(),
});

/** The first kind with one of its `marks` among a check's keys is that check's kind. */
export const CHECK_KINDS = {
  module: { schema: module, marks: ["use"] },
  tests: { schema: tests, marks: ["tests", "junit"] },
  command: { schema: command, marks: ["run"] },
  answer: { schema: answer, marks: ["answer"] },
  newCode: { schema: newCode, marks: ["neverAdds"] },
  pattern: { schema: pattern, marks: ["file", ...Object.keys(expectations)] },
  files: { schema: files, marks: ["changed", "unchanged", "onlyChanged"] },
  keepTests: { schema: keepTests, marks: ["keepTests"] },
  dependencies: { schema: dependencies, marks: ["maxAddedDependencies"] },
  order: { schema: order, marks: ["step"] },
  skill: { schema: skill, marks: ["skill"] },
  findings: { schema: findings, marks: ["findings"] },
  rubric: { schema: rubric, marks: ["rubric"] },
};
