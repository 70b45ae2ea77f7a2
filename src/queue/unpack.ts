import { createReadStream } from "node:fs";
import { mkdir, readdir, readFile, rm, stat, utimes } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { isolatedGit } from "../corpus/git.ts";
import { type AgentSpec, agentSchema, mapAgents, mapPaths } from "../domain/agent.ts";
import { type Digest, digestSchema } from "../domain/digest.ts";
import { environmentSchema } from "../domain/environment.ts";
import { ifMissing } from "../domain/errors.ts";
import { modelSchema, priceSchema } from "../domain/model.ts";
import { parseInput } from "../domain/parse.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile, PinnedTask } from "../domain/task.ts";
import { DAY } from "../domain/time.ts";
import type { TrialJob } from "../domain/trial.ts";
import { type Blobs, publish } from "../store/blobs.ts";
import type { Ticket } from "./redis.ts";
import { memo } from "./waiting.ts";

const pathSchema = z
  .string()
  .refine((path) => path.split("/").every((part) => !["", ".", ".."].includes(part)), "expected a relative path");

/** A link, or a file whose content is here or in the store. */
const fileSchema = z.object({
  path: pathSchema,
  digest: digestSchema,
  executable: z.boolean(),
  text: z.string().optional(),
  link: z.string().optional(),
});
export type PackedFile = z.infer<typeof fileSchema>;

/** An environment, and what it came to on the driver. */
const packedEnvironment = z.object({ environment: environmentSchema, dependencies: digestSchema, sandbox: z.string() });
export type PackedEnvironment = z.infer<typeof packedEnvironment>;

/** Each of the agent's folders is named `<digest of its archive>/<its name>`. */
const packedAgent = z.object({ agent: agentSchema, agentVersion: z.string() });
export type PackedAgent = z.infer<typeof packedAgent>;

const armSchema = packedAgent.extend({
  name: z.string(),
  targets: z.record(pathSchema, z.string()),
  skillFiles: z.array(fileSchema),
});

const taskSchema = z.object({
  /** These reach only the sandbox and the checks. */
  facts: z.custom<Omit<PinnedTask, "environment" | "workspace" | "hidden" | "commit">>(),
  packedEnvironment,
  commit: z.object({ pack: digestSchema, id: z.string().regex(/^[0-9a-f]{40,64}$/) }).optional(),
  workspace: z.array(fileSchema),
  hidden: z.array(fileSchema),
});
export type PackedTask = z.infer<typeof taskSchema>;

const restSchema = z.object({
  owner: z.string(),
  stage: z.string(),
  targetGlobs: z.array(z.string()),
  conceal: z.array(z.string()),
  judge: modelSchema.optional(),
  evidence: z.array(fileSchema).optional(),
});

/** What a worker must be able to do before it may take any of a run's trials. */
export const requirementsSchema = z.object({
  /** It conceals the driver's project, since a worker may be on a machine that has it. */
  sandbox: z.object({ kind: z.enum(["bubblewrap", "podman", "docker", "none"]), conceal: z.array(z.string()) }),
  agents: z.array(packedAgent),
  models: z.array(modelSchema.extend({ kind: z.string().optional() })),
  environments: z.array(packedEnvironment),
  /** They show which modules the run needs. */
  checks: z.array(z.custom<PinnedTask["checks"][number]>()),
  prices: z.record(z.string(), priceSchema),
  capped: z.boolean(),
});
export type RunRequirements = z.infer<typeof requirementsSchema>;

const COMMITS = "commits.git";
const KEPT_UNUSED_MS = 14 * DAY;
const cacheOf = ({ cacheDir }: Host): string => join(cacheDir, "fetched");

/** Makes a trial from its ticket. Each of its files lies in the cache: none is one that the driver named here. */
export class Unpacker {
  readonly #fetching = memo<void>({ whilePending: true });

  constructor(
    private readonly host: Host,
    private readonly store: Blobs,
  ) {}

  async job(ticket: Ticket): Promise<{ job: TrialJob; packedEnvironment: PackedEnvironment }> {
    const { facts, packedEnvironment, commit, workspace, hidden } = await this.#json(ticket.task, taskSchema);
    const arm = await this.#json(ticket.arm, armSchema);
    const { evidence, ...rest } = await this.#json(ticket.rest, restSchema);
    const job: TrialJob = {
      ...rest,
      id: ticket.id,
      arm: { ...arm, agent: await this.agent(arm.agent), skillFiles: await this.#files(arm.skillFiles) },
      task: {
        ...facts,
        environment: packedEnvironment.environment,
        commit: commit && { repo: await this.#repository(commit.pack), id: commit.id },
        workspace: await this.#files(workspace),
        hidden: await this.#files(hidden),
      },
      evidence: evidence && (await this.#files(evidence)),
    };
    return { job, packedEnvironment };
  }

  agent(agent: AgentSpec): Promise<AgentSpec> {
    return withFolders(agent, async (packed) => {
      const [, digest, name] = /^([0-9a-f]{64})\/(?!\.\.?$)([^/]+)$/.exec(packed) ?? [];
      if (!digest || !name) throw new Error(`The agent's folder ${packed} is not in the store.`);
      const parent = await this.#opened(`${digest}-${name}`, digest, async (archive, draft) => {
        await mkdir(join(draft, name));
        await execa("tar", ["--no-same-owner", "--no-same-permissions", "-xf", archive, "-C", join(draft, name)]);
      });
      return join(parent, name);
    });
  }

  /** All commits share one repository, so that each file is kept once. An empty folder in it marks a pack as read. */
  async #repository(pack: Digest): Promise<string> {
    const git = (repo: string) => isolatedGit(this.host, cacheOf(this.host), repo);
    const repo = await this.#cached(COMMITS, (draft) => git(draft)(["init", "--bare", "--template="]));
    await this.#opened(`${COMMITS}/${pack}`, pack, (file) =>
      git(repo)(["unpack-objects", "-q"], createReadStream(file)),
    );
    return repo;
  }

  /** A folder that `open` fills from an archive in the store. */
  #opened(name: string, digest: Digest, open: (archive: string, draft: string) => Promise<unknown>): Promise<string> {
    return this.#cached(name, async (draft) => {
      await mkdir(draft);
      const archive = join(draft, digest);
      await this.store.getFile(digest, archive);
      await open(archive, draft);
      await rm(archive);
    });
  }

  #files(files: PackedFile[]): Promise<PinnedFile[]> {
    return Promise.all(
      files.map(async ({ text, link, ...file }) => {
        if (link !== undefined) return { ...file, link };
        return text === undefined ? { ...file, from: await this.#file(file.digest) } : { ...file, text };
      }),
    );
  }

  #file(digest: Digest): Promise<string> {
    return this.#cached(digest, (draft) => this.store.getFile(digest, draft));
  }

  async #json<Schema extends z.ZodType>(digest: Digest, schema: Schema): Promise<z.output<Schema>> {
    const text = await readFile(await this.#file(digest), "utf8");
    return parseInput(schema, JSON.parse(text), `${this.store.address}/${digest}`);
  }

  async #cached(name: string, make: (draft: string) => Promise<unknown>): Promise<string> {
    const path = join(cacheOf(this.host), name);
    // Asking counts as a use, which holds off eviction.
    const isThere = () => utimes(path, new Date(), new Date()).then(() => true, ifMissing);
    if (await isThere()) return path;
    await this.#fetching(name, () => publish(cacheOf(this.host), name, make)).catch(async (error) => {
      // Another process may have been quicker.
      if (!(await isThere())) throw error;
    });
    return path;
  }
}

export async function evictFetched(host: Host): Promise<void> {
  for (const name of (await readdir(cacheOf(host)).catch(ifMissing)) ?? []) {
    const path = join(cacheOf(host), name);
    const found = await stat(path).catch(ifMissing);
    if (found && found.ctimeMs < Date.now() - KEPT_UNUSED_MS) await rm(path, { recursive: true, force: true });
  }
}

/** The agent, with each folder of its plugins and MCP servers moved. */
export async function withFolders(agent: AgentSpec, move: (path: string) => Promise<string>): Promise<AgentSpec> {
  const mapped = (change: (path: string) => string) => mapAgents(agent, (single) => mapPaths(single, change));
  const moved = new Map<string, string>();
  mapped((path) => {
    moved.set(path, path);
    return path;
  });
  for (const path of moved.keys()) moved.set(path, await move(path));
  return mapped((path) => String(moved.get(path)));
}
