import { randomUUID } from "node:crypto";
import { addAbortListener } from "node:events";
import type { Job, Queue } from "bullmq";
import { z } from "zod";
import type { Digest } from "../domain/digest.ts";
import { parseInput } from "../domain/parse.ts";
import { type Outcome, type TrialResult, trialResultSchema } from "../domain/trial.ts";
import type { Blobs } from "../store/blobs.ts";
import type { Journal } from "../store/journal.ts";
import { StoreUnreachable } from "../store/remote.ts";
import { explained } from "../trial/run.ts";
import { type JobReport, MOST_STALLS, reportSchema, type Ticket, ticketsSchema } from "./redis.ts";
import { within } from "./waiting.ts";

/** A line of the driver's journal, by which the next driver resumes even if Redis was emptied. An id's last one counts. */
export const jobRecordSchema = z.object({
  schemaVersion: z.literal(1),
  id: z.string(),
  tickets: ticketsSchema,
  /** For each trial, its result if it never runs. */
  blanks: z.array(trialResultSchema),
  /** The session that the first result came from. A block's trials are never matched across machines. */
  session: z.string().optional(),
  cancelled: z.boolean(),
});
export type JobRecord = z.infer<typeof jobRecordSchema>;

/** A job, until each of its trials has its one result. */
export class OpenJob {
  readonly results = new Map<string, Promise<TrialResult>>();
  readonly awaited = new Map<string, { blank: TrialResult; resolve(result: TrialResult): void }>();
  isBeingFollowed = false;

  constructor(readonly record: JobRecord) {
    for (const blank of record.blanks) {
      this.results.set(blank.id, new Promise((resolve) => this.awaited.set(blank.id, { blank, resolve })));
    }
  }

  settle(result: TrialResult): void {
    this.awaited.get(result.id)?.resolve(result);
    this.awaited.delete(result.id);
  }

  /** Ends the trials that have no result. */
  end(outcome: Outcome): void {
    for (const { blank } of this.awaited.values()) this.settle(endedAs(blank, outcome));
  }
}

export const CANCELLED: Outcome = { kind: "stopped", cause: "cancelled" };
const LOST: Outcome = { kind: "stopped", cause: "lost" };
const fault = (message: string): Outcome => ({ kind: "fault", cause: "harness", message });
const endedAs = (blank: TrialResult, outcome: Outcome): TrialResult => ({
  ...blank,
  outcome,
  finishedAt: new Date().toISOString(),
});

/** How long a cancelled trial's worker has to say what it cost. */
const CANCEL_MS = 15_000;
const LAST_LOOK_MS = 2000;

/** A driver's open jobs. BullMQ leases each to a worker, and again if that one stalls. This collects the results. */
export class JobList {
  readonly open = new Map<string, OpenJob>();

  constructor(
    private readonly queue: Queue,
    private readonly journal: Journal<JobRecord>,
    private readonly store: Blobs,
    private readonly blobs: Blobs,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** It is on disk before it is in Redis, so the next driver knows every job that a worker may have run. */
  async add(tickets: Ticket[], blanks: TrialResult[]): Promise<OpenJob> {
    const record: JobRecord = { schemaVersion: 1, id: randomUUID(), tickets, blanks, cancelled: false };
    await this.journal.append(record);
    return this.resume(record);
  }

  resume(record: JobRecord): OpenJob {
    const job = new OpenJob(record);
    this.open.set(record.id, job);
    void Promise.all(job.results.values()).then(() => this.open.delete(record.id));
    return job;
  }

  cancelOn(signal: AbortSignal, job: OpenJob): void {
    const listener = addAbortListener(signal, () => void this.cancel(job));
    void Promise.all(job.results.values()).then(() => listener[Symbol.dispose]());
  }

  async cancel(job: OpenJob): Promise<void> {
    job.record.cancelled = true;
    await within(
      CANCEL_MS,
      this.journal.append(job.record).then(() => Promise.all(job.results.values())),
    );
    // A trial may have finished while Redis was away.
    if (job.awaited.size > 0) await within(LAST_LOOK_MS, this.#collectFromStore(job));
    job.end(CANCELLED);
  }

  /** Reads the jobs from Redis. Gives a function that acts on them, given the ids that workers say they run. */
  async read(): Promise<(running: Set<string>) => void> {
    const jobs = [...this.open.values()].filter((job) => !job.isBeingFollowed);
    const queued = await Promise.all(jobs.map(({ record }) => this.queue.getJob(record.id)));
    return (running) => {
      for (const [at, job] of jobs.entries()) {
        job.isBeingFollowed = true;
        // A slow store must not hold up the other jobs.
        void this.#follow(job, queued[at], running.has(job.record.id))
          .catch(this.onError)
          .finally(() => {
            job.isBeingFollowed = false;
          });
      }
    };
  }

  async #follow(job: OpenJob, queued: Job | undefined, isRunning: boolean): Promise<void> {
    if (!queued) return isRunning ? undefined : this.#enqueue(job);
    await this.#collect(job, reportSchema.safeParse(queued.returnvalue ?? queued.progress).data);
    if (queued.finishedOn) job.end(outcomeOfRest(queued));
    // BullMQ removes no job that a worker holds. That one stops when it reads the driver's announcement.
    else if (job.record.cancelled && !isRunning && (await this.queue.remove(job.record.id))) job.end(CANCELLED);
  }

  /** The job is new, or Redis has lost it. */
  async #enqueue(job: OpenJob): Promise<void> {
    const { record } = job;
    await this.#collectFromStore(job);
    if (record.cancelled) job.end(CANCELLED);
    else if (record.session) job.end(LOST);
    else if (job.awaited.size > 0) await this.queue.add("block", record.tickets, { jobId: record.id });
  }

  async #collectFromStore(job: OpenJob): Promise<void> {
    await this.#collect(job, await storedReport(this.store, job.record.id));
  }

  async #collect(job: OpenJob, report: JobReport | undefined): Promise<void> {
    const { record } = job;
    if (!report || report.session !== (record.session ?? report.session)) return;
    if (!record.session) await this.journal.append(Object.assign(record, { session: report.session }));
    for (const { blank } of job.awaited.values()) {
      const digest = report.results[blank.id];
      if (!digest) continue;
      const result = await this.#fetch(digest, blank).catch((error) => {
        if (error instanceof StoreUnreachable) throw error;
        return endedAs(blank, fault(`Its result is unusable. ${explained(error)}`));
      });
      if (result.outcome.kind === "fault")
        result.outcome.message = `On worker ${report.worker}: ${result.outcome.message}`;
      job.settle(result);
    }
  }

  async #fetch(digest: Digest, blank: TrialResult): Promise<TrialResult> {
    const { store, blobs } = this;
    const text = String(await store.get(digest));
    const result = parseInput(trialResultSchema, JSON.parse(text), `${store.address}/${digest}`);
    const other = (["id", "taskDigest", "armDigest"] as const).find((key) => result[key] !== blank[key]);
    if (other) throw new Error(`Its ${other} is not the trial's.`);
    for (const artifact of Object.values(result.artifacts)) {
      if (!(await blobs.has(artifact))) await blobs.put(await store.get(artifact));
    }
    return result;
  }
}

/** What became of the trials that a finished job has no result for. */
function outcomeOfRest({ returnvalue, stalledCounter, failedReason }: Job): Outcome {
  if (returnvalue) return LOST;
  return fault(
    stalledCounter >= MOST_STALLS ? `${MOST_STALLS} workers went silent while they ran this.` : String(failedReason),
  );
}

export async function storedReport(store: Blobs, jobId: string): Promise<JobReport | undefined> {
  const text = await store.getNamed(jobId);
  return text === undefined ? undefined : parseInput(reportSchema, JSON.parse(text), `the report of job ${jobId}`);
}
