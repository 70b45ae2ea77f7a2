import { EventEmitter, once, setMaxListeners } from "node:events";
import { setImmediate } from "node:timers/promises";
import { type Arm, armDigest } from "../domain/arm.ts";
import type { Budget } from "../domain/budget.ts";
import { type Digest, digestOfJson } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import type { OnEvent } from "../domain/progress.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isPermanent, type ScoredTrial, type TrialJob, type TrialOrigin, type TrialResult } from "../domain/trial.ts";
import type { Ledger } from "../store/ledger.ts";
import { scoredByTask, type TrialStore } from "../store/trials.ts";
import type { Executor } from "../trial/pool.ts";
import { CheckWatch, unrunnableChecks, watchStreak } from "./unusable.ts";

export interface RunnerParts {
  executor: Executor;
  store: TrialStore;
  ledger: Ledger;
  budget: Budget;
  /** What all jobs of the project share. */
  setting: Pick<TrialJob, "targetGlobs" | "conceal" | "judge">;
  onEvent: OnEvent;
  signal: AbortSignal;
}

const LONGEST_TIMER = 2 ** 31 - 1;

/** The one way to run paid trials. It fills the slots, pays for a trial before it starts, and stores it before it counts. */
export class TrialRunner {
  readonly #halt = new AbortController();
  readonly #stopped: AbortSignal;
  readonly #overtime: AbortSignal[];
  /** Trials that run or are being recovered. Each holds a slot. */
  readonly #busy = new Set<Promise<unknown>>();
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #seeStreak = watchStreak();
  readonly #checks = new CheckWatch();
  readonly #givenUp = new Set<string>();

  constructor(private readonly parts: RunnerParts) {
    const { executor, ledger, budget, signal } = parts;
    this.#stopped = AbortSignal.any([signal, this.#halt.signal]);
    setMaxListeners(0, this.#stopped);
    const secondsLeft = (budget.hours ?? Number.POSITIVE_INFINITY) * 3600 - ledger.spent().seconds;
    const timeLeft = Math.ceil(Math.max(0, secondsLeft) * 1000 + 10);
    this.#overtime = timeLeft <= LONGEST_TIMER ? [AbortSignal.timeout(timeLeft)] : [];
    executor.onResize = () => this.#changes.emit("change");
  }

  get slots(): number {
    return this.parts.executor.slots;
  }

  /** The cap that forbids this many more trials, in words, if there is one. */
  shortfall(trials: number): string | undefined {
    return this.parts.ledger.exhausted(trials);
  }

  /** The same owner, name, task and arm give the same id, by which a later process finds the result. */
  jobOf({ owner, stage }: TrialOrigin, name: string, task: PinnedTask, arm: Arm): TrialJob {
    const id = `${owner}-${name}-${digestOfJson([task.id, task.digest, armDigest(arm)]).slice(0, 10)}`;
    return { ...this.parts.setting, id, owner, stage, task, arm };
  }

  /**
   * Calls `next` whenever a slot is free, until it gives nothing and all that it gave has ended. `next` starts or
   * recovers a block of trials before it returns. Those that find no slot are next in the executor's line.
   */
  async fill(next: () => Promise<unknown> | undefined): Promise<void> {
    const failures: unknown[] = [];
    let open = 0;
    while (failures.length === 0) {
      const hasRoom = this.#busy.size < this.slots;
      const work = hasRoom ? next() : undefined;
      if (work) {
        open++;
        void work
          .catch((error) => failures.push(error))
          .then(() => {
            open--;
            this.#changes.emit("change");
          });
      } else if (hasRoom && open === 0) return;
      // The pause lets whoever awaited a result use it, or its slot, first.
      else await once(this.#changes, "change").then(() => setImmediate());
    }
    throw failures[0];
  }

  /** Starts the jobs back to back, on one machine. A result rejects when the whole run must stop. */
  start(jobs: TrialJob[], cancel?: AbortSignal): Promise<TrialResult>[] {
    const { ledger, executor, onEvent } = this.parts;
    this.#stopped.throwIfAborted();
    const started = ledger.admitTrials(jobs.length).then((admitted) => {
      for (const job of jobs) onEvent({ type: "trial-started", job });
      const signals = [this.#stopped, ...this.#overtime, ...(cancel ? [cancel] : [])];
      return executor.run(jobs, admitted ? AbortSignal.any(signals) : AbortSignal.abort());
    });
    return jobs.map((_job, at) => this.#inSlot(async () => this.#keep((await (await started)[at]) as TrialResult)));
  }

  /** The result of a job that an earlier process started, if it finished. */
  recover(job: TrialJob): Promise<TrialResult | undefined> {
    return this.#inSlot(async () => {
      const stored = (await this.parts.store.ofArm(armDigest(job.arm))).get(job.id);
      // A test that was rewound issues its ids again, and not always for the same tasks.
      if (stored?.task === job.task.id) return stored;
      const adopted = await this.parts.executor.adopt(job.id, this.#stopped);
      return adopted && this.#keep(adopted);
    });
  }

  /** An arm's scored trials by task id: see `scoredByTask`. */
  async history(arm: Digest, tasks: PinnedTask[], days: number): Promise<Map<string, ScoredTrial[]>> {
    return scoredByTask((await this.parts.store.ofArm(arm)).ofLastDays(days), tasks, days);
  }

  ownedBy(owner: string): Promise<TrialResult[]> {
    return this.parts.store.ownedBy(owner);
  }

  /** From now on, the run stops if a check turns out to run with none of these arms. */
  watchChecks(arms: Arm[]): void {
    this.#checks.watch(arms);
  }

  /**
   * Stops the run, since a check could not run in these trials. They are stored again as faults, so that they are no
   * part of any history, and run again once the check can.
   */
  async giveUpOn(unmeasured: ScoredTrial[]): Promise<never> {
    const error = unrunnableChecks(unmeasured);
    const outcome = { kind: "fault", cause: "harness", message: error.message } as const;
    const fresh = unmeasured.filter(({ id }) => !this.#givenUp.has(id) && this.#givenUp.add(id));
    await Promise.all(fresh.map((trial) => this.parts.store.add({ ...trial, outcome })));
    throw error;
  }

  /** Stops what still runs, and waits until it is stored. */
  async close(): Promise<void> {
    this.#halt.abort();
    await Promise.all(this.#busy);
  }

  async #keep(result: TrialResult): Promise<TrialResult> {
    const { store, ledger, onEvent } = this.parts;
    await store.add(result);
    onEvent({ type: "trial-finished", result, spent: ledger.spent() });
    if (result.outcome.kind === "fault" && isPermanent(result.outcome)) {
      const { cause, message } = result.outcome;
      const hint = "Correct that, and run the same command. Finished trials are kept.";
      throw new UserError({ code: cause === "key" ? "bad-key" : "refused-request", message, hint });
    }
    this.#seeStreak(result);
    const unmeasured = this.#checks.see(result);
    return unmeasured ? this.giveUpOn(unmeasured) : result;
  }

  /** The first error stops all trials, and is what each of them then rejects with. */
  #inSlot<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = work();
    const settled = result
      .catch((error: unknown) => this.#halt.abort(error))
      .then(() => {
        this.#busy.delete(settled);
        this.#changes.emit("change");
      });
    this.#busy.add(settled);
    return settled.then(() => (this.#stopped.aborted ? Promise.reject(this.#stopped.reason) : result));
  }
}
