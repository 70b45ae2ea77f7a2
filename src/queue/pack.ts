import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { Readable } from "node:stream";
import { execa } from "execa";
import pLimit from "p-limit";
import { isolatedGit } from "../corpus/git.ts";
import type { AgentSpec } from "../domain/agent.ts";
import type { Arm } from "../domain/arm.ts";
import { type Digest, digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile, PinnedTask } from "../domain/task.ts";
import type { TrialJob } from "../domain/trial.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Blobs } from "../store/blobs.ts";
import { withTemporaryFolder } from "../store/scratch.ts";
import { TreeCache } from "../workspace/start/cache.ts";
import { hiddenInCommit, treeOfCommit } from "../workspace/start/commit.ts";
import { commitStream } from "../workspace/start/repository.ts";
import { leavesOf } from "../workspace/tree.ts";
import { type Ticket, VERSION } from "./redis.ts";
import {
  type PackedEnvironment,
  type PackedFile,
  type PackedTask,
  type RunRequirements,
  withFolders,
} from "./unpack.ts";
import { memo } from "./waiting.ts";

/** What a run will ask of its workers. */
export interface RunNeeds extends Omit<RunRequirements, "agents" | "environments" | "checks"> {
  arms: Arm[];
  tasks: PinnedTask[];
}

/** Puts all that a job refers to into the store, each thing once. */
export class Packer {
  readonly #stored = memo<Digest>();
  readonly #commits = memo<PackedTask["commit"]>();
  readonly #building = pLimit(2);
  readonly #uploading = pLimit(32);

  constructor(
    private readonly host: Host,
    private readonly sandbox: Sandbox,
    private readonly store: Blobs,
  ) {}

  /** Their digest changes with anything that a worker would have to check again. */
  async requirements({ arms, tasks, ...rest }: RunNeeds): Promise<Digest> {
    const distinct = new Map(tasks.map((task) => [digestOfJson(task.environment), task]));
    const agents = arms.map(async ({ agent, agentVersion }) => ({ agent: await this.#agent(agent), agentVersion }));
    const requirements: RunRequirements = {
      ...rest,
      agents: await Promise.all(agents),
      checks: tasks.flatMap(({ checks }) => checks),
      environments: await Promise.all([...distinct.values()].map((task) => this.#environment(task))),
    };
    return this.#json({ ...requirements, store: this.store.address, version: VERSION });
  }

  async ticket({ id, task, arm, evidence, ...rest }: TrialJob): Promise<Ticket> {
    const taskKey = digestOfJson([task.id, task.digest, task.split, rest.conceal]);
    return {
      id,
      task: await this.#stored(taskKey, async () => this.#json(await this.#task(task, rest.conceal))),
      arm: await this.#json({
        ...arm,
        agent: await this.#agent(arm.agent),
        skillFiles: await this.#files(arm.skillFiles ?? []),
      }),
      rest: await this.#json({ ...rest, evidence: evidence && (await this.#files(evidence)) }),
    };
  }

  #json(value: object): Promise<Digest> {
    return this.#stored(digestOfJson(value), () => this.store.put(JSON.stringify(value)));
  }

  #agent(agent: AgentSpec): Promise<AgentSpec> {
    return withFolders(
      agent,
      async (path) => `${await this.#stored(path, () => this.#folder(path))}/${basename(path)}`,
    );
  }

  async #environment({ environment, bindings: { dependencies } }: PinnedTask): Promise<PackedEnvironment> {
    return { environment, dependencies, sandbox: await this.sandbox.describe(environment) };
  }

  async #task(task: PinnedTask, conceal: string[]): Promise<PackedTask> {
    const { environment: _environment, workspace, hidden, commit, ...facts } = task;
    return {
      facts,
      packedEnvironment: await this.#environment(task),
      commit: commit && (await this.#commit(task, commit, conceal)),
      workspace: await this.#files(workspace),
      hidden: await this.#files(hidden),
    };
  }

  #files(files: PinnedFile[]): Promise<PackedFile[]> {
    return this.#uploading.map(files, async (file) => {
      if (!("from" in file)) return file;
      const { from, ...packed } = file;
      await this.#stored(`file ${file.digest}`, async () => {
        if ((await this.store.putFile(from)) === file.digest) return file.digest;
        const hint = "Restore it, or start a new run.";
        throw new UserError({ code: "task-file", message: `${from} has changed since its task was pinned.`, hint });
      });
      return packed;
    });
  }

  #folder(path: string): Promise<Digest> {
    return this.#inScratch(async (scratch) => {
      await execa("tar", ["--exclude=.git", "-cf", join(scratch, "folder.tar"), "-C", path, "."]);
      return this.store.putFile(join(scratch, "folder.tar"));
    });
  }

  /** A new commit without a parent. It has the submodules' files, and nothing that a start state may not hold. */
  async #commit(task: PinnedTask, commit: { repo: string; id: string }, conceal: string[]) {
    const { host } = this;
    const cache = new TreeCache(host);
    const { contents } = cache;
    await cache.prepare();
    try {
      const secret = [...conceal, ...(await this.#building(hiddenInCommit, host, contents, task))];
      const wanted = (path: string): boolean => !secret.some((place) => `${path}/`.startsWith(`${place}/`));
      const pack = async (repo: string) => {
        const leaves = await leavesOf(await treeOfCommit({ host, contents }, commit, wanted));
        const git = isolatedGit(host, repo, repo);
        await git(["init", "--bare", "--template="]);
        await git(["-c", "fastimport.unpackLimit=0", "fast-import", "--depth=0"], Readable.from(commitStream(leaves)));
        const folder = join(repo, "objects/pack");
        const file = join(folder, String((await readdir(folder)).find((name) => name.endsWith(".pack"))));
        return { pack: await this.store.putFile(file), id: String(await git(["rev-parse", "main"])).trim() };
      };
      return await this.#commits(digestOfJson([commit, secret]), () => this.#inScratch(pack));
    } finally {
      await cache.close();
    }
  }

  #inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    return this.#building(() => withTemporaryFolder(this.host.scratchDir, "pack", work));
  }
}
