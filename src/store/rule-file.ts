import { existsSync } from "node:fs";
import { join } from "node:path";
import { Document, isMap, isSeq, parseDocument } from "yaml";
import { z } from "zod";
import { type HouseRule, houseRuleSchema } from "../domain/house-rules.ts";
import { innerPathSchema } from "../domain/paths.ts";
import { readText } from "./documents.ts";
import { replaceFile } from "./durable.ts";
import { RULES_NAME } from "./layout.ts";
import { readYaml } from "./yaml.ts";

const texts = z.record(innerPathSchema, z.string());

/** A small piece of work on which a check is tried. */
export const exampleSchema = z.strictObject({
  before: texts.optional().describe("Whole files by path, before the work."),
  after: texts.optional().describe("Whole files by path, that the work adds or changes."),
  steps: z
    .array(z.partialRecord(z.enum(["run", "read", "edit", "search", "ask"]), z.string()))
    .optional()
    .describe('What the agent did, in order, such as {"edit": "src/a.py"} and {"run": "make test"}.'),
  answer: z.string().optional().describe("The agent's last message."),
});
export type Example = z.infer<typeof exampleSchema>;

/** With a lesson's id after it, the `source` of a rule that was made from that lesson. */
export const LESSON_SOURCE = "lesson ";

const listedRuleSchema = z
  .strictObject({
    name: z.string().min(1),
    /** A target's path, or `lesson ID`. */
    source: z.string().optional(),
    text: z.string().optional(),
    writtenBy: z.string().optional(),
    /** Why it has no check in force. */
    off: z.union([z.string(), z.boolean()]).optional(),
    validated: z.string().optional(),
    check: z.record(z.string(), z.unknown()).optional(),
    breaks: z.array(exampleSchema).default([]),
    keeps: z.array(exampleSchema).default([]),
  })
  .superRefine(({ off, check }, context) => {
    if (off) return;
    if (!check) return context.addIssue("needs a `check`, or `off` with the reason why it has none");
    for (const issue of houseRuleSchema.safeParse(check).error?.issues ?? [])
      context.addIssue({ ...issue, path: ["check", ...issue.path] });
  });
export type ListedRule = z.infer<typeof listedRuleSchema>;

const ruleFileSchema = z
  .preprocess(
    (written) => written ?? {},
    z.strictObject({
      rules: z.preprocess((rules) => rules ?? [], z.array(listedRuleSchema)),
      /** The digest of each source as the writer last read it. */
      read: z.preprocess((read) => read ?? {}, z.record(z.string(), z.coerce.string())),
    }),
  )
  .superRefine(({ rules }, context) => {
    for (const [at, { name }] of rules.entries())
      if (rules.findIndex((rule) => rule.name === name) < at)
        context.addIssue({ code: "custom", path: ["rules", at, "name"], message: `two rules are called ${name}` });
  });
export type RuleFile = z.infer<typeof ruleFileSchema>;

export async function readRuleFile(home: string): Promise<RuleFile> {
  const file = join(home, RULES_NAME);
  return existsSync(file) ? readYaml(file, ruleFileSchema) : { rules: [], read: {} };
}

export const houseRulesIn = ({ rules }: Pick<RuleFile, "rules">): HouseRule[] =>
  rules.filter(({ off }) => !off).map(({ name, check }) => houseRuleSchema.parse({ ...check, name }));

const HEADING = ` House rules that a model wrote for \`evolve corpus rules\`. Review them as you would review code.
 A check stays in force when its rule leaves the instructions. To switch one off, add \`off: REASON\` to it.
 After an edit, \`evolve corpus rules --check\` validates them again.`;

/** The entries that are there keep their values and their comments. */
export async function addToRuleFile(home: string, { rules, read }: RuleFile): Promise<void> {
  const file = join(home, RULES_NAME);
  const document: Document = existsSync(file)
    ? parseDocument((await readText(file)).replace(/\r\n?/g, "\n"))
    : new Document();
  if (!isMap(document.contents)) {
    document.contents = document.createNode({});
    document.commentBefore ??= HEADING;
  }
  if (!isSeq(document.get("rules")) || document.toJS().rules.length === 0)
    document.set("rules", document.createNode([]));
  for (const { breaks, keeps, ...rule } of rules) {
    const entry = document.createNode(
      { ...rule, ...(rule.check && { breaks, keeps }) },
      { aliasDuplicateObjects: false },
    );
    document.addIn(["rules"], Object.assign(entry, { spaceBefore: document.hasIn(["rules", 0]) }));
  }
  document.set("read", { ...document.toJS().read, ...read });
  await replaceFile(file, document.toString({ lineWidth: 0 }));
}
