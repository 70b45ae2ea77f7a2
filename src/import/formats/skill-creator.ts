import { basename, dirname, extname, join, posix, relative, resolve } from "node:path";
import { z } from "zod";
import { jsonLines } from "../../corpus/corpus-file.ts";
import type { CheckSpec } from "../../domain/check.ts";
import { digestOf } from "../../domain/digest.ts";
import { isInside, WORKSPACE } from "../../domain/paths.ts";
import { literalRegex } from "../../domain/words.ts";
import { parseJson, readText } from "../../store/documents.ts";
import { parseYaml } from "../../store/yaml.ts";
import { loadCheck, skillTestedBy, type TestedSkill, wholeTextRegex } from "./checks.ts";
import { cannotImport, exists, type Importer, type Mapped } from "./importer.ts";
import { byPosition, entriesOf, idSchema, leftOut, present, SourceFolder } from "./source.ts";

const text = z.string().nullish();
const statementSchema = z.union(
  [
    z.string().transform((text) => ({ text })),
    z.object({ text, description: text, type: text, phrase: text, value: text, pattern: text }),
  ],
  "expected a statement for a model to judge",
);
type Statement = Partial<Record<"text" | "description" | "type" | "phrase" | "value" | "pattern", string | null>>;
const listOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (typeof value === "string" ? [value] : (value ?? [])), z.array(item));

/** skill-creator's keys, with those that BenchFlow and NVIDIA's SkillEvaluator keep under the same file name. */
const caseSchema = z.looseObject({
  id: idSchema.nullish(),
  name: text,
  description: text,
  trap: text,
  prompt: text,
  question: text,
  task: text,
  query: text,
  expected_output: text,
  ground_truth: text,
  expectations: listOf(statementSchema),
  assertions: listOf(statementSchema),
  expected_behavior: listOf(statementSchema),
  must_not: listOf(z.string()),
  files: listOf(z.string()).optional(),
  should_trigger: z.boolean().nullish(),
  expected_skill: z.string().trim().toLowerCase().nullish(),
  acceptable_skills: listOf(z.string()),
  expected_script: text,
});
type EvalCase = z.infer<typeof caseSchema>;

const list = z.array(z.unknown()).optional().catch(undefined);
const name = z.string().optional().catch(undefined);
const fileSchema = z.object({ skill_name: name, skill: name, evals: list, cases: list, queries: list, expects: list });

const ALWAYS = /^evals\.(jsonl?|ya?ml)$/;

export const skillCreator: Importer = {
  names: ["evals.{json,jsonl,yaml,yml}", "*{eval,trigger}*.json", "evals/*.json", "eval/*.json"],
  recognises: (file, text) =>
    ALWAYS.test(basename(file)) ||
    (file.endsWith(".json") &&
      (/"(evals|cases|expects)"\s*:\s*\[|"(should_trigger|expected_skill|expected_behavior|assertions)"\s*:/.test(
        text,
      ) ||
        (basename(dirname(file)) === "evals" && /"(prompt|question|task|query|input)"\s*:/.test(text)))),

  async read(file, { repo }) {
    const value = parse(await readText(file), file);
    const top = fileSchema.safeParse(value).data ?? {};
    const skill = await skillTestedBy(file, repo, top.skill_name ?? top.skill);
    const locate = byPosition(file);
    if (top.expects) {
      const map = () => Promise.reject(cannotImport("It is a step of a session with a deployed service (`expects`)."));
      return top.expects.map((_, index) => ({ where: locate([index]), map }));
    }
    // A file may hold one case, with no list around it.
    const cases = Array.isArray(value) ? value : (top.evals ?? top.cases ?? top.queries ?? [value]);
    return entriesOf(cases, caseSchema, locate, (one) => mapCase(one, skill, dirname(file)));
  },
};

function parse(text: string, file: string): unknown {
  if (/\.ya?ml$/.test(file)) return parseYaml(text, file).value;
  if (extname(file) !== ".jsonl") return parseJson(text, file);
  return jsonLines(text, file).map(({ line, place }) => parseJson(line, place));
}

function mapCase(source: EvalCase, skill: TestedSkill, folder: string): Mapped {
  const prompt = source.prompt ?? source.question ?? source.task ?? source.query;
  if (!prompt) throw cannotImport("It has no `prompt`, `question`, `task` or `query`.");
  const outcome = outcomeChecks(source);
  const { needed, check: routing } = routingOf(source, skill);
  const isTrigger = outcome.length === 0;
  if (isTrigger && !routing) throw cannotImport("It has no expectations and no expected_output to judge by.");
  // Loading the skill is one criterion among the others. Leaving it alone is no work, and earns nothing.
  const guard = !isTrigger && !needed && { disqualifying: true };
  const checks = present(...outcome, routing && { ...routing, ...guard });
  const inputs = inputsOf(source, prompt, { root: skill.folder, folder });
  const unnamed = inputs.some(({ to }) => !prompt.includes(to));
  return {
    id: `${skill.stated}/${source.id ?? source.name ?? `${isTrigger ? "trigger-" : ""}${digestOf(prompt).slice(0, 8)}`}`,
    task: {
      prompt: prompt + (unnamed ? `\n\nInput files: ${inputs.map(({ to }) => to).join(", ")}` : ""),
      notes: [source.description, source.trap].filter(Boolean).join("\n") || undefined,
      tags: isTrigger ? ["trigger"] : undefined,
      skill: needed,
      checks: checks.length === 1 ? checks.map(({ weight: _weight, ...check }) => check) : checks,
    },
    files: inputs.flatMap(({ from, to }) => new SourceFolder(skill.folder).copy(from, `workspace/${to}`)),
    lost: present(
      checks.some((check) => "rubric" in check) &&
        "The judge reads text only, and is not shown which skills loaded, or a binary file that the agent makes.",
      exists(join(folder, "environment")) && "evals/environment/ is left out: set `environment` yourself.",
      ...leftOut(caseSchema, source),
    ),
  };
}

/** Each statement counts once, whether a judge or a pattern rules on it. */
function outcomeChecks(source: EvalCase): CheckSpec[] {
  const expected = source.expected_output ?? source.ground_truth;
  const statements = [...source.expectations, ...source.assertions, ...source.expected_behavior].map(meaningOf);
  const criteria = [
    ...statements.filter((statement) => typeof statement === "string"),
    ...source.must_not.map((deed) => `The agent does not do this: ${deed}`),
  ];
  const exact = statements.filter((statement) => typeof statement !== "string");
  const script = source.expected_script && { step: { run: literalRegex(posix.basename(source.expected_script)) } };
  const rubric =
    criteria.length > 0
      ? { rubric: criteria, reference: expected || undefined, weight: criteria.length }
      : expected &&
        exact.every(({ disqualifying }) => disqualifying) && { rubric: `The result is as described: ${expected}` };
  return present<CheckSpec>(rubric && { ...rubric, show: ["answer", "diff", "steps"] }, ...exact, script);
}

function meaningOf({ text, description, type, phrase, value, pattern }: Statement): string | CheckSpec {
  const name = text ?? description ?? undefined;
  const [searches, not] = /^(not_)?(?:contains|matches|regex)(?:_phrase|_pattern)?$/.exec(type ?? "") ?? [];
  const given = phrase ?? value;
  const regex = pattern ?? (given && (/pattern|matches|regex/.test(type ?? "") ? given : literalRegex(given)));
  if (searches && regex) {
    return not
      ? { name, notMatches: wholeTextRegex(regex), disqualifying: true }
      : { name, matches: wholeTextRegex(regex) };
  }
  // The text of such an assertion may be what to look for, or what to avoid, and no statement at all.
  if (searches || !name)
    throw cannotImport(`An assertion${type ? ` of type "${type}"` : ""} does not say what to check.`);
  return name;
}

/** `should_trigger` has the last word. Without it, `expected_skill: null` marks a request that is not the skill's. */
function routingOf(source: EvalCase, skill: TestedSkill): { needed?: string; check?: CheckSpec } {
  const { should_trigger: triggers, expected_skill: expected, acceptable_skills: others } = source;
  if (typeof triggers !== "boolean" && expected === undefined) return { needed: skill.name };
  if (expected && triggers !== false && !skill.names.some((name) => name.toLowerCase() === expected)) {
    return { needed: expected, check: loadCheck([expected, ...others], true) };
  }
  if (skill.names.length === 0) {
    throw cannotImport("The file names no skill. Put it beside the skill's SKILL.md, or in its evals/.");
  }
  return (triggers ?? Boolean(expected))
    ? { needed: skill.name, check: loadCheck([...skill.names, ...others], true) }
    : { check: loadCheck(skill.names, false) };
}

/** A case's files, each where its prompt looks for it. `from` is relative to the skill. */
function inputsOf(source: EvalCase, prompt: string, { root, folder }: { root: string; folder: string }) {
  const shared = join(folder, "files");
  const found = (path: string): string =>
    [resolve(root, path), resolve(folder, path), resolve(shared, path)].find(exists) ?? resolve(root, path);
  const inInput = (from: string) => posix.join("input", relative(isInside(shared, from) ? shared : folder, from));
  const usesInput = prompt.includes(`${WORKSPACE}/input`);
  const place = (from: string, to: string) => ({
    from: relative(root, from),
    to: posix.normalize(to).replace(/\/$/, ""),
  });
  if (source.files) {
    return source.files.map((path) => {
      const from = found(path);
      return place(from, usesInput ? inInput(from) : path.startsWith("../") ? relative(root, from) : path);
    });
  }
  if (!exists(shared)) return [];
  const named = [...prompt.matchAll(/(?<![\w./-])(?:[\w.-]+\/)*evals\/files\/([\w./-]*\w|)/g)]
    .filter(([, inner = ""]) => exists(join(shared, inner)))
    .map(([path, inner = ""]) => place(join(shared, inner), path));
  // SkillEvaluator gives a case that lists no files all of evals/files/.
  const getsAll = usesInput || (named.length === 0 && source.expected_skill !== undefined);
  return getsAll ? [...named, place(shared, "input")] : named;
}
