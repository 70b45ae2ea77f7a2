import { basename, dirname, join, posix } from "node:path";
import { z } from "zod";
import { digestOf } from "../../domain/digest.ts";
import { type Locate, parseInput } from "../../domain/parse.ts";
import { parseJson, readText } from "../../store/documents.ts";
import { cannotImport, copyOf, exists, type Importer, idSchema, leftOut, type Mapped } from "./importer.ts";
import { entriesOf } from "./task-list.ts";

const statement = z.union(
  [
    z.string(),
    z.object({ text: z.string() }).transform(({ text }) => text),
    z.object({ description: z.string() }).transform(({ description }) => description),
  ],
  "expected a statement for a model to judge",
);
const statements = z.array(statement).nullish();

const evalSchema = z.looseObject({
  id: idSchema,
  prompt: z.string(),
  expected_output: z.string().nullish(),
  files: z.array(z.string()).nullish(),
  expectations: statements,
  assertions: statements,
});

// BenchFlow keeps this shape under the same file name.
const caseSchema = z
  .looseObject({
    id: idSchema,
    question: z.string(),
    ground_truth: z.string().nullish(),
    expected_behavior: statements,
  })
  .transform(({ question, ground_truth, expected_behavior, ...rest }) => ({
    ...rest,
    prompt: question,
    expected_output: ground_truth,
    expectations: expected_behavior,
  }));

const triggerSchema = z.object({ query: z.string(), should_trigger: z.boolean() });

const list = z.array(z.unknown());
const fileSchema = z.object({ skill_name: z.string().optional(), evals: list.optional(), cases: list.optional() });

export const skillCreator: Importer = {
  names: ["evals.json", "*{trigger,eval_set,eval-set}*.json"],
  ownsFolder: false,
  recognises: (file, text) =>
    file.endsWith(".json") && /"(evals|cases)"\s*:\s*\[|^\s*\[[\s\S]*"should_trigger"/.test(text),

  async read(file) {
    const value = parseJson(await readText(file), file);
    const root = basename(dirname(file)) === "evals" ? dirname(dirname(file)) : dirname(file);
    const locate: Locate = ([index]) => `${file}, entry ${Number(index) + 1}`;
    if (Array.isArray(value))
      return entriesOf(value, { schema: triggerSchema, locate }, (one) => mapTrigger(one, root));
    const { skill_name: skill = basename(root), evals, cases } = parseInput(fileSchema, value, file);
    if (!evals && !cases) throw cannotImport(`${file}: evals: is missing`);
    const schema = evals ? evalSchema : caseSchema;
    return entriesOf(evals ?? cases ?? [], { schema, locate }, (one) => mapEval(one, skill, root));
  },
};

function mapEval(source: z.infer<typeof evalSchema>, skill: string, root: string): Mapped {
  const { expected_output: expected } = source;
  const criteria = [...(source.expectations ?? []), ...(source.assertions ?? [])];
  if (criteria.length === 0 && !expected)
    throw cannotImport("It has no expectations and no expected_output to judge by.");
  const inputs = (source.files ?? []).map((path) => posix.normalize(path).replace(/\/$/, ""));
  const rubric =
    criteria.length > 0
      ? { rubric: criteria, reference: expected || undefined }
      : { rubric: `The result is as described: ${expected}` };
  return {
    id: `${skill}/${source.id}`,
    task: {
      prompt: source.prompt + (inputs.length > 0 ? `\n\nInput files: ${inputs.join(", ")}` : ""),
      skill,
      checks: [{ ...rubric, show: ["answer", "diff", "steps"] }],
    },
    files: inputs.flatMap((path) => copyOf(root, path, `workspace/${path}`)),
    lost: [
      "The judge reads text only, and cannot open a binary file that the agent makes.",
      ...leftOut(evalSchema, source),
    ],
  };
}

function mapTrigger({ query, should_trigger: loads }: z.infer<typeof triggerSchema>, root: string): Mapped {
  if (!exists(join(root, "SKILL.md"))) {
    throw cannotImport("A trigger set names no skill. Put it beside the skill's SKILL.md, or in its evals/.");
  }
  const skill = basename(root);
  return {
    id: `${skill}/trigger-${digestOf(query).slice(0, 8)}`,
    task: { prompt: query, tags: ["trigger"], skill: loads ? skill : undefined, checks: [{ skill, loads }] },
    lost: [],
  };
}
