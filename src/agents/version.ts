import { existsSync } from "node:fs";
import { readdir, readFile, readlink, stat } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { type AgentSpec, programsOf, type SingleAgent, stepsOf } from "../domain/agent.ts";
import { type Digest, digestOf, digestOfJson } from "../domain/digest.ts";
import type { Environment } from "../domain/environment.ts";
import { ifMissing, UserError } from "../domain/errors.ts";
import { Excerpt } from "../domain/excerpt.ts";
import type { Model } from "../domain/model.ts";
import type { Host } from "../domain/project.ts";
import { PROVIDERS, providerOf, withAllowedModels } from "../gateway/providers.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { makePrivateFolder, replaceFile } from "../store/durable.ts";
import { withTemporaryFolder } from "../store/scratch.ts";
import { type Cli, pluginMounts, serverMounts } from "./adapter.ts";
import { ADAPTERS, AGENTS, adapterOf } from "./adapters.ts";
import { findProgram, installHint, onPath, type Program } from "./program.ts";

interface AgentSite {
  host: Host;
  sandbox: Sandbox;
  /** For a sandbox that needs an image. */
  environment?: Environment;
}

const VERSION_TIMEOUT_MS = 120_000;

/** Names every module, program, plugin and MCP server that the agent runs. It holds no path, so it travels. */
export async function agentVersion(agent: AgentSpec, place: AgentSite): Promise<string> {
  const parts = new Set<string>();
  for (const each of programsOf(agent)) {
    const { program } = adapterOf(each.kind);
    const providers = modelsOfProgram(each).map(providerOf);
    const modules = [AGENTS.digestOf(each.kind), ...providers.map(PROVIDERS.digestOf)];
    for (const digest of modules) if (digest) parts.add(`module ${digest.slice(0, 16)}`);
    parts.add(typeof program === "string" ? program : `${each.kind} ${await cliVersion(program, place)}`);
    if (typeof program !== "string") checkPlugins(each, program);
    for (const { from, to } of [...pluginMounts(each), ...serverMounts(each)]) {
      parts.add(`${basename(to)} ${(await digestOfFolder(from)).slice(0, 16)}`);
    }
  }
  return [...parts].join(" + ");
}

/** The models that the agent's steps and engines may call, each once. */
export function modelsOf(agent: AgentSpec): Model[] {
  const models = programsOf(agent).flatMap(modelsOfProgram);
  return [...new Map(models.map((model) => [digestOfJson(model), model])).values()];
}

/** Its own model, and then those of `allowModels`. */
export const modelsOfProgram = (agent: SingleAgent): Model[] =>
  withAllowedModels({ ...agent, provider: agent.provider ?? adapterOf(agent.kind).api });

/** Whether it is sure to call a model, and so needs a key and a price before it starts. A `command` may call none. */
export const callsModel = (agent: AgentSpec): boolean => stepsOf(agent).some((step) => step.agent.kind !== "command");

/** The agent CLIs on PATH. */
export async function installedAgents(host: Pick<Host, "env">): Promise<string[]> {
  const found = Object.entries(ADAPTERS).map(async ([kind, { program }]) =>
    typeof program !== "string" && (await onPath(program.bin, host)) ? [kind] : [],
  );
  return (await Promise.all(found)).flat();
}

async function cliVersion(cli: Cli, place: AgentSite): Promise<string> {
  const program = await findProgram(cli, place.host);
  // npm gives every file the same mtime, so an upgrade shows in the others.
  const { ino, size, mtimeMs, ctimeMs } = await stat(program.file);
  const folder = join(place.host.cacheDir, "agent-versions");
  const file = join(folder, digestOfJson({ program, ino, size, mtimeMs, ctimeMs }));
  const known = await readFile(file, "utf8").catch(ifMissing);
  if (known) return known;
  const version = await askVersion(cli, program, place);
  await makePrivateFolder(folder);
  await replaceFile(file, version);
  return version;
}

async function askVersion(cli: Cli, program: Program, { host, sandbox, environment = {} }: AgentSite): Promise<string> {
  const [stdout, stderr] = [new Excerpt(4096), new Excerpt(4096)];
  const command = {
    argv: [...program.argv, "--version"],
    mounts: program.mounts,
    environment: { image: environment.image, dockerfile: environment.dockerfile },
    onStdout: stdout.add,
    onStderr: stderr.add,
  };
  const { exitCode } = await withTemporaryFolder(host.scratchDir, "version", (workspace) =>
    sandbox.run({ ...command, workspace }, AbortSignal.timeout(VERSION_TIMEOUT_MS)),
  );
  const version = /\d+\.\d+\.\d+[\w.+-]*/.exec(stdout.text())?.[0];
  if (exitCode === 0 && version) return version;
  throw new UserError({
    code: "agent-broken",
    message: `${program.file} gave no version inside the sandbox: ${(stderr.text() || stdout.text()).trim() || "it printed nothing."}`,
    hint: `The sandbox holds the program alone, so a wrapper or a version manager's shim cannot work. ${installHint(cli)}`,
  });
}

function checkPlugins({ kind, plugins = [] }: SingleAgent, { pluginManifest }: Cli): void {
  const folder = pluginManifest && plugins.find((plugin) => !existsSync(join(plugin, pluginManifest)));
  if (!folder) return;
  throw new UserError({
    code: "not-a-plugin",
    message: `${folder} holds no ${pluginManifest}, so ${kind} would not load it.`,
    hint: "In `plugins`, name the folder that holds that file.",
  });
}

async function digestOfFolder(folder: string): Promise<Digest> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true }).catch(ifMissing);
  if (!entries) {
    throw new UserError({
      code: "agent-folder-missing",
      message: `${folder} is not a folder.`,
      hint: "Give each of `plugins`, and an MCP server's `from`, as a folder relative to evolve.yaml.",
    });
  }
  const files: Record<string, string> = {};
  for (const entry of entries) {
    const file = join(entry.parentPath, entry.name);
    const path = relative(folder, file);
    if (path.split("/").includes(".git")) continue;
    if (entry.isSymbolicLink()) files[path] = `link to ${await readlink(file)}`;
    else if (entry.isFile()) files[path] = digestOf(await readFile(file));
  }
  return digestOfJson(files);
}
