import { digestOfJson } from "../domain/digest.ts";
import type { Host } from "../domain/project.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { SandboxedSlot } from "./programs.ts";
import { Slot } from "./slot.ts";
import { TreeCache } from "./start/cache.ts";
import type { Contents } from "./start/contents.ts";
import {
  type Builder,
  planStart,
  type StartPlan,
  type StartRequest,
  type StartState,
  startState,
} from "./start/start-state.ts";
import { type ArmFiles, withTargets } from "./targets.ts";
import { EMPTY, edited, type TreeEdit } from "./tree.ts";

/** A slot that holds a start state, with whatever was laid over it. */
export interface Workspace extends StartState, SandboxedSlot {
  contents: Contents;
}

interface IdleSlot {
  slot: Slot;
  /** The start state that it last held, and the repository that this came from. */
  key?: string;
  repo?: string;
}

const MOST_PLANS = 10_000;

/** Hands out workspaces. Slots are used again, and each request gets the idle one that is nearest to what it needs. */
export class Workspaces {
  readonly #cache: TreeCache;
  readonly #plans = new Map<string, Promise<StartPlan>>();
  readonly #idle: IdleSlot[] = [];

  constructor(
    private readonly host: Host,
    private readonly sandbox: Sandbox,
    private readonly slots: number,
  ) {
    this.#cache = new TreeCache(host);
  }

  async withStart<T>(
    request: StartRequest,
    arm: ArmFiles,
    signal: AbortSignal,
    use: (workspace: Workspace) => Promise<T>,
  ): Promise<T> {
    return this.withBuilder(request, signal, async (builder, plan) => {
      const fill = async (builder: Builder, start: StartState): Promise<Workspace> => {
        const state = await withTargets(builder, plan.key, start, arm);
        await builder.slot.become(state.files);
        return { ...builder, ...state };
      };
      const workspace = await fill(builder, await startState(builder, plan)).catch(async (error) => {
        signal.throwIfAborted();
        this.host.log.warn({ err: error }, "Repairing a cached start state");
        const verifying = { ...builder, verify: true };
        return fill(verifying, await startState(verifying, plan));
      });
      return use(workspace);
    });
  }

  async withBuilder<T>(
    request: StartRequest,
    signal: AbortSignal,
    use: (builder: Builder, plan: StartPlan) => Promise<T>,
  ): Promise<T> {
    const { host, sandbox } = this;
    const cache = this.#cache;
    await cache.prepare();
    const plan = await this.#plan(request);
    return this.#withSlot({ key: plan.key, repo: request.task.commit?.repo }, (slot) =>
      use({ host, sandbox, cache, contents: cache.contents, slot, verify: false, signal }, plan),
    );
  }

  /** A folder of these files alone, for as long as `use` runs. */
  async withFiles<T>(
    files: (contents: Contents) => Promise<TreeEdit[]>,
    use: (workspace: Workspace) => Promise<T>,
  ): Promise<T> {
    const { contents } = this.#cache;
    await this.#cache.prepare();
    const tree = await edited(EMPTY, await files(contents));
    const slot = await Slot.open(this.host.scratchDir);
    try {
      await slot.become(tree);
      return await use({ files: tree, tracked: tree, host: this.host, sandbox: this.sandbox, slot, contents });
    } finally {
      await slot.close();
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.#idle.splice(0).map(({ slot }) => slot.close()));
    await this.#cache.close().catch((error) => this.host.log.warn({ err: error }, "Could not tidy the cache"));
  }

  async #plan(request: StartRequest): Promise<StartPlan> {
    const { task, targetGlobs, conceal } = request;
    const id = digestOfJson([task.digest, task.commit, targetGlobs, conceal]);
    if (this.#plans.size > MOST_PLANS) this.#plans.clear();
    const { host, sandbox } = this;
    const plan = this.#plans.get(id) ?? planStart({ host, sandbox, contents: this.#cache.contents }, request);
    this.#plans.set(id, plan);
    plan.catch(() => this.#plans.delete(id));
    return { ...(await plan), task };
  }

  async #withSlot<T>(wish: Omit<IdleSlot, "slot">, use: (slot: Slot) => Promise<T>): Promise<T> {
    const idle = this.#idle;
    // Emptying another repository's slot costs more than a new one, so it is done only when many lie idle.
    const nearest =
      idle.findLast(({ key }) => key === wish.key) ??
      idle.find(({ repo }) => repo === wish.repo) ??
      (idle.length > this.slots ? idle[0] : undefined);
    if (nearest) idle.splice(idle.indexOf(nearest), 1);
    const slot = nearest?.slot ?? (await Slot.open(this.host.scratchDir));
    return use(slot).finally(() => idle.push({ ...wish, slot }));
  }
}
