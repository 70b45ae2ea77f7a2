import { basename, dirname, join, posix } from "node:path";
import { glob } from "tinyglobby";
import { z } from "zod";
import { parseInput } from "../../domain/parse.ts";
import { shellWord } from "../../domain/words.ts";
import { readYaml } from "../../store/yaml.ts";
import { checksOf, type Grader, graderSchema } from "./claude-graders.ts";
import { readMarkdown, readProse } from "./front-matter.ts";
import { cannotImport, copyOf, exists, type Importer, leftOut, type Mapped, pathIn, scriptsOf } from "./importer.ts";

const settingsSchema = z.looseObject({
  schema_version: z.unknown().optional(),
  name: z.string().optional(),
  description: z.string().optional(),
  tags: z.array(z.string()).optional(),
  prompt: z.string().optional(),
  max_turns: z.int().positive().optional(),
  timeout_seconds: z.number().positive().optional(),
  env: z.record(z.string(), z.string()).optional(),
});

const contextSchema = z.object({
  scaffold_script: z.string().optional(),
  history_file: z.string().optional(),
  add_dirs: z.array(z.string()).optional(),
});

const caseSchema = settingsSchema.extend({
  execution: settingsSchema.optional(),
  context: contextSchema.optional(),
  graders: z.array(graderSchema).optional(),
});

export const claudePlugin: Importer = {
  names: ["case.yaml", "prompt.md"],
  ownsFolder: true,
  answers: ["case.yaml", "prompt.md", "graders"],
  recognises: (file, text) =>
    ["case.yaml", "prompt.md"].includes(basename(file)) &&
    (exists(join(file, "../graders")) || basename(join(file, "../..")) === "evals" || /^graders:/m.test(text)),
  read: async (file) => [{ where: file, map: () => map(dirname(file)) }],
};

async function map(folder: string): Promise<Mapped> {
  const has = (name: string): boolean => exists(join(folder, name));
  const {
    execution,
    context = {},
    graders = [],
    ...top
  } = has("case.yaml") ? await readYaml(pathIn(folder, "case.yaml"), caseSchema) : {};
  const prose = has("prompt.md") ? await readMarkdown(pathIn(folder, "prompt.md")) : undefined;
  const settings = { ...top, ...execution, ...(prose && parseInput(settingsSchema, prose.fields ?? {}, prose.locate)) };
  if (context.history_file) throw cannotImport("It carries on a recorded conversation (`history_file`).");

  const mapped = [...graders, ...(await readGraders(folder))].map(checksOf);
  const checks = mapped.flatMap((each) => each.checks);
  // With nothing else to score, a grader that only marks the plugin's use is the measure.
  const weighted = checks.some(({ weight }) => weight !== 0)
    ? checks
    : checks.map((check) => ({ ...check, weight: 1 }));
  const { scaffold_script: script, add_dirs: folders = [] } = context;
  const scaffold = script && shellWord(posix.join("/tmp/scaffold", script));
  const reachesOut = script && (await readProse(pathIn(folder, script))).includes("../");
  return {
    id: settings.name ?? basename(folder),
    task: {
      prompt: prose?.body || settings.prompt || "",
      notes: settings.description,
      tags: settings.tags,
      caps: { turns: settings.max_turns ?? 10, seconds: settings.timeout_seconds ?? 300 },
      environment: {
        env: settings.env,
        // The script expects a plain folder, and may make a repository of it.
        ...(scaffold && { setup: `rm -rf .git && mv .scaffold /tmp/scaffold && bash ${scaffold}`, keepGitState: true }),
      },
      checks: weighted,
    },
    files: [
      ...folders.flatMap((path) => copyOf(folder, path, posix.join("workspace", path))),
      // The script may copy fixtures that lie beside it.
      ...(script ? scriptsOf(copyOf(folder, ".", "workspace/.scaffold")) : []),
    ].filter(({ path }) => !/^workspace\/(\.scaffold\/)?(graders\/|case\.yaml$|prompt\.md$)/.test(path)),
    lost: [
      ...mapped.flatMap((each) => each.lost),
      ...(reachesOut ? ["The scaffold script names ../, and only its own folder is copied."] : []),
      ...leftOut(settingsSchema, settings),
    ],
  };
}

async function readGraders(folder: string): Promise<Grader[]> {
  const graders: Grader[] = [];
  for (const path of (await glob("graders/*.md", { cwd: folder })).sort()) {
    const { fields, locate, body } = await readMarkdown(pathIn(folder, path));
    // A file with no front matter is a note. The body stands in for a pattern or for criteria.
    const fromBody = body && { pattern: body, criteria: body };
    if (fields) graders.push(parseInput(graderSchema, { name: basename(path, ".md"), ...fromBody, ...fields }, locate));
  }
  return graders;
}
