import type { Arm } from "../domain/arm.ts";
import { seededRandom, seedFrom, shuffled } from "../domain/random.ts";
import type { PinnedTask } from "../domain/task.ts";
import { isScored, type TrialResult } from "../domain/trial.ts";
import type { Block } from "../runner/blocks.ts";
import { completeBlocks } from "../runner/blocks.ts";
import type { TrialRunner } from "../runner/runner.ts";
import { unrunnableIn } from "../runner/unusable.ts";

export interface Design {
  /** The same name gives the same order and the same trial ids, by which a later process resumes. */
  name: string;
  arms: Arm[];
  tasks: PinnedTask[];
  runs: number;
}

/** Runs every task with every arm, run after run, so that a bench that is cut short has covered the corpus evenly. */
export async function runBlocks(runner: TrialRunner, { name, arms, tasks, runs }: Design) {
  const trials: TrialResult[] = [];
  function* inOrder(): Generator<Block & { run: number }> {
    for (let run = 1; run <= runs; run++) {
      const order = shuffled(tasks, seededRandom(seedFrom(`${name} ${run}`)));
      // The last run starts its longest tasks first, so that no worker is left alone with one at the end.
      const seconds = new Map(run === runs ? trials.map(({ task, seconds }) => [task, seconds]) : []);
      const length = ({ id }: PinnedTask): number => seconds.get(id) ?? Number.MAX_VALUE;
      order.sort((a, b) => length(b) - length(a));
      for (const task of order) yield { owner: name, stage: "bench", name: `r${run}`, task, arms, run };
    }
  }

  runner.watchChecks(arms.slice(0, 2));
  const { ended, stopped } = await completeBlocks(runner, inOrder(), { onTrial: (trial) => trials.push(trial) });
  const blocks = ended
    .filter(({ results }) => results.filter(isScored).length === arms.length)
    .map(({ block: { task, run }, results }) => ({
      task: task.id,
      run,
      trials: Object.fromEntries(results.map(({ arm, id }) => [arm, id])),
    }));
  // A bench of a task or two ends before the runner can tell.
  const scored = trials.filter(isScored);
  if (blocks.length > 0 && !stopped && scored.every(unrunnableIn)) await runner.giveUpOn(scored);
  return { blocks, trials, stopped };
}
