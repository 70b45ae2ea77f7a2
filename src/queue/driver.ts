import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Queue } from "bullmq";
import { z } from "zod";
import { type Digest, digestOfJson } from "../domain/digest.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import type { Host } from "../domain/project.ts";
import type { TrialJob, TrialResult } from "../domain/trial.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Blobs } from "../store/blobs.ts";
import { readStored } from "../store/documents.ts";
import { writeJson } from "../store/durable.ts";
import { type Journal, openJournal, readJournal } from "../store/journal.ts";
import type { Ledger } from "../store/ledger.ts";
import { openRemoteStore } from "../store/remote.ts";
import { shortId } from "../store/run.ts";
import type { TrialStore } from "../store/trials.ts";
import type { Executor } from "../trial/pool.ts";
import { resultOf } from "../trial/record.ts";
import { CANCELLED, JobList, type JobRecord, jobRecordSchema, type OpenJob } from "./jobs.ts";
import { Packer, type RunNeeds } from "./pack.ts";
import { connect, type QueueServer, VERSION } from "./redis.ts";
import { pause, unlessAborted, within } from "./waiting.ts";
import { WorkerList } from "./worker-list.ts";

interface QueueOptions {
  url: string;
  /** Default: a folder in `folder`, which serves the workers that can see it. */
  store?: string;
  /** The queue's own, in the home. */
  folder: string;
  /** Default: those of all workers. */
  slots?: number;
  needs: RunNeeds;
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
const ROUND_MS = 100;
/** A round that took longer was held up by Redis or by this machine, which says nothing about a worker. */
const LONGEST_ROUND_MS = 1000;
/** In this time every running worker writes its status to a Redis that is new or was emptied. */
const GRACE_MS = 3000;
const GOODBYE_MS = 5000;
const JOURNAL = "jobs.jsonl";
const OWN_STORE = "store";

/** Runs trials on workers. It resolves once there is one, or an earlier driver's trials to collect. */
export async function openQueue(options: QueueOptions): Promise<Executor> {
  const { host, folder } = options;
  const store = await openRemoteStore(options.store ?? join(folder, OWN_STORE), host.env);
  const packer = new Packer(host, options.sandbox, store);
  const server = await connect(options.url, host.log, options.say);
  let driver: Driver | undefined;
  try {
    const [home, requirements] = [await queueNameOf(folder), await packer.requirements(options.needs)];
    const earlier = await readJournal(join(folder, JOURNAL), jobRecordSchema);
    const journal = await openJournal<JobRecord>(join(folder, JOURNAL));
    driver = new Driver({ leaseMs: LEASE_MS, ...options, server, store, packer, home, requirements, journal });
    await driver.start(earlier);
    return driver;
  } catch (error) {
    await (driver ?? server).close();
    throw error;
  }
}

/** A copy of a home in another folder gets another name. */
async function queueNameOf(folder: string): Promise<string> {
  const file = join(folder, "identity.json");
  const known = await readStored(file, z.object({ schemaVersion: z.literal(1), id: z.string() }));
  const identity = known ?? { schemaVersion: 1, id: shortId() };
  if (!known) await writeJson(file, identity);
  return digestOfJson([identity.id, folder]).slice(0, 12);
}

interface DriverParts extends Omit<QueueOptions, "store"> {
  leaseMs: number;
  server: QueueServer;
  store: Blobs;
  packer: Packer;
  home: string;
  requirements: Digest;
  journal: Journal<JobRecord>;
}

class Driver implements Executor {
  onResize?: () => void;
  readonly #queue: Queue;
  readonly #jobs: JobList;
  readonly #workers: WorkerList;
  /** By trial id, an earlier driver's trials that nobody has asked for yet. */
  readonly #inherited = new Map<string, OpenJob>();
  readonly #stop = new AbortController();
  #rounds?: Promise<void>;
  /** The time for which Redis has been watched. */
  #now = 0;
  #graceEnds = GRACE_MS;
  #lastError?: string;

  constructor(private readonly parts: DriverParts) {
    this.#queue = parts.server.queue(parts.home);
    this.#jobs = new JobList(this.#queue, parts.journal, parts.store, parts.blobs, (error) => this.#warn(error));
    this.#workers = new WorkerList(parts.requirements, parts.ledger, parts.say);
  }

  get slots(): number {
    return this.parts.slots ?? Math.max(1, this.#workers.slots);
  }

  async start(earlier: JobRecord[]): Promise<void> {
    const { trials, leaseMs, signal } = this.parts;
    for (const record of new Map(earlier.map((record) => [record.id, record])).values()) {
      const blanks: TrialResult[] = [];
      for (const blank of record.blanks) if (!(await trials.ofArm(blank.armDigest)).has(blank.id)) blanks.push(blank);
      const job = this.#jobs.resume({ ...record, blanks });
      for (const { id } of blanks) this.#inherited.set(id, job);
    }
    // BullMQ pauses a queue before it deletes it, and the last driver may have died in between.
    await unlessAborted(this.#queue.resume(), signal);
    this.#rounds = this.#runRounds();
    for (let refusedSince = 0; this.#inherited.size === 0 && (this.#now < GRACE_MS || this.#workers.slots === 0); ) {
      await setTimeout(ROUND_MS, undefined, { signal });
      const { refusals } = this.#workers;
      if (refusals.length === 0) refusedSince = this.#now;
      if (this.#now - refusedSince <= leaseMs) continue;
      const message = `No worker can run these trials.\n${refusals.join("\n")}`;
      throw new UserError({ code: "no-fit-worker", message, hint: "Fix a worker, and run the same command." });
    }
  }

  run(trials: TrialJob[], signal: AbortSignal): Promise<TrialResult>[] {
    const findings = { startedAt: new Date().toISOString() };
    const blanks = trials.map((trial) => ({ ...resultOf(trial, CANCELLED, findings, String), artifacts: {} }));
    const add = async (): Promise<OpenJob> => {
      signal.throwIfAborted();
      const tickets = await unlessAborted(Promise.all(trials.map((trial) => this.parts.packer.ticket(trial))), signal);
      const job = await this.#jobs.add(tickets, blanks);
      this.#jobs.cancelOn(signal, job);
      return job;
    };
    const added = add().catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
    return blanks.map(async (blank) => (await added)?.results.get(blank.id) ?? blank);
  }

  async adopt(id: string, signal: AbortSignal): Promise<TrialResult | undefined> {
    const job = this.#inherited.get(id);
    this.#inherited.delete(id);
    if (job) this.#jobs.cancelOn(signal, job);
    return job?.results.get(id);
  }

  async close(): Promise<void> {
    const { server, trials, journal, folder } = this.parts;
    try {
      await Promise.all([...this.#jobs.open.values()].map((job) => this.#jobs.cancel(job)));
      // They were paid for, and a later run may ask for them.
      for (const [id, job] of this.#inherited) await job.results.get(id)?.then((result) => trials.add(result));
      if (this.#rounds) await rm(join(folder, JOURNAL), { force: true });
    } finally {
      this.#stop.abort();
      await this.#rounds;
      await within(GOODBYE_MS, this.#endRun());
      await within(GOODBYE_MS, this.#queue.close());
      server.close();
      await this.#workers.chargeInterrupted().finally(() => journal.close());
    }
    if (this.#rounds) await rm(join(folder, OWN_STORE), { recursive: true, force: true });
  }

  async #endRun(): Promise<void> {
    const { server, home } = this.parts;
    await this.#announce(true);
    await this.#workers.update((await server.exchange(home)).workers, this.#now);
    await this.#queue.obliterate({ force: true });
  }

  async #runRounds(): Promise<void> {
    const { signal } = this.#stop;
    for (let saidNone = false; !signal.aborted; ) {
      const [started, slots] = [performance.now(), this.slots];
      await unlessAborted(this.#round(), signal).catch((error) => signal.aborted || this.#warn(error));
      if (this.slots !== slots) this.onResize?.();
      const none: boolean = this.#workers.slots === 0 && this.#now > GRACE_MS;
      if (none && !saidNone)
        this.parts.say(`No worker is ready. Waiting for \`evolve worker --queue ${this.parts.server.address}\`.`);
      saidNone = none;
      await pause(ROUND_MS, signal);
      this.#now += Math.min(performance.now() - started, LONGEST_ROUND_MS);
    }
  }

  /** The statuses are read after the jobs, so that no result is seen before its cost. */
  async #round(): Promise<void> {
    const { server, home, leaseMs } = this.parts;
    const workers = this.#workers;
    // A Redis without the budget lacks the statuses too. Until they are back, money and jobs could be given out twice.
    if (await server.createBudget(home)) this.#graceEnds = this.#now + GRACE_MS;
    const followJobs = await this.#jobs.read();
    const statuses = (await server.exchange(home)).workers;
    this.#stop.signal.throwIfAborted();
    await workers.update(statuses, this.#now);
    for (const id of await workers.dropSilent(this.#now - leaseMs)) await server.removeStatus(home, id);
    this.#stop.signal.throwIfAborted();
    await this.#announce(false);
    if (this.#now >= this.#graceEnds && (await server.updateBudget(home, workers.budget))) followJobs(workers.jobs);
  }

  #announce(closed: boolean): Promise<unknown> {
    const { server, home, store, requirements, leaseMs } = this.parts;
    const cancel = [...this.#workers.jobs].filter((id) => this.#jobs.open.get(id)?.record.cancelled ?? true);
    const at = Date.now();
    return server.announce(home, { version: VERSION, store: store.address, requirements, leaseMs, at, closed, cancel });
  }

  #warn(error: unknown): void {
    if (messageOf(error) !== this.#lastError)
      this.parts.say(`The queue will try again after this: ${messageOf(error)}`);
    this.#lastError = messageOf(error);
  }
}
