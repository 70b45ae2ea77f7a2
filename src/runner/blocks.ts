import type { Arm } from "../domain/arm.ts";
import { seededRandom, seedFrom, shuffled } from "../domain/random.ts";
import {
  BudgetSpent,
  isScored,
  type ScoredTrial,
  type TrialJob,
  type TrialOrigin,
  type TrialResult,
} from "../domain/trial.ts";
import type { TrialRunner } from "./runner.ts";
import { STREAK, unusableTrials } from "./unusable.ts";

/** One task with each of some arms, started back to back in random order. A train trial is a block of one. */
export interface Block extends TrialOrigin, Pick<TrialJob, "task" | "evidence"> {
  /** Tells apart the owner's blocks that have the same task and arms. Default: the stage. */
  name?: string;
  arms: Arm[];
}

interface BlockOptions {
  /** One process gives up on a block that has faulted this often, since the fault may come from its task. */
  mostFaults?: number;
  /** Sees every trial, those that an earlier process finished and those that were no score too. */
  onTrial?(trial: TrialResult): void;
}

/**
 * Runs each block until all its trials are scored, and again whole after a fault. What an earlier process finished is
 * found, also once the budget has run out, which `stopped` then tells. `results` are those of a block's last attempt.
 */
export async function completeBlocks<Planned extends Block>(
  runner: TrialRunner,
  blocks: Iterator<Planned>,
  { mostFaults = 3, onTrial = () => {} }: BlockOptions = {},
): Promise<{ ended: { block: Planned; results: TrialResult[] }[]; stopped?: string }> {
  const ended: { block: Planned; results: TrialResult[] }[] = [];
  let stopped: string | undefined;

  /** A trial that was stopped is stored under its id, so the one that replaces it takes the next. */
  async function recover(job: TrialJob): Promise<{ job: TrialJob; result?: TrialResult }> {
    for (let turn = 1; ; turn++) {
      const tried = { ...job, id: `${job.id}-${turn}` };
      const result = await runner.recover(tried);
      if (result) onTrial(result);
      if (!result || !isStopped(result)) return { job: tried, result };
    }
  }

  async function start(jobs: TrialJob[]): Promise<TrialResult[]> {
    stopped ??= runner.shortfall(jobs.length);
    const results = stopped ? [] : await Promise.all(runner.start(jobs));
    for (const result of results) onTrial(result);
    if (results.some(isStopped)) stopped ??= runner.shortfall(1) ?? "the run's budget is spent";
    return results;
  }

  /** Faults that an earlier process met do not count, since their cause may have been fixed. */
  async function complete(block: Block): Promise<TrialResult[]> {
    const { name = block.stage, task, arms, evidence } = block;
    for (let attempt = 1, faults = 0; ; attempt++) {
      const jobs = arms.map((arm, at) => ({
        ...runner.jobOf(block, `${name}-a${at}-t${attempt}`, task, arm),
        evidence,
      }));
      const found = await Promise.all(shuffled(jobs, seededRandom(seedFrom(jobs[0]?.id ?? ""))).map(recover));
      const earlier = found.flatMap(({ result }) => result ?? []);
      if (earlier.some(isFault)) continue;
      const missing = found.flatMap(({ job, result }) => (result ? [] : job));
      const results = [...earlier, ...(missing.length > 0 ? await start(missing) : [])];
      if (!results.some(isFault) || ++faults >= mostFaults) return results;
    }
  }

  await runner.fill(() => {
    const { done, value: block } = blocks.next();
    if (done) return undefined;
    const place = { block, results: [] as TrialResult[] };
    ended.push(place);
    return complete(block).then((results) => place.results.push(...results));
  });
  return { ended, stopped };
}

/** The last trial of each block of one. It starts no more once `enough` holds of the trials so far. Throws `BudgetSpent`. */
export async function completeEach(
  runner: TrialRunner,
  blocks: Block[],
  enough: (trials: TrialResult[]) => boolean = () => false,
  mostFaults?: number,
): Promise<TrialResult[]> {
  const trials: TrialResult[] = [];
  function* wanted(): Generator<Block> {
    for (const block of blocks) if (!enough(trials)) yield block;
  }
  const { ended, stopped } = await completeBlocks(runner, wanted(), {
    mostFaults,
    onTrial: (trial) => trials.push(trial),
  });
  if (stopped) throw new BudgetSpent();
  return ended.flatMap(({ results }) => results);
}

/** The score of a block of one that the run cannot go without. */
export async function completeOne(runner: TrialRunner, block: Block): Promise<ScoredTrial> {
  const [result] = (await completeEach(runner, [block], undefined, STREAK)) as [TrialResult];
  if (isScored(result)) return result;
  throw unusableTrials(result);
}

/** The loss of a worker voids a block as a fault does: its trials are never matched across machines. */
const isFault = ({ outcome }: TrialResult): boolean =>
  outcome.kind === "fault" || (outcome.kind === "stopped" && outcome.cause === "lost");
const isStopped = (result: TrialResult): boolean => result.outcome.kind === "stopped" && !isFault(result);
