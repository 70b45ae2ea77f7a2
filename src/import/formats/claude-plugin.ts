import { basename, join, posix } from "node:path";
import { glob } from "tinyglobby";
import { z } from "zod";
import type { CheckSpec } from "../../domain/check.ts";
import type { StepPattern } from "../../domain/check-kinds.ts";
import { parseInput } from "../../domain/parse.ts";
import { shellWord } from "../../domain/words.ts";
import { readYaml } from "../../store/yaml.ts";
import { type Lose, wholeTextRegex } from "./checks.ts";
import { cannotImport, exists, type Importer, type Mapped } from "./importer.ts";
import { folderReader, leftOut, present, type SourceFolder, scriptsOf, type TaskSource } from "./source.ts";

const common = z.object({ name: z.string().optional(), weight: z.number().default(1), arm: z.string().optional() });
const target = z
  .union([z.enum(["last_message", "trace", "files", "mock_calls"]), z.object({ path: z.string() })])
  .default("last_message");
const call = z.object({ tool: z.string(), input_match: z.string().optional() });
const callOrTool = z.union([z.string().transform((tool) => ({ tool })), call]);

const graderSchema = z.discriminatedUnion("type", [
  common.extend({
    type: z.literal("regex"),
    pattern: z.union([z.string(), z.number().transform(String)], "expected a pattern"),
    flags: z.string().default(""),
    match: z
      .string()
      .regex(/^(contains|not_contains|count:\d+)$/)
      .default("contains"),
    target,
  }),
  common.extend({ type: z.literal("tool_used"), ...call.shape, min: z.int().optional(), max: z.int().optional() }),
  common.extend({ type: z.literal("tool_order"), before: callOrTool, after: callOrTool }),
  common.extend({ type: z.literal("file_exists"), path: z.string(), exists: z.boolean().default(true) }),
  common.extend({ type: z.literal("llm"), criteria: z.string(), focus: target }),
  common.extend({ type: z.literal("baseline") }),
]);
type PluginGrader = z.infer<typeof graderSchema>;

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
  read: folderReader(map),
};

async function map({ folder }: TaskSource): Promise<Mapped> {
  const { has } = folder;
  const stated = has("case.yaml") ? await readYaml(folder.path("case.yaml"), caseSchema) : {};
  const { execution, context = {}, graders = [], ...top } = stated;
  const prose = has("prompt.md") ? await folder.readMarkdown("prompt.md") : undefined;
  const settings = { ...top, ...execution, ...(prose && parseInput(settingsSchema, prose.fields ?? {}, prose.locate)) };
  if (context.history_file) throw cannotImport("It resumes a recorded conversation (`history_file`).");

  const lost: string[] = [];
  const checks = [...graders, ...(await readGraders(folder))].flatMap((grader) => {
    const check = checkOf(grader, (note) => void lost.push(note));
    // In a comparison, these show that the plugin was used and are not scored.
    const marksUse = grader.arm ? grader.arm === "with-only" : grader.type === "tool_used" && grader.tool === "Skill";
    return check ? [{ name: grader.name, ...check, weight: marksUse ? 0 : grader.weight }] : [];
  });
  // With nothing else to score, a grader that only marks the plugin's use is the measure.
  if (checks.every(({ weight }) => weight === 0)) for (const check of checks) check.weight = 1;
  const { scaffold_script: script, add_dirs: folders = [] } = context;
  const scaffold = script && shellWord(posix.join("/tmp/scaffold", script));
  const reachesOut = script && (await folder.readProse(script)).includes("../");
  return {
    id: settings.name ?? basename(folder.root),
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
      checks,
    },
    files: [
      ...folders.flatMap((path) => folder.copy(path, posix.join("workspace", path))),
      // The script may copy fixtures that lie beside it.
      ...(script ? scriptsOf(folder.copy(".", "workspace/.scaffold")) : []),
    ].filter(({ path }) => !/^workspace\/(\.scaffold\/)?(graders\/|case\.yaml$|prompt\.md$)/.test(path)),
    lost: present(
      ...lost,
      reachesOut && "The scaffold script names ../, and only its own folder is copied.",
      ...leftOut(settingsSchema, settings),
    ),
  };
}

async function readGraders(folder: SourceFolder): Promise<PluginGrader[]> {
  const graders: PluginGrader[] = [];
  for (const path of (await glob("graders/*.md", { cwd: folder.root })).sort()) {
    const { fields, locate, body } = await folder.readMarkdown(path);
    // A file with no front matter is a note. The body stands in for a pattern or for criteria.
    const fromBody = body && { pattern: body, criteria: body };
    if (fields) graders.push(parseInput(graderSchema, { name: basename(path, ".md"), ...fromBody, ...fields }, locate));
  }
  return graders;
}

function checkOf(grader: PluginGrader, lose: Lose): CheckSpec | undefined {
  switch (grader.type) {
    case "regex":
      return patternCheck(grader, lose);
    case "tool_used":
      return { step: stepOf(grader), min: grader.min, max: grader.max };
    case "tool_order":
      return { step: stepOf(grader.before), before: stepOf(grader.after), strict: true };
    case "file_exists":
      return grader.exists ? { changed: grader.path } : { unchanged: grader.path };
    case "llm":
      return rubricCheck(grader.criteria, grader.focus, lose);
    case "baseline":
      return lose("`baseline` graders are left out.");
  }
}

function patternCheck({ pattern, flags, match, target }: Extract<PluginGrader, { type: "regex" }>, lose: Lose) {
  if (target === "files" || target === "mock_calls") return lose(`Patterns on \`${target}\` are left out.`);
  const regex = wholeTextRegex(pattern, flags);
  const count = match.startsWith("count:") ? Number(match.slice("count:".length)) : undefined;
  const expected = match === "not_contains" ? { notMatches: regex } : { matches: regex, min: count, max: count };
  if (target !== "trace") return { ...expected, ...(target !== "last_message" && { file: target.path }) };
  lose("Patterns on `trace` see the agent's messages and calls as text, not Claude's JSON lines.");
  return { ...expected, in: "transcript" as const };
}

function rubricCheck(rubric: string, focus: z.infer<typeof target>, lose: Lose): CheckSpec | undefined {
  if (focus === "mock_calls") return lose("Judges of `mock_calls` are left out.");
  lose("An `llm` grader is judged once, not by three votes.");
  if (typeof focus === "object") return { rubric, show: "answer", files: focus.path };
  const shown = { last_message: ["answer"], trace: ["answer", "steps"], files: ["diff"] } as const;
  return { rubric, show: [...shown[focus]] };
}

const stepOf = ({ tool, input_match }: z.infer<typeof call>): StepPattern => ({
  tool,
  ...(input_match && { input: input_match }),
});
