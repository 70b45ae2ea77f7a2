import { setMaxListeners } from "node:events";
import pLimit from "p-limit";
import { type Arm, armDigest } from "../domain/arm.ts";
import type { Budget } from "../domain/budget.ts";
import { UserError } from "../domain/errors.ts";
import type { OnEvent } from "../domain/events.ts";
import { BudgetSpent, isScored, type ScoredTrial, type TrialJob, type TrialResult } from "../domain/trial.ts";
import type { Ledger } from "../store/ledger.ts";
import type { TrialStore } from "../store/trials.ts";
import type { Executor } from "./executor.ts";
import { CheckWatch, STREAK, unrunnableChecks, unusableTrials, watchStreak } from "./unusable.ts";

export { NEVER_RAN } from "./unusable.ts";

/** Stands between a run and its executor: a trial is paid for before it starts, and stored before it counts. */
export interface Supervisor {
  readonly slots: number;
  /** Resolves when `slots` next changes. */
  resized(): Promise<void>;
  /** The cap that forbids this many more trials, in words, if there is one. */
  shortfall(trials: number): string | undefined;
  /** From now on, the run stops if a check turns out to run with none of these arms. */
  watchChecks(arms: Arm[]): void;
  /**
   * Stops the run, since a check could not run in these trials. They are stored again as faults, so that they are no
   * part of any history, and run again once the check can.
   */
  giveUpOn(trials: ScoredTrial[]): Promise<never>;
  /** Starts the jobs back to back. A result rejects when the whole run must stop. */
  start(jobs: TrialJob[], cancel?: AbortSignal): Promise<TrialResult>[];
  /** The result of a job that an earlier process started, if it finished. */
  recover(job: TrialJob): Promise<TrialResult | undefined>;
  /** The job's score: found from an earlier process, or run until it does not fault. Throws `BudgetSpent`. */
  complete(job: TrialJob): Promise<ScoredTrial>;
  /**
   * Runs the jobs in a rolling pool. Those under way still finish if the budget runs out, or once it has `enough`.
   * It gives a job up after a few faults, and the last of them is then its result.
   */
  tryAll(jobs: TrialJob[], enough?: Enough): Promise<TrialResult[]>;
  /** Stops what still runs, and waits until it is stored. */
  close(): Promise<void>;
}

/** Whether the results so far make the jobs that have not started needless. */
type Enough = (results: TrialResult[]) => boolean;

export interface SupervisorParts {
  executor: Executor;
  store: TrialStore;
  ledger: Ledger;
  budget: Budget;
  onEvent: OnEvent;
  signal: AbortSignal;
}

const TRIES = 3;
const LONGEST_TIMER = 2 ** 31 - 1;

export function supervise({ executor, store, ledger, budget, onEvent, signal }: SupervisorParts): Supervisor {
  const halt = new AbortController();
  const stopped = AbortSignal.any([signal, halt.signal]);
  setMaxListeners(0, stopped);
  const secondsLeft = (budget.hours ?? Number.POSITIVE_INFINITY) * 3600 - ledger.spent().seconds;
  const timeLeft = Math.ceil(Math.max(0, secondsLeft) * 1000 + 10);
  const overtime = timeLeft <= LONGEST_TIMER ? [AbortSignal.timeout(timeLeft)] : [];
  const limit = pLimit(executor.slots);
  const running = new Set<Promise<unknown>>();
  const seeStreak = watchStreak();
  const checks = new CheckWatch();
  const givenUp = new Set<string>();
  const nextResize = (): Promise<void> =>
    new Promise((resolve) => {
      executor.onResize = () => {
        limit.concurrency = executor.slots;
        resized = nextResize();
        resolve();
      };
    });
  let resized = nextResize();

  async function keep(result: TrialResult): Promise<TrialResult> {
    await store.add(result);
    onEvent({ type: "trial-finished", result, spent: ledger.spent() });
    if (result.outcome.kind === "fault" && result.outcome.cause === "key") throw badKey(result.outcome.message);
    seeStreak(result);
    const unmeasured = checks.see(result);
    return unmeasured ? giveUpOn(unmeasured) : result;
  }

  async function giveUpOn(unmeasured: ScoredTrial[]): Promise<never> {
    const error = unrunnableChecks(unmeasured);
    const outcome = { kind: "fault", cause: "harness", message: error.message } as const;
    const fresh = unmeasured.filter(({ id }) => !givenUp.has(id) && givenUp.add(id));
    await Promise.all(fresh.map((trial) => store.add({ ...trial, outcome })));
    throw error;
  }

  function watch<Result>(work: Promise<Result>): Promise<Result> {
    const settled = work.catch((error: unknown) => halt.abort(error)).finally(() => running.delete(settled));
    running.add(settled);
    return settled.then(() => (stopped.aborted ? Promise.reject(stopped.reason) : work));
  }

  function start(jobs: TrialJob[], cancel?: AbortSignal): Promise<TrialResult>[] {
    stopped.throwIfAborted();
    const started = ledger.admitTrials(jobs.length).then((admitted) => {
      for (const job of jobs) onEvent({ type: "trial-started", job });
      const signals = [stopped, ...overtime, ...(cancel ? [cancel] : [])];
      return executor.run(jobs, admitted ? AbortSignal.any(signals) : AbortSignal.abort());
    });
    return jobs.map((_job, index) =>
      watch(started.then((results) => results[index] as Promise<TrialResult>).then(keep)),
    );
  }

  async function recover(job: TrialJob): Promise<TrialResult | undefined> {
    const stored = (await store.ofArm(armDigest(job.arm))).get(job.id);
    // A test that was rewound issues its ids again, and not always for the same tasks.
    if (stored?.task === job.task.id) return stored;
    return watch(executor.adopt(job.id, stopped).then((result) => result && keep(result)));
  }

  /** Faults that an earlier process met do not count, since their cause may have been fixed. */
  async function persist(job: TrialJob, mostFaults: number): Promise<TrialResult> {
    for (let attempt = 1, faults = 0; ; attempt++) {
      const tried = { ...job, id: `${job.id}-${attempt}` };
      const earlier = await recover(tried);
      if (!earlier && ledger.exhausted()) throw new BudgetSpent();
      const result = earlier ?? (await start([tried])[0]);
      if (result && isScored(result)) return result;
      if (earlier || !result) continue;
      if (result.outcome.kind === "stopped") throw new BudgetSpent();
      if (++faults >= mostFaults) return result;
    }
  }

  async function complete(job: TrialJob): Promise<ScoredTrial> {
    const result = await persist(job, STREAK);
    if (isScored(result)) return result;
    throw unusableTrials(result);
  }

  async function tryAll(jobs: TrialJob[], enough?: Enough): Promise<TrialResult[]> {
    const ended: TrialResult[] = [];
    const unlessNeedless = async (job: TrialJob): Promise<TrialResult[]> => {
      if (enough?.(ended)) return [];
      const result = await persist(job, TRIES);
      ended.push(result);
      return [result];
    };
    const results = jobs.map((job) => limit(unlessNeedless, job));
    await Promise.allSettled(results);
    stopped.throwIfAborted();
    return (await Promise.all(results)).flat();
  }

  return {
    get slots() {
      return executor.slots;
    },
    resized: () => resized,
    shortfall: (trials) => ledger.exhausted(trials),
    watchChecks: (arms) => checks.watch(arms),
    giveUpOn,
    start,
    recover,
    complete,
    tryAll,
    async close() {
      halt.abort();
      await Promise.all(running);
    },
  };
}

const badKey = (message: string): UserError =>
  new UserError({ code: "bad-key", message, hint: "Put a working key in that variable, and run the same command." });
