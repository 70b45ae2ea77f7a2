import { readdirSync, statSync } from "node:fs";
import { basename, dirname, join, posix } from "node:path";
import { parse } from "smol-toml";
import { globSync } from "tinyglobby";
import { z } from "zod";
import type { NewFile } from "../../corpus/write.ts";
import { messageOf } from "../../domain/errors.ts";
import { parseInput } from "../../domain/parse.ts";
import { isInside, WORKSPACE } from "../../domain/paths.ts";
import { TEST_FILES } from "../../domain/targets.ts";
import { literalRegex } from "../../domain/words.ts";
import { readText } from "../../store/documents.ts";
import { cannotImport, exists, type Importer, type Mapped } from "./importer.ts";
import { folderReader, leftOut, present, SourceFolder, scriptsOf, type TaskSource } from "./source.ts";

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
  read: folderReader(map),
};

async function map({ folder, images }: TaskSource): Promise<Mapped> {
  const { config, prompt } = await readTask(folder);
  const sandbox = config.sandbox ?? config.environment ?? { env: {} };
  const verifier = folder.has("verifier/test.sh") ? "verifier" : "tests";
  const script = await readText(folder.path(`${verifier}/test.sh`));
  const solve = ["oracle/solve.sh", "solution/solve.sh"].find(folder.has);
  const start = await startOf(folder, sandbox, prompt, images);
  const moved = relocator(start.workdir);
  // ${NAME} takes a value from the machine that runs Harbor, often a key.
  const own = Object.entries(sandbox.env).filter(([, value]) => !value.includes("${"));
  const skills = folder.has("environment/skills") ? readdirSync(join(folder.root, "environment/skills")) : [];
  return {
    id: basename(folder.root),
    task: {
      prompt: moved(prompt),
      notes: config.task?.description,
      tags: present(config.metadata.difficulty, config.metadata.category, ...config.metadata.tags),
      skill: skills.length === 1 ? skills[0] : undefined,
      caps: { seconds: config.agent.timeout_sec },
      environment: {
        ...start.environment,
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
      ...scriptsOf(folder.copy(verifier, "hidden/.verifier"), moved),
      ...(solve ? scriptsOf(folder.copy(dirname(solve), "solution/.solution"), moved) : []),
    ],
    lost: present(
      ...start.lost,
      INSTALLS.test(script) &&
        "test.sh installs packages, and checks reach only allowed hosts: install them in the Dockerfile, or set `allowHosts`.",
      skills.length > 0 && "environment/skills/ is left out: copy the skills into your repository, as targets.",
      own.length < Object.keys(sandbox.env).length && "Variables that read this machine's are left out.",
      ...leftOut(configSchema, config),
      ...leftOut(sandboxSchema, sandbox, "environment."),
      ...leftOut(agentSchema, config.agent, "agent."),
      ...leftOut(verifierSchema, config.verifier, "verifier."),
    ),
  };
}

async function readTask(folder: SourceFolder): Promise<{ config: z.infer<typeof configSchema>; prompt: string }> {
  if (folder.has("task.md")) {
    const { fields, locate, body } = await folder.readMarkdown("task.md");
    // A prompt may have headings of its own. Only the format's other sections end it.
    const section = body
      .split(/^## (?=prompt *$|role:|scene:|user-persona)/im)
      .find((part) => /^prompt *\n/i.test(part));
    return {
      config: parseInput(configSchema, fields ?? {}, locate),
      prompt: section?.replace(/.*/, "").trim() ?? body,
    };
  }
  const file = folder.path("task.toml");
  const text = await readText(file);
  let value: unknown;
  try {
    value = parse(text);
  } catch (error) {
    throw cannotImport(`${file}: ${messageOf(error)}`);
  }
  return { config: parseInput(configSchema, value, file), prompt: await folder.readProse("instruction.md") };
}

const DOCKERFILE = "environment/Dockerfile";
const COPIES_SKILLS = /^COPY +(--\S+ +)*(\.\/)?skills\b.*[^\\\n]$\n?/gim;
const STOCK_IMAGE = /^FROM (ubuntu|debian|alpine|python|node)(:\S+)?$/i;
const NEEDS_NO_BUILD = /^(WORKDIR|COPY(?! --from)|CMD|LABEL|RUN mkdir [^&;|]*$)/i;
const USUAL_FOLDERS = /(?<![\w./])\/(?:app|root|data|outputs?|home\/\w+)(?=\/)/g;
const ABSOLUTE_PATH = /(?<![\w./:~})*])\/[\w-]+(?:\/[\w.-]+)*/g;
const TOP_FOLDERS = "app data etc home mnt opt output outputs root srv tmp usr var".split(" ");

/**
 * A task's start state. Only the workspace passes from the agent to the checks, so the work moves there from the image's
 * `workdir`. A container needs no such move, since it has its workspace at WORKDIR.
 */
async function startOf(folder: SourceFolder, sandbox: z.infer<typeof sandboxSchema>, prompt: string, images?: boolean) {
  const { docker_image: image } = sandbox;
  const built = folder.has(DOCKERFILE);
  const text = built ? await folder.readProse(DOCKERFILE) : "";
  const steps = text
    .replace(/\\\n/g, " ")
    .split("\n")
    .map((line) => line.trim())
    .filter((line) => /^[^#]/.test(line));
  const copies = copiesOf(steps);
  const named = prompt.match(USUAL_FOLDERS) ?? [];
  const chosen = [sandbox.workdir, copies.workdir, ...named].find((path) => path && path !== "/");
  const workdir = posix.resolve("/", chosen ?? "/app");
  const isPlain = !image && steps.every((step) => STOCK_IMAGE.test(step) || NEEDS_NO_BUILD.test(step));
  const inContainer = (built || image) && (images ?? !isPlain);
  const lost = present(
    !inContainer && workdir !== WORKSPACE && `${workdir} became /workspace, in the prompt and the scripts.`,
    namesOutside(prompt, workdir, text) &&
      `The prompt names a folder outside ${workdir}. Checks see nothing written there.`,
    globSync("environment/*compose.{yaml,yml}", { cwd: folder.root }).length > 0 && "Compose services are left out.",
    !inContainer &&
      (built || image) &&
      "No image is built: tasks use the sandbox's tools, and the files that COPY puts in the working folder.",
  );

  if (!inContainer) {
    const context = new SourceFolder(join(folder.root, "environment"));
    return { workdir, environment: {}, files: copies.list.flatMap((copy) => copied(context, copy, workdir)), lost };
  }
  const limits = { cpus: sandbox.cpus, memoryMb: sandbox.memory_mb };
  if (!built && !sandbox.workdir) return { workdir: WORKSPACE, environment: { image, limits }, files: [], lost };
  // Skills are the arm's to supply.
  const recipe = built ? text.replace(COPIES_SKILLS, "") : `FROM ${image}`;
  const content = `${recipe.trimEnd()}\n${copies.workdir === workdir ? "" : `WORKDIR ${workdir}\n`}`;
  const files = [...folder.copyIfThere("environment", "environment"), { path: DOCKERFILE, content }];
  return { workdir: WORKSPACE, environment: { dockerfile: DOCKERFILE, limits }, files, lost };
}

/** A path in a prompt is a place on disk, and no URL, if it starts with a usual folder or one that the image names. */
function namesOutside(prompt: string, workdir: string, dockerfile: string): boolean {
  const topOf = (path: string) => path.split("/")[1] ?? "";
  const tops = new Set([...TOP_FOLDERS, ...(dockerfile.match(ABSOLUTE_PATH) ?? []).map(topOf)]);
  const paths = relocator(workdir)(prompt).match(ABSOLUTE_PATH) ?? [];
  return paths.some((path) => tops.has(topOf(path)) && !isInside(WORKSPACE, path));
}

interface CopyInstruction {
  source: string;
  target: string;
  intoFolder: boolean;
}

function copiesOf(steps: string[]): { workdir: string; list: CopyInstruction[] } {
  let workdir = "/";
  const list: CopyInstruction[] = [];
  for (const step of steps) {
    const [verb = "", ...words] = (step.match(/"[^"]*"|[^\s,[\]]+/g) ?? []).map((word) => word.replaceAll('"', ""));
    const sources = words.filter((word) => !word.startsWith("--"));
    const last = sources.pop() ?? "";
    if (/^WORKDIR$/i.test(verb)) workdir = posix.resolve(workdir, last);
    if (!/^COPY$/i.test(verb) || /--from|<</.test(step)) continue;
    const target = posix.resolve(workdir, last);
    list.push(...sources.map((source) => ({ source, target, intoFolder: last.endsWith("/") || target === workdir })));
  }
  return { workdir, list };
}

function copied(context: SourceFolder, { source, target, intoFolder }: CopyInstruction, workdir: string): NewFile[] {
  const sources = /[*?]/.test(source) ? globSync(source, { cwd: context.root, onlyFiles: false }) : [source];
  return sources.flatMap((path) => {
    const to = intoFolder && statSync(context.path(path)).isFile() ? posix.join(target, basename(path)) : target;
    if (!isInside(workdir, to) || /^(\.\/)?skills\b/.test(path)) return [];
    return context.copy(path, posix.join("workspace", posix.relative(workdir, to)));
  });
}

/** Rewrites the absolute paths that Harbor provides. */
function relocator(workdir: string): (text: string) => string {
  const places = new Map([
    ["/tests", "/workspace/.verifier"],
    ["/verifier", "/workspace/.verifier"],
    ["/solution", "/tmp/solution"],
    ["/oracle", "/tmp/solution"],
    ["/logs/verifier", "/tmp/logs/verifier"],
    ["/logs/agent", "/tmp/logs/agent"],
    ["/logs/artifacts", "/tmp/logs/artifacts"],
    [workdir, "/workspace"],
  ]);
  const any = [...places.keys()].map(literalRegex).join("|");
  // Tools install themselves under /root/.local and the like, which stay where they are.
  const place = new RegExp(`(?<![\\w./~})*])(?!/root/\\.)(?:${any})(?![\\w-]|\\.\\w)`, "g");
  return (text) => text.replace(place, (path) => places.get(path) ?? path);
}
