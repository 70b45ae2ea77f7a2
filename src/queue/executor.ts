import { addAbortListener } from "node:events";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import type { TrialJob, TrialResult } from "../domain/trial.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Blobs } from "../store/blobs.ts";
import type { Ledger } from "../store/ledger.ts";
import { openRemoteStore } from "../store/remote.ts";
import { shortId } from "../store/run.ts";
import type { TrialStore } from "../store/trials.ts";
import type { Executor } from "../trial/executor.ts";
import { resultOf } from "../trial/record.ts";
import { Batch } from "./batch.ts";
import { type Board, openBoard } from "./board.ts";
import { openDesk } from "./desk.ts";
import { CANCELLED } from "./dispatcher.ts";
import { Driver, type DriverParts } from "./driver.ts";
import { Packer } from "./pack.ts";
import { type Needs, storeTerms } from "./terms.ts";
import { unlessAborted, within } from "./waiting.ts";

export interface QueueOptions {
  url: string;
  /** Default: a folder in `folder`, which serves the workers that can see it. */
  store?: string;
  /** The queue's own, in the home. */
  folder: string;
  /** Default: those of all workers. */
  slots?: number;
  needs: Needs;
  host: Host;
  sandbox: Sandbox;
  ledger: Ledger;
  blobs: Blobs;
  trials: TrialStore;
  signal: AbortSignal;
  say(line: string): void;
  /** How long a worker may be silent before its trials go to another. */
  leaseMs?: number;
}

const LEASE_MS = 30_000;
/** How long a cancelled trial's worker has to say what it cost. */
const CANCEL_MS = 15_000;
/** Workers that were already running all answer within this time of each other. */
const MUSTER_MS = 1500;
const POLL_MS = 100;

/** Runs trials on workers. It resolves once there is one, or an earlier driver's trials to collect. */
export async function openQueue(options: QueueOptions): Promise<Executor> {
  const { host, sandbox, folder, needs, signal, say } = options;
  const store = await openRemoteStore(options.store ?? ownStore(folder), host.env);
  const packer = new Packer(host, sandbox, store);
  const board = await openBoard(options.url, host.log, say);
  let queue: QueueExecutor | undefined;
  try {
    const terms = await storeTerms(needs, packer, store.address);
    await unlessAborted(board.pruneNotices(), signal);
    queue = new QueueExecutor(options, board, packer, await openDesk(folder, options.trials), { store, terms });
    await queue.muster(signal);
    return queue;
  } catch (error) {
    await (queue ?? board).close();
    throw error;
  }
}

const ownStore = (folder: string): string => join(folder, "store");

type Desk = Awaited<ReturnType<typeof openDesk>>;
type Published = Pick<DriverParts, "store" | "terms">;

class QueueExecutor implements Executor {
  onResize?: () => void;
  readonly #driver: Driver;
  readonly #leaseMs: number;
  /** By trial id, the earlier driver's trials that nobody has asked for yet. */
  readonly #orphans = new Map<string, Batch>();
  #workerSlots = 0;
  #saidNone = false;

  constructor(
    private readonly options: QueueOptions,
    private readonly board: Board,
    private readonly packer: Packer,
    private readonly desk: Desk,
    published: Published,
  ) {
    this.#leaseMs = options.leaseMs ?? LEASE_MS;
    const own = { board, leaseMs: this.#leaseMs, afterRound: () => this.#countSlots() };
    this.#driver = new Driver({ ...options, ...desk, ...published, ...own });
    for (const batch of desk.inherited) {
      this.#driver.dispatcher.batches.add(batch);
      for (const id of batch.results.keys()) this.#orphans.set(id, batch);
    }
    this.#driver.start();
  }

  get slots(): number {
    return this.options.slots ?? Math.max(1, this.#workerSlots);
  }

  async muster(signal: AbortSignal): Promise<void> {
    const driver = this.#driver;
    let seen = { state: "", at: 0 };
    while (this.#orphans.size === 0) {
      await setTimeout(POLL_MS, undefined, { signal });
      const { slots, refusals } = driver.roster;
      const state = `${slots} ${refusals.length}`;
      if (state !== seen.state) seen = { state, at: driver.now };
      if (slots > 0 && driver.now - seen.at > Math.min(MUSTER_MS, this.#leaseMs / 10)) return;
      if (refusals.length > 0 && driver.now - seen.at > this.#leaseMs) {
        const message = `No worker can run these trials.\n${refusals.join("\n")}`;
        throw new UserError({ code: "no-fit-worker", message, hint: "Mend a worker, and run the same command." });
      }
    }
  }

  run(jobs: TrialJob[], signal: AbortSignal): Promise<TrialResult>[] {
    const findings = { startedAt: new Date().toISOString() };
    const blanks = jobs.map((job) => ({ ...resultOf(job, CANCELLED, findings, String), artifacts: {} }));
    const batch = new Batch({ schemaVersion: 1, id: shortId(), tickets: [], blanks, turn: 0, cancelled: false });
    this.#cancelOn(signal, batch);
    const send = async (): Promise<void> => {
      batch.record.tickets = await Promise.all(jobs.map((job) => this.packer.ticket(job)));
      this.#driver.dispatcher.batches.add(batch);
    };
    if (!signal.aborted) send().catch((error) => batch.fail(error));
    return [...batch.results.values()];
  }

  async adopt(id: string, signal: AbortSignal): Promise<TrialResult | undefined> {
    const batch = this.#orphans.get(id);
    this.#orphans.delete(id);
    if (batch) this.#cancelOn(signal, batch);
    return batch?.results.get(id);
  }

  async close(): Promise<void> {
    const { trials, folder } = this.options;
    try {
      await Promise.all([...this.#driver.dispatcher.batches].map((batch) => this.#cancel(batch)));
      // They were paid for, and a later run may ask for them.
      for (const [id, batch] of this.#orphans) await batch.results.get(id)?.then((result) => trials.add(result));
      await this.desk.clear();
    } finally {
      await this.#driver.close().finally(() => this.board.close());
      await this.desk.journal.close();
    }
    await rm(ownStore(folder), { recursive: true, force: true });
  }

  #cancelOn(signal: AbortSignal, batch: Batch): void {
    const listener = addAbortListener(signal, () => void this.#cancel(batch));
    void Promise.allSettled(batch.results.values()).then(() => listener[Symbol.dispose]());
  }

  async #cancel(batch: Batch): Promise<void> {
    const { record } = batch;
    const wasSent = record.turn > 0 && batch.awaited.size > 0;
    record.cancelled = true;
    const ended = () => Promise.allSettled(batch.results.values());
    if (wasSent) await within(CANCEL_MS, this.desk.journal.append(record).then(ended));
    batch.end(CANCELLED);
  }

  #countSlots(): void {
    const { roster, now } = this.#driver;
    const [before, { slots }] = [this.slots, roster];
    this.#workerSlots = slots;
    if (this.slots !== before) this.onResize?.();
    const none = slots === 0 && now > MUSTER_MS;
    if (none && !this.#saidNone) {
      this.options.say(`No worker is ready. Waiting for \`evolve worker --queue ${this.board.address}\`.`);
    }
    this.#saidNone = none;
  }
}
