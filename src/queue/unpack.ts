import { createReadStream } from "node:fs";
import { mkdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import type { z } from "zod";
import type { AgentSpec } from "../domain/agent.ts";
import type { Digest } from "../domain/digest.ts";
import { parseInput } from "../domain/parse.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile } from "../domain/task.ts";
import type { TrialJob } from "../domain/trial.ts";
import type { RemoteStore } from "../store/remote.ts";
import type { RemoteCache } from "../store/remote-cache.ts";
import { bareGit, withFolders } from "./pack.ts";
import {
  type PackedFile,
  packedArmSchema,
  packedRestSchema,
  packedTaskSchema,
  type Setting,
  type Ticket,
} from "./wire.ts";

const COMMITS = "commits.git";

/** Makes a job from its ticket. Each of its files lies in the cache: none is one that the driver named on this machine. */
export class Unpacker {
  constructor(
    private readonly host: Host,
    private readonly store: RemoteStore,
    private readonly cache: RemoteCache,
  ) {}

  async job(ticket: Ticket): Promise<{ job: TrialJob; setting: Setting }> {
    const { facts, setting, commit, workspace, hidden } = await this.#json(ticket.task, packedTaskSchema);
    const arm = await this.#json(ticket.arm, packedArmSchema);
    const { evidence, ...rest } = await this.#json(ticket.rest, packedRestSchema);
    const job: TrialJob = {
      ...rest,
      id: ticket.id,
      arm: { ...arm, agent: await this.agent(arm.agent), skillFiles: await this.#files(arm.skillFiles) },
      task: {
        ...facts,
        environment: setting.environment,
        commit: commit && { repo: await this.#repository(commit.pack), id: commit.id },
        workspace: await this.#files(workspace),
        hidden: await this.#files(hidden),
      },
      evidence: evidence && (await this.#files(evidence)),
    };
    return { job, setting };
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
    const repo = await this.cache.get(COMMITS, (draft) => bareGit(this.host, draft)(["init", "--bare", "--template="]));
    await this.#opened(`${COMMITS}/${pack}`, pack, async (archive) => {
      await bareGit(this.host, repo)(["unpack-objects", "-q"], createReadStream(archive));
    });
    return repo;
  }

  /** A folder that `open` fills from an archive in the store. */
  #opened(name: string, digest: Digest, open: (archive: string, draft: string) => Promise<void>): Promise<string> {
    return this.cache.get(name, async (draft) => {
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
    return this.cache.get(digest, (draft) => this.store.getFile(digest, draft));
  }

  async #json<Schema extends z.ZodType>(digest: Digest, schema: Schema): Promise<z.output<Schema>> {
    const text = await readFile(await this.#file(digest), "utf8");
    return parseInput(schema, JSON.parse(text), `${this.store.address}/${digest}`);
  }
}
