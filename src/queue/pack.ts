import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { Readable } from "node:stream";
import { execa } from "execa";
import pLimit from "p-limit";
import { withDir } from "tmp-promise";
import { type AgentSpec, mapAgents, mapPaths } from "../domain/agent.ts";
import { type Digest, digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import type { PinnedFile, PinnedTask } from "../domain/task.ts";
import type { TrialJob } from "../domain/trial.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { RemoteStore } from "../store/remote.ts";
import { TreeCache } from "../workspace/start/cache.ts";
import { hiddenInCommit, treeOfCommit } from "../workspace/start/commit.ts";
import type { Contents } from "../workspace/start/contents.ts";
import { commitStream } from "../workspace/start/repository.ts";
import { leavesOf } from "../workspace/tree.ts";
import { memo } from "./waiting.ts";
import type { PackedCommit, PackedFile, PackedTask, Setting, Ticket } from "./wire.ts";

/** Puts all that a job refers to into the store, each thing once. */
export class Packer {
  readonly #stored = memo<Digest>();
  readonly #commits = memo<PackedCommit>();
  readonly #building = pLimit(2);
  readonly #uploading = pLimit(32);

  constructor(
    private readonly host: Host,
    private readonly sandbox: Sandbox,
    private readonly store: RemoteStore,
  ) {}

  async ticket({ id, task, arm, evidence, ...rest }: TrialJob): Promise<Ticket> {
    const taskKey = digestOfJson([task.id, task.digest, task.split, rest.conceal]);
    return {
      id,
      task: await this.#stored(taskKey, async () => this.json(await this.#task(task, rest.conceal))),
      arm: await this.json({
        ...arm,
        agent: await this.agent(arm.agent),
        skillFiles: await this.#files(arm.skillFiles ?? []),
      }),
      rest: await this.json({ ...rest, evidence: evidence && (await this.#files(evidence)) }),
    };
  }

  json(value: object): Promise<Digest> {
    return this.#stored(digestOfJson(value), () => this.store.put(JSON.stringify(value)));
  }

  agent(agent: AgentSpec): Promise<AgentSpec> {
    return withFolders(
      agent,
      async (path) => `${await this.#stored(path, () => this.#folder(path))}/${basename(path)}`,
    );
  }

  async setting({ environment, bindings: { dependencies } }: PinnedTask): Promise<Setting> {
    return { environment, dependencies, sandbox: await this.sandbox.describe(environment) };
  }

  async #task(task: PinnedTask, conceal: string[]): Promise<PackedTask> {
    const { environment: _environment, workspace, hidden, commit, ...facts } = task;
    return {
      facts,
      setting: await this.setting(task),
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
  async #commit(task: PinnedTask, commit: { repo: string; id: string }, conceal: string[]): Promise<PackedCommit> {
    const cache = new TreeCache(this.host);
    await cache.prepare();
    return this.#packCommit(cache.contents, task, commit, conceal).finally(() => cache.close());
  }

  async #packCommit(contents: Contents, task: PinnedTask, commit: { repo: string; id: string }, conceal: string[]) {
    const { host } = this;
    const secret = [...conceal, ...(await this.#building(hiddenInCommit, host, contents, task))];
    const wanted = (path: string): boolean => !secret.some((place) => path === place || path.startsWith(`${place}/`));
    return this.#commits(digestOfJson([commit, secret]), () =>
      this.#inScratch(async (repo) => {
        const leaves = await leavesOf(await treeOfCommit({ host, contents }, commit, wanted));
        const git = bareGit(host, repo);
        await git(["init", "--bare", "--template="]);
        await git(["-c", "fastimport.unpackLimit=0", "fast-import", "--depth=0"], Readable.from(commitStream(leaves)));
        const folder = join(repo, "objects/pack");
        const pack = (await readdir(folder)).find((name) => name.endsWith(".pack"));
        return { pack: await this.store.putFile(join(folder, String(pack))), id: await git(["rev-parse", "main"]) };
      }),
    );
  }

  #inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
    return this.#building(() =>
      withDir(({ path }) => work(path), { tmpdir: this.host.scratchDir, unsafeCleanup: true }),
    );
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

/** Runs git in a repository of evolve's own, without the user's settings. */
export function bareGit({ env: { PATH } }: Host, repo: string) {
  const env = { PATH, GIT_DIR: repo, GIT_CONFIG_NOSYSTEM: "1" };
  return async (args: string[], input: Readable | string = ""): Promise<string> =>
    (await execa("git", args, { env, extendEnv: false, input })).stdout;
}
