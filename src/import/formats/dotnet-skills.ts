import { readdirSync } from "node:fs";
import { basename, dirname, join, posix, resolve } from "node:path";
import { z } from "zod";
import type { NewFile } from "../../corpus/write.ts";
import type { CheckSpec } from "../../domain/check.ts";
import type { Environment } from "../../domain/environment.ts";
import { parseInput } from "../../domain/parse.ts";
import { shellWord } from "../../domain/words.ts";
import { readText } from "../../store/documents.ts";
import { parseYaml } from "../../store/yaml.ts";
import {
  assertionSchema,
  checksOfAssertion,
  checksOfGrader,
  graderSchema,
  secondsSchema,
  toolChecks,
} from "./dotnet-graders.ts";
import { cannotImport, copyOf, exists, type Importer, leftOut, type Mapped, tagsOf } from "./importer.ts";
import { loadCheck, type Skill, skillTestedBy } from "./skill.ts";
import { entriesOf } from "./task-list.ts";

const texts = z
  .array(z.string())
  .nullish()
  .transform((list) => list ?? []);
const limitsSchema = z.looseObject({
  expect_tools: texts,
  reject_tools: texts,
  max_turns: z.int().positive().optional(),
});
const commonSchema = z.looseObject({
  name: z.string().min(1),
  prompt: z.string(),
  rubric: texts,
  expect_activation: z.boolean().default(true),
});

/** The repository's first format, which its skill-validator reads. */
const scenarioSchema = commonSchema.extend({
  ...limitsSchema.shape,
  timeout: z.coerce.number().positive().default(120),
  assertions: z.array(assertionSchema).nullish(),
  setup: z
    .object({
      copy_test_files: z.boolean().optional(),
      files: z
        .array(z.object({ path: z.string(), source: z.string().optional(), content: z.string().optional() }))
        .nullish(),
      commands: texts,
    })
    .nullish(),
});

const environmentSchema = z.looseObject({
  files: z.array(z.object({ src: z.string(), dest: z.string() })).default([]),
  commands: texts,
  env: z.record(z.string(), z.coerce.string()).optional(),
  git: z.never("a start state from git cannot be imported").optional(),
});

/** Its later format, which Vally reads. */
const stimulusSchema = commonSchema.extend({
  turns: z.never("a conversation of several turns cannot be imported").optional(),
  tags: z.record(z.string(), z.union([z.string(), z.array(z.string())])).default({}),
  environment: environmentSchema.prefault({}),
  graders: z.array(graderSchema).default([]),
  constraints: limitsSchema.prefault({}),
});

const timeoutSchema = z.object({ timeout: secondsSchema.optional() }).optional();
const fileSchema = z.looseObject({
  name: z.unknown().optional(),
  description: z.unknown().optional(),
  type: z.unknown().optional(),
  scenarios: z.array(z.unknown()).optional(),
  stimuli: z.array(z.unknown()).optional(),
  defaults: timeoutSchema,
  config: timeoutSchema,
  environment: environmentSchema.prefault({}),
});

/** One eval.yaml. `skill` is missing where it tests a subagent. */
interface Suite {
  file: string;
  top: z.infer<typeof fileSchema>;
  name: string;
  skill?: Skill;
}

export const dotnetSkills: Importer = {
  names: ["eval.{yaml,yml}", "eval.vally.yaml"],
  ownsFolder: false,
  recognises: (file, text) =>
    /^eval\.ya?ml$/.test(basename(file)) || (/\.ya?ml$/.test(file) && /^["']?(scenarios|stimuli)["']? *:/m.test(text)),

  async read(file, { repo }) {
    const { value, locate } = parseYaml(await readText(file), file);
    const top = parseInput(fileSchema, value, locate);
    // Away from its skill, the file lies in a folder of the skill's name.
    const near = await skillTestedBy(file, repo);
    const skill = near.names.length > 0 ? near : { ...near, names: [near.name] };
    const suite = { file, top, name: skill.name, skill: skill.name.startsWith("agent.") ? undefined : skill };
    const under = (key: string) => (path: PropertyKey[]) => locate([key, ...path]);
    if (top.stimuli)
      return entriesOf(top.stimuli, { schema: stimulusSchema, locate: under("stimuli") }, (one) =>
        mapStimulus(one, suite),
      );
    if (!top.scenarios) throw cannotImport(`${file} has neither \`scenarios\` nor \`stimuli\`.`);
    return entriesOf(top.scenarios, { schema: scenarioSchema, locate: under("scenarios") }, (one) =>
      mapScenario(one, suite),
    );
  },
};

function mapScenario(source: z.infer<typeof scenarioSchema>, suite: Suite): Mapped {
  const { copy_test_files: copiesAll, files, commands = [] } = source.setup ?? {};
  const folder = dirname(suite.file);
  const siblings = copiesAll ? readdirSync(folder).filter((name) => !/^eval\.(vally\.)?ya?ml$/.test(name)) : [];
  const { root, skillFolder } = placesOf(suite);
  const listed = (files ?? []).flatMap(({ path, source, content }): NewFile[] => {
    if (source === undefined || content !== undefined) return [{ path: inWorkspace(path), content: content ?? "" }];
    const from =
      [skillFolder, folder].map((base) => resolve(base, source)).find(exists) ?? resolve(skillFolder, source);
    return copyOf(root, from, inWorkspace(path));
  });
  // A command may fail, as when it builds a broken project for its log. One that is not installed may not.
  const lenient = commands.map((command) => `{ sh -c ${shellWord(command)}; [ $? -ne 127 ]; }`);
  return taskOf(source, suite, {
    seconds: source.timeout,
    limits: source,
    environment: setupOf(lenient),
    checks: (source.assertions ?? []).flatMap(checksOfAssertion),
    files: [...siblings.flatMap((name) => copyOf(folder, name, inWorkspace(name))), ...listed],
    lost: leftOut(scenarioSchema, source),
  });
}

function mapStimulus(source: z.infer<typeof stimulusSchema>, suite: Suite): Mapped {
  const { top, file } = suite;
  const environments = [top.environment, source.environment];
  const graded = source.graders.map(checksOfGrader);
  const { root } = placesOf(suite);
  const env = { ...top.environment.env, ...source.environment.env };
  return taskOf(source, suite, {
    seconds: (top.defaults ?? top.config)?.timeout ?? 120,
    limits: source.constraints,
    tags: tagsOf(...Object.values(source.tags).flat()),
    environment: {
      ...setupOf(environments.flatMap(({ commands }) => commands).map((command) => `sh -c ${shellWord(command)}`)),
      ...(Object.keys(env).length > 0 && { env }),
    },
    checks: graded.flatMap(({ checks }) => checks),
    files: environments
      .flatMap(({ files }) => files)
      .flatMap(({ src, dest }) => copyOf(root, resolve(dirname(file), src), inWorkspace(dest))),
    lost: [
      ...graded.flatMap(({ lost }) => lost),
      ...leftOut(fileSchema, top),
      ...leftOut(stimulusSchema, source),
      ...leftOut(limitsSchema, source.constraints, "constraints."),
      ...environments.flatMap((environment) => leftOut(environmentSchema, environment, "environment.")),
    ],
  });
}

interface Parts extends Pick<Mapped, "files" | "lost"> {
  seconds: number;
  limits: z.infer<typeof limitsSchema>;
  tags?: string[];
  environment: Environment;
  checks: CheckSpec[];
}

function taskOf(source: z.infer<typeof commonSchema>, { name, skill }: Suite, parts: Parts): Mapped {
  const { rubric, expect_activation: loads } = source;
  const { limits, environment } = parts;
  const judged: CheckSpec[] =
    rubric.length > 0 ? [{ rubric, show: ["answer", "diff", "steps"], weight: rubric.length }] : [];
  const checks = [...parts.checks, ...toolChecks(limits.expect_tools, limits.reject_tools), ...judged];
  const dormant = skill && !loads ? [{ ...loadCheck(skill.names, false), disqualifying: true }] : [];
  const slug = source.name.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return {
    id: `${name}/${slug.join("-").slice(0, 120)}`,
    task: {
      prompt: source.prompt.trim(),
      tags: parts.tags,
      skill: loads ? skill?.name : undefined,
      caps: { seconds: parts.seconds, turns: limits.max_turns },
      environment,
      checks: [...checks, ...dormant],
    },
    files: parts.files,
    lost: [
      ...(rubric.length > 0
        ? ["A rubric is judged as met or not, for each trial alone, and not by comparing two."]
        : []),
      ...(environment.setup ? ["The setup commands need their tools, such as dotnet, in `environment`."] : []),
      ...parts.lost,
    ],
  };
}

/** The commands expect a plain folder, and may make a repository of it. */
const setupOf = (commands: string[]): Environment =>
  commands.length > 0 ? { setup: ["rm -rf .git", ...commands].join(" &&\n"), keepGitState: true } : {};

const inWorkspace = (path: string): string => posix.join("workspace", path).replace(/\/$/, "");

/** tests/<plugin>/<skill>/ tests plugins/<plugin>/skills/<skill>/, and tests/<skill>/ tests skills/<skill>/. */
function placesOf({ file, name, skill }: Suite): { root: string; skillFolder: string } {
  const [, root, plugin] = /^(.*)\/tests\/(?:([^/]+)\/)?[^/]+\/[^/]+$/.exec(file) ?? [];
  const own = skill?.folder ?? dirname(file);
  if (!root || exists(join(own, "SKILL.md"))) return { root: own, skillFolder: own };
  return { root, skillFolder: join(root, plugin ? `plugins/${plugin}` : "", "skills", name) };
}
