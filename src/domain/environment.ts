import { resolve } from "node:path";
import { z } from "zod";

const textSchema = z.string().refine((text) => !text.includes("\0"), "expected text without a NUL character");

const variablesSchema = z.record(z.string(), textSchema).check(({ value, issues }) => {
  for (const name of Object.keys(value).filter((key) => !/^[A-Za-z_]\w*$/.test(key))) {
    const message = "a variable's name is made of letters, digits and underscores";
    issues.push({ code: "custom", input: name, path: [name], message });
  }
});

export const TOOL_NAMES = [
  "node",
  "python",
  "go",
  "rust",
  "pnpm",
  "yarn",
  "uv",
  "poetry",
  "bun",
  "deno",
  "just",
] as const;
export type ToolName = (typeof TOOL_NAMES)[number];

const toolSchema = z
  .string()
  .regex(
    new RegExp(`^(${TOOL_NAMES.join("|")})(@\\d[\\w.-]*)?$`),
    `expected one of ${TOOL_NAMES.join(", ")}, with or without a version, as in pnpm@10`,
  );

export function parseTool(tool: string): { name: ToolName; version?: string } {
  const [name, version] = tool.split("@");
  return { name: name as ToolName, version };
}

const mountSchema = z.strictObject({
  from: z.string().min(1).describe("A path on this machine."),
  to: z
    .string()
    .min(1)
    .refine((path) => !path.split("/").includes(".."), 'expected a path without ".." in it')
    .describe("An absolute path in the sandbox, or one relative to the workspace."),
});
export type Mount = z.infer<typeof mountSchema>;

/** What a trial's sandbox holds besides the workspace. `evolve.yaml` sets it for all tasks, and a task may override it. */
export const environmentSchema = z.strictObject({
  mounts: z.array(mountSchema).optional().describe("Read-only dependencies, such as node_modules or a toolchain."),
  setup: z.string().optional().describe("A shell command run once for each start state, with the network but no key."),
  setupInputs: z
    .array(z.string())
    .optional()
    .describe(
      "Globs of the only files that setup reads, such as a lockfile. Start states that agree on them share it.",
    ),
  afterSetup: z.string().optional().describe("A shell command that follows a shared setup, and sees all the files."),
  keepGitState: z
    .boolean()
    .optional()
    .describe("Start from the repository as setup left it: its commits, and its staged and unstaged changes."),
  toolchain: z.array(toolSchema).optional().describe("Runtimes and package managers by name, such as pnpm@10."),
  env: variablesSchema.optional().describe("Variables for setup, the agent and the checks."),
  path: z
    .array(z.string().regex(/^[^:]+$/, "expected one folder, without a colon"))
    .optional()
    .describe("Folders in the sandbox to put first on PATH."),
  allowHosts: z.array(z.string()).optional().describe("Hosts that a trial may reach, such as a package registry."),
  image: z
    .string()
    .regex(/^\w\S*$/, "expected the name of an image, such as docker.io/library/node:22")
    .optional()
    .describe("Run in a container of this image."),
  dockerfile: z.string().optional().describe("Run in a container built from this file, with its folder as context."),
  limits: z
    .strictObject({
      memoryMb: z.int().positive().optional(),
      diskMb: z.int().positive().optional(),
      cpus: z.number().positive().optional(),
      processes: z.int().positive().optional(),
    })
    .optional(),
});
export type Environment = z.infer<typeof environmentSchema>;

/** Makes the paths on this machine absolute. They were written relative to `folder`. */
export function withHostPaths(environment: Environment, folder: string): Environment {
  const { mounts, dockerfile } = environment;
  return {
    ...environment,
    ...(mounts && { mounts: mounts.map((mount) => ({ ...mount, from: resolve(folder, mount.from) })) }),
    ...(dockerfile && { dockerfile: resolve(folder, dockerfile) }),
  };
}
