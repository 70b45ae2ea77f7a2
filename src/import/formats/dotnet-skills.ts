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
import { loadCheck, skillTestedBy, type TestedSkill } from "./checks.ts";
import {
  assertionSchema,
  checksOfAssertion,
  checksOfGrader,
  graderSchema,
  secondsSchema,
  toolChecks,
} from "./dotnet-graders.ts";
import { cannotImport, exists, type Importer, type Mapped } from "./importer.ts";
import { entriesOf, leftOut, present, SourceFolder, under } from "./source.ts";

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

export const dotnetSkills: Importer = {
  names: ["eval.{yaml,yml}", "eval.vally.yaml"],
  recognises: (file, text) =>
    /^eval\.ya?ml$/.test(basename(file)) || (/\.ya?ml$/.test(file) && /^["']?(scenarios|stimuli)["']? *:/m.test(text)),

  async read(file, { repo }) {
    const { value, locate } = parseYaml(await readText(file), file);
    const top = parseInput(fileSchema, value, locate);
    // Away from its skill, the file lies in a folder of the skill's name.
    const near = await skillTestedBy(file, repo);
    const skill = near.names.length > 0 ? near : { ...near, names: [near.name] };
    const suite = suiteOf(file, top, skill);
    if (top.stimuli)
      return entriesOf(top.stimuli, stimulusSchema, under("stimuli", locate), (one) => mapStimulus(one, suite));
    if (!top.scenarios) throw cannotImport(`${file} has neither \`scenarios\` nor \`stimuli\`.`);
    return entriesOf(top.scenarios, scenarioSchema, under("scenarios", locate), (one) => mapScenario(one, suite));
  },
};

function mapScenario(source: z.infer<typeof scenarioSchema>, suite: Suite): Mapped {
  const { copy_test_files: copiesAll, files, commands = [] } = source.setup ?? {};
  const { folder, root, skillFolder } = suite;
  const siblings = copiesAll ? readdirSync(folder).filter((name) => !/^eval\.(vally\.)?ya?ml$/.test(name)) : [];
  const listed = (files ?? []).flatMap(({ path, source, content }): NewFile[] => {
    if (source === undefined || content !== undefined) return [{ path: inWorkspace(path), content: content ?? "" }];
    const from =
      [skillFolder, folder].map((base) => resolve(base, source)).find(exists) ?? resolve(skillFolder, source);
    return root.copy(from, inWorkspace(path));
  });
  // A command may fail, as when it builds a broken project for its log. One that is not installed may not.
  const lenient = commands.map((command) => `{ sh -c ${shellWord(command)}; [ $? -ne 127 ]; }`);
  return taskOf(source, suite, {
    seconds: source.timeout,
    limits: source,
    environment: setupOf(lenient),
    checks: (source.assertions ?? []).flatMap(checksOfAssertion),
    files: [...siblings.flatMap((name) => new SourceFolder(folder).copy(name, inWorkspace(name))), ...listed],
    lost: leftOut(scenarioSchema, source),
  });
}

function mapStimulus(source: z.infer<typeof stimulusSchema>, suite: Suite): Mapped {
  const { top, folder, root } = suite;
  const environments = [top.environment, source.environment];
  const lost: string[] = [];
  const checks = source.graders.flatMap((grader) => checksOfGrader(grader, (note) => void lost.push(note)));
  const env = { ...top.environment.env, ...source.environment.env };
  return taskOf(source, suite, {
    seconds: (top.defaults ?? top.config)?.timeout ?? 120,
    limits: source.constraints,
    tags: present(...Object.values(source.tags).flat()),
    environment: {
      ...setupOf(environments.flatMap(({ commands }) => commands).map((command) => `sh -c ${shellWord(command)}`)),
      ...(Object.keys(env).length > 0 && { env }),
    },
    checks,
    files: environments
      .flatMap(({ files }) => files)
      .flatMap(({ src, dest }) => root.copy(resolve(folder, src), inWorkspace(dest))),
    lost: [
      ...lost,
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
    lost: present(
      rubric.length > 0 && "A rubric is judged as met or not, for each trial alone, and not by comparing two.",
      environment.setup && "The setup commands need their tools, such as dotnet, in `environment`.",
      ...parts.lost,
    ),
  };
}

/** The commands expect a plain folder, and may make a repository of it. */
const setupOf = (commands: string[]): Environment =>
  commands.length > 0 ? { setup: ["rm -rf .git", ...commands].join(" &&\n"), keepGitState: true } : {};

const inWorkspace = (path: string): string => posix.join("workspace", path).replace(/\/$/, "");

type Suite = ReturnType<typeof suiteOf>;

/** One eval.yaml. `skill` is missing where it tests a subagent. Its paths may not lead out of `root`. */
function suiteOf(file: string, top: z.infer<typeof fileSchema>, tested: TestedSkill) {
  const [{ name }, folder] = [tested, dirname(file)];
  const skill = name.startsWith("agent.") ? undefined : tested;
  const own = skill?.folder ?? folder;
  // tests/<plugin>/<skill>/ tests plugins/<plugin>/skills/<skill>/, and tests/<skill>/ tests skills/<skill>/.
  const inTests = !exists(join(own, "SKILL.md")) && /^(.*)\/tests\/(?:([^/]+)\/)?[^/]+\/[^/]+$/.exec(file);
  const [, repo, plugin] = inTests || [];
  const skillFolder = repo ? join(repo, plugin ? `plugins/${plugin}` : "", "skills", name) : own;
  return { top, name, skill, folder, skillFolder, root: new SourceFolder(repo || own) };
}
