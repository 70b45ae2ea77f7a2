import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import { messageOf } from "../../domain/errors.ts";
import { parseInput } from "../../domain/parse.ts";
import { TEST_FILES } from "../../domain/targets.ts";
import { readText } from "../../store/documents.ts";
import { readMarkdown, readProse } from "./front-matter.ts";
import { relocator, startOf } from "./harbor-image.ts";
import {
  cannotImport,
  copyOf,
  exists,
  type ImportContext,
  type Importer,
  leftOut,
  type Mapped,
  pathIn,
  scriptsOf,
  tagsOf,
} from "./importer.ts";

const variables = z.record(z.string(), z.coerce.string()).default({});
const agentSchema = z.looseObject({ timeout_sec: z.number().positive().optional() });
const verifierSchema = z.looseObject({ timeout_sec: z.number().positive().default(600) });
const sandboxSchema = z.looseObject({
  docker_image: z.string().optional(),
  workdir: z.string().optional(),
  cpus: z.number().positive().optional(),
  memory_mb: z.int().positive().optional(),
  allowed_hosts: z.array(z.string()).optional(),
  env: variables,
});
const tag = z.string().optional().catch(undefined);

const configSchema = z.looseObject({
  version: z.unknown().optional(),
  schema_version: z.unknown().optional(),
  task: z.object({ description: z.string().optional() }).optional(),
  metadata: z.object({ difficulty: tag, category: tag, tags: z.array(z.string()).catch([]) }).prefault({ tags: [] }),
  agent: agentSchema.prefault({}),
  verifier: verifierSchema.prefault({}),
  environment: sandboxSchema.optional(),
  sandbox: sandboxSchema.optional(),
  steps: z.array(z.unknown()).max(0, "tasks of several steps cannot be imported").optional(),
});

const INSTALLS = /\b(apt(-get)?|pip3?|npm|uv|uvx|curl|wget)\b.*\b(install|add|--with|https:)|^\s*uvx\b/m;

export const harbor: Importer = {
  names: ["task.toml", "task.md"],
  ownsFolder: true,
  answers: ["instruction.md", "tests", "verifier", "solution", "oracle"],
  recognises: (file) =>
    basename(file) === "task.toml" ||
    (basename(file) === "task.md" &&
      ["verifier", "tests/test.sh", "environment"].some((name) => exists(join(file, "..", name)))),
  read: async (file, context) => [{ where: file, map: () => map(dirname(file), context) }],
};

async function map(folder: string, { images }: ImportContext): Promise<Mapped> {
  const { config, prompt } = await readTask(folder);
  const sandbox = config.sandbox ?? config.environment ?? { env: {} };
  const first = (...names: string[]) => names.find((name) => exists(join(folder, name)));
  const verifier = dirname(first("verifier/test.sh") ?? "tests/test.sh");
  const script = await readText(pathIn(folder, `${verifier}/test.sh`));
  const solve = first("oracle/solve.sh", "solution/solve.sh");
  const start = await startOf(folder, { image: sandbox.docker_image, workdir: sandbox.workdir, images, prompt });
  const moved = relocator(start.inContainer ? "/workspace" : start.workdir);
  // ${NAME} takes a value from the machine that runs Harbor, often a key.
  const own = Object.entries(sandbox.env).filter(([, value]) => !value.includes("${"));
  const skills = first("environment/skills") ? readdirSync(join(folder, "environment/skills")) : [];
  return {
    id: basename(folder),
    task: {
      prompt: moved(prompt),
      notes: config.task?.description,
      tags: tagsOf(config.metadata.difficulty, config.metadata.category, ...config.metadata.tags),
      skill: skills.length === 1 ? skills[0] : undefined,
      caps: { seconds: config.agent.timeout_sec },
      environment: {
        ...start.environment,
        ...(start.inContainer && { limits: { cpus: sandbox.cpus, memoryMb: sandbox.memory_mb } }),
        env: Object.fromEntries(own.map(([name, value]) => [name, moved(value)])),
        allowHosts: sandbox.allowed_hosts,
      },
      solution: solve ? { run: "mv .solution /tmp/solution && bash /tmp/solution/solve.sh" } : undefined,
      checks: [
        {
          run: "bash .verifier/test.sh",
          reward: ["/tmp/logs/verifier/reward.txt", "/tmp/logs/verifier/reward.json"],
          timeout: config.verifier.timeout_sec,
          // The verifier brings its own tests, and may grade those that the agent wrote.
          trust: TEST_FILES,
        },
      ],
    },
    files: [
      ...start.files,
      ...scriptsOf(copyOf(folder, verifier, "hidden/.verifier"), moved),
      ...(solve ? scriptsOf(copyOf(folder, dirname(solve), "solution/.solution"), moved) : []),
    ],
    lost: [
      ...start.lost,
      ...(INSTALLS.test(script)
        ? [
            "test.sh installs packages, and checks reach only allowed hosts: install them in the Dockerfile, or set `allowHosts`.",
          ]
        : []),
      ...(skills.length > 0
        ? ["environment/skills/ is left out: copy the skills into your repository, as targets."]
        : []),
      ...(own.length < Object.keys(sandbox.env).length ? ["Variables that read this machine's are left out."] : []),
      ...leftOut(configSchema, config),
      ...leftOut(sandboxSchema, sandbox, "environment."),
      ...leftOut(agentSchema, config.agent, "agent."),
      ...leftOut(verifierSchema, config.verifier, "verifier."),
    ],
  };
}

async function readTask(folder: string): Promise<{ config: z.infer<typeof configSchema>; prompt: string }> {
  if (exists(join(folder, "task.md"))) {
    const { fields, locate, body } = await readMarkdown(pathIn(folder, "task.md"));
    // A prompt may have headings of its own. Only the format's other sections end it.
    const section = body
      .split(/^## (?=prompt *$|role:|scene:|user-persona)/im)
      .find((part) => /^prompt *\n/i.test(part));
    return {
      config: parseInput(configSchema, fields ?? {}, locate),
      prompt: section?.replace(/.*/, "").trim() ?? body,
    };
  }
  const file = pathIn(folder, "task.toml");
  const text = await readText(file);
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    throw cannotImport(`${file}: ${messageOf(error)}`);
  }
  return { config: parseInput(configSchema, value, file), prompt: await readProse(pathIn(folder, "instruction.md")) };
}
