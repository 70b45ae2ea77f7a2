import type { Arm } from "../../domain/arm.ts";
import type { Block } from "../../domain/bench.ts";
import { seededRandom, seedFrom, shuffled } from "../../domain/random.ts";
import type { PinnedTask } from "../../domain/task.ts";
import { isScored, type TrialJob, type TrialResult } from "../../domain/trial.ts";
import type { Rig } from "../../trial/rig.ts";
import { unrunnableIn } from "../../trial/unusable.ts";

export interface Design {
  /** The same name gives the same order and the same trial ids, by which a later process carries on. */
  name: string;
  arms: Arm[];
  tasks: PinnedTask[];
  runs: number;
}

export interface Collected {
  blocks: Block[];
  trials: TrialResult[];
  /** The cap that ended it early, if one did. */
  stopped?: string;
}

/** One process gives up on a block that has faulted this often, since the fault may come from its task. */
const MOST_FAULTS = 3;

/** Runs every task with every arm, run after run, so that a bench that is cut short has covered the corpus evenly. */
export async function runBlocks(rig: Rig, design: Design): Promise<Collected> {
  const runner = new BlockRunner(rig, design);
  rig.supervisor.watchChecks(design.arms.slice(0, 2));
  const started: Promise<Block | undefined>[] = [];
  for (let run = 1; run <= design.runs; run++) {
    for (const task of runner.orderOf(run)) {
      await runner.room();
      started.push(runner.start(task, run));
    }
  }
  const blocks = (await Promise.all(started)).filter((block) => block !== undefined);
  runner.throwIfFailed();
  // A bench of a task or two ends before the supervisor can tell.
  const scored = runner.trials.filter(isScored);
  if (blocks.length > 0 && !runner.stopped && scored.every(unrunnableIn)) await rig.supervisor.giveUpOn(scored);
  return { blocks, trials: runner.trials, stopped: runner.stopped };
}

class BlockRunner {
  readonly trials: TrialResult[] = [];
  stopped?: string;
  readonly #seconds = new Map<string, number>();
  /** Trials that have a slot, or are about to ask for one. */
  #busy = 0;
  #wake = (): void => {};
  #failure?: { error: unknown };

  constructor(
    private readonly rig: Rig,
    private readonly design: Design,
  ) {}

  /** The last run starts its longest tasks first, so that no worker is left alone with one at the end. */
  orderOf(run: number): PinnedTask[] {
    const order = shuffled(this.design.tasks, seededRandom(seedFrom(`${this.design.name} ${run}`)));
    const length = ({ id }: PinnedTask): number => this.#seconds.get(id) ?? Number.MAX_VALUE;
    return run === this.design.runs ? order.sort((a, b) => length(b) - length(a)) : order;
  }

  /** A block does not wait for a slot for each arm: those that find none are next in the executor's line. */
  async room(): Promise<void> {
    while (this.#busy > this.rig.supervisor.slots && !this.#failure) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        void this.rig.supervisor.resized().then(resolve);
      });
    }
    this.throwIfFailed();
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error;
  }

  start(task: PinnedTask, run: number): Promise<Block | undefined> {
    return this.#complete(task, run).catch((error: unknown) => {
      this.#failure ??= { error };
      this.#wake();
      return undefined;
    });
  }

  async #complete(task: PinnedTask, run: number): Promise<Block | undefined> {
    const { name, arms } = this.design;
    for (let attempt = 1, faults = 0; faults < MOST_FAULTS; attempt++) {
      const jobs = arms.map((arm, place) => this.rig.jobOf(`${name}-r${run}-a${place}-t${attempt}`, task, arm));
      const order = shuffled(jobs, seededRandom(seedFrom(jobs[0]?.id ?? "")));
      const { earlier, fresh } = await this.#attempt(order);
      const results = [...earlier, ...fresh];
      if (results.filter(isScored).length === arms.length) {
        return { task: task.id, run, trials: Object.fromEntries(results.map(({ arm, id }) => [arm, id])) };
      }
      if (!results.some(isFault)) return undefined;
      if (fresh.some(isFault)) faults++;
    }
  }

  /** Runs those of the jobs that no earlier process finished, unless a fault has already voided the block. */
  async #attempt(jobs: TrialJob[]): Promise<Record<"earlier" | "fresh", TrialResult[]>> {
    const { supervisor } = this.rig;
    this.#busy += jobs.length;
    const found = await Promise.all(jobs.map((job) => this.#recover(job)));
    const earlier = found.flatMap(({ result }) => result ?? []);
    const wanted = earlier.some(isFault) ? [] : found.filter(({ result }) => !result).map(({ job }) => job);
    if (wanted.length > 0) this.stopped ??= supervisor.shortfall(wanted.length);
    const going = this.stopped ? [] : wanted;
    const running = going.length > 0 ? supervisor.start(going) : [];
    this.#release(jobs.length - going.length);
    const fresh = await Promise.all(running.map((result) => result.finally(() => this.#release(1))));
    for (const result of fresh) this.#keep(result);
    if (fresh.some(isStopped)) {
      this.stopped ??= supervisor.shortfall(1) ?? "the run's budget is spent";
    }
    return { earlier, fresh };
  }

  /** A trial that was stopped is stored under its id, so the one that replaces it takes the next. */
  async #recover(job: TrialJob): Promise<{ job: TrialJob; result?: TrialResult }> {
    for (let turn = 1; ; turn++) {
      const tried = { ...job, id: `${job.id}-${turn}` };
      const result = await this.rig.supervisor.recover(tried);
      if (result) this.#keep(result);
      if (!result || !isStopped(result)) return { job: tried, result };
    }
  }

  #keep(result: TrialResult): void {
    this.trials.push(result);
    this.#seconds.set(result.task, Math.max(result.seconds, this.#seconds.get(result.task) ?? 0));
  }

  #release(trials: number): void {
    this.#busy -= trials;
    this.#wake();
  }
}

/** The loss of a worker voids a block as a fault does: its trials are never matched across machines. */
const isFault = ({ outcome }: TrialResult): boolean =>
  outcome.kind === "fault" || (outcome.kind === "stopped" && outcome.cause === "lost");

const isStopped = (result: TrialResult): boolean => result.outcome.kind === "stopped" && !isFault(result);
