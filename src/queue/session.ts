import type { Job, Worker } from "bullmq";
import pLimit from "p-limit";
import { sum } from "simple-statistics";
import { DAY } from "../domain/time.ts";
import type { TrialResult } from "../domain/trial.ts";
import { shortId } from "../store/run.ts";
import { explained } from "../trial/run.ts";
import { WorkerBudget } from "./budget.ts";
import { storedReport } from "./jobs.ts";
import {
  type Announcement,
  type JobReport,
  MOST_STALLS,
  type QueueServer,
  type RunStatus,
  ticketsSchema,
} from "./redis.ts";
import { openWorkerServices, type WorkerServices, type WorkerSettings } from "./services.ts";
import { pause, within } from "./waiting.ts";

const VET_AGAIN_MS = 15_000;
const UPLOAD_AGAIN_MS = 5000;
const GOODBYE_MS = 5000;

/** A job that this worker holds BullMQ's lock on. */
interface Lease {
  job: Job;
  unfinishedTrials: number;
  /** Aborts when the job is to go to another worker. Trials that this cuts short get no result. */
  givenUp: AbortController;
  done?: Promise<unknown>;
}

/** A driver that has been silent for a day is not coming back for its trials. */
export const isOpen = ({ closed, at }: Announcement): boolean => !closed && at > Date.now() - DAY;

/** A worker's part in one run, under one set of requirements. */
export class WorkerSession {
  finishedTrials = 0;
  readonly #id = shortId();
  readonly #leases = new Map<string, Lease>();
  readonly #budget = new WorkerBudget(() => this.publish());
  readonly #retired = new AbortController();
  readonly #services: Promise<WorkerServices | undefined>;
  #latest: Announcement;
  #worker?: Worker;
  #refusal?: string;
  #beat = 0;
  #gone = false;

  constructor(
    private readonly settings: WorkerSettings,
    private readonly server: QueueServer,
    readonly home: string,
    private readonly run: Announcement,
    private readonly onLoadChange: () => void,
  ) {
    this.#latest = run;
    this.#services = this.#open();
  }

  /** It takes no more jobs. */
  get isRetired(): boolean {
    return this.#retired.signal.aborted;
  }

  get unfinishedTrials(): number {
    return sum([...this.#leases.values()].map((lease) => lease.unfinishedTrials));
  }

  /** Acts on the driver's announcement, and gives whether there is still work to stay for. */
  follow(latest = this.#latest): boolean {
    this.#latest = latest;
    for (const id of latest.cancel) this.#worker?.cancelJob(id);
    if (latest.requirements !== this.run.requirements) this.#retired.abort();
    return isOpen(latest) && !(this.isRetired && this.#leases.size === 0);
  }

  /** BullMQ counts jobs and slots count trials, so it may fetch only one job at a time. */
  takeJobs(hasFreeSlot: boolean): void {
    if (!this.#worker) return;
    this.#worker.concurrency = this.#leases.size + 1;
    void (hasFreeSlot && !this.isRetired ? this.#worker.resume() : this.#worker.pause(true));
  }

  publish(): Promise<RunStatus> {
    const status = {
      name: this.settings.name,
      beat: ++this.#beat,
      requirements: this.run.requirements,
      slots: this.#worker && !this.isRetired ? this.settings.workers : 0,
      refusal: this.#refusal,
      gone: this.#gone,
      jobs: [...this.#leases.keys()],
      ...this.#budget.totals,
    };
    return this.server.exchange(this.home, { session: this.#id, status });
  }

  async close(): Promise<void> {
    this.#retired.abort();
    this.takeJobs(false);
    const leases = [...this.#leases.values()];
    for (const { givenUp } of leases) givenUp.abort();
    await within(GOODBYE_MS, Promise.allSettled(leases.map(({ done }) => done)));
    await Promise.all([this.#worker?.close(true), (await this.#services)?.close()]);
    this.#gone = true;
    await within(GOODBYE_MS, this.publish());
  }

  /** A cause can be fixed while the run waits, so a refusal is not final. */
  async #open(): Promise<WorkerServices | undefined> {
    const { settings, home } = this;
    while (!this.isRetired) {
      try {
        const services = await openWorkerServices(settings, this.run, this.#budget);
        this.#refusal = undefined;
        if (!this.isRetired) this.#serve(services);
        return services;
      } catch (error) {
        const refusal = settings.host.redact(explained(error));
        if (refusal !== this.#refusal) settings.say(`This worker cannot work for ${home}. ${refusal}`);
        this.#refusal = refusal;
        await pause(VET_AGAIN_MS, this.#retired.signal);
      }
    }
  }

  #serve(services: WorkerServices): void {
    const { leaseMs } = this.run;
    this.#worker = this.server.worker(
      this.home,
      (job, _token, cancelled) => this.#lease(services, job, cancelled as AbortSignal),
      {
        lockDuration: leaseMs,
        lockRenewTime: leaseMs / 6,
        stalledInterval: leaseMs / 6,
        maxStalledCount: MOST_STALLS - 1,
        drainDelay: 1,
      },
    );
    this.#worker.on("lockRenewalFailed", (ids) => {
      for (const lease of ids.flatMap((id) => this.#leases.get(id) ?? [])) {
        // A job that Redis has forgotten goes on: the driver sees it in the status, and gives it to no other worker.
        void lease.job.getState().then(
          (state) => state === "unknown" || lease.givenUp.abort(),
          () => {},
        );
      }
    });
    this.settings.say(`Working for ${this.home}.`);
    this.onLoadChange();
  }

  async #lease(services: WorkerServices, job: Job, cancelled: AbortSignal): Promise<JobReport> {
    const id = String(job.id);
    const lease: Lease = {
      job,
      unfinishedTrials: ticketsSchema.parse(job.data).length,
      givenUp: new AbortController(),
    };
    if (this.isRetired) lease.givenUp.abort();
    // A job that stalled can come back to the same worker.
    this.#leases.get(id)?.givenUp.abort();
    this.#leases.set(id, lease);
    this.onLoadChange();
    const done = this.#process(services, lease, cancelled);
    lease.done = done;
    return done.finally(() => {
      if (this.#leases.get(id) === lease) this.#leases.delete(id);
      this.onLoadChange();
    });
  }

  async #process(services: WorkerServices, lease: Lease, cancelled: AbortSignal): Promise<JobReport> {
    const { name, host, say } = this.settings;
    const { job, givenUp } = lease;
    const report = await this.#runTrials(services, lease, cancelled).catch((error) => {
      if (givenUp.signal.aborted) return undefined;
      const cause = host.redact(explained(error));
      say(`Could not start a trial. ${cause}`);
      throw new Error(`Worker ${name} could not start it. ${cause}`);
    });
    if (report && !givenUp.signal.aborted) return report;
    await job.moveToWait(job.token);
    throw new this.server.WaitingError();
  }

  async #runTrials(services: WorkerServices, lease: Lease, cancelled: AbortSignal): Promise<JobReport> {
    const { job } = lease;
    const { signal: givenUp } = lease.givenUp;
    // A finished trial never runs again, and the rest of its block never runs on another machine.
    const earlier = await storedReport(services.store, String(job.id));
    if (earlier) return earlier;
    const trials = await Promise.all(ticketsSchema.parse(job.data).map(services.unpack));

    let report: JobReport = { session: this.#id, worker: this.settings.name, results: {} };
    const inTurn = pLimit(1);
    const store = async (result: TrialResult): Promise<JobReport> => {
      const next = { ...report, results: { ...report.results, [result.id]: await services.upload(result) } };
      await services.store.putNamed(String(job.id), JSON.stringify(next));
      this.finishedTrials++;
      report = next;
      return next;
    };
    const deliver = async (running: Promise<TrialResult>): Promise<void> => {
      const result = await running;
      lease.unfinishedTrials--;
      this.onLoadChange();
      if (givenUp.aborted && result.outcome.kind === "stopped") return;
      const progress = await inTurn(() => this.#untilStored(() => store(result), givenUp));
      if (!progress) return;
      // The cost goes first. If Redis has lost the job, the driver finds the report in the store.
      await this.publish().catch(() => {});
      await job.updateProgress(progress).catch(() => {});
    };
    await Promise.all(services.run(trials, AbortSignal.any([cancelled, givenUp])).map(deliver));
    return report;
  }

  /** A finished trial has been paid for, so it waits for a store that is down. */
  async #untilStored(store: () => Promise<JobReport>, givenUp: AbortSignal): Promise<JobReport | undefined> {
    do {
      try {
        return await store();
      } catch (error) {
        this.settings.say(`Could not hand in a trial, and will try again. ${explained(error)}`);
        await pause(UPLOAD_AGAIN_MS, givenUp);
      }
    } while (!givenUp.aborted);
  }
}
