import type { EditGoal, TrainScore } from "../domain/edit.ts";
import type { Policy } from "../domain/policy.ts";
import type { WinGround } from "../domain/verdict.ts";
import { gapOf, type Knowledge, type TaskKnowledge } from "./knowledge.ts";
import { pricedTasks } from "./saving.ts";

/** A task that has been the source of this many dropped edits is left alone until something changes. */
const MOST_TRIES = 9;
/** Each dropped edit makes it likelier that no edit can help its source. */
const PROMISE_AFTER_TRY = 0.6;
/** A task that passed last time is run again only if it is thought to lose this much. */
const DOUBTFUL_GAP = 0.25;
/** With no more mean score than this left to gain, no test could prove a gain cheaply. */
const LEAST_ROOM = 0.05;
/** After so many proposals in a row without a keeper, the loop waits until something changes. */
const MOST_MISSES = 30;
const MOST_COST_MISSES = 3;

/**
 * Runs the staged text on train tasks until it knows what to ask a proposer for, or that nothing is worth asking for.
 * It first runs `sample` tasks side by side if it has not seen so many, and runs no more than that again in its search.
 */
export async function chooseGoal(
  knowledge: Knowledge,
  sample: number,
  run: (tasks: string[]) => Promise<TrainScore[]>,
): Promise<EditGoal | undefined> {
  const see = async (tasks: TaskKnowledge[]): Promise<void> => {
    for (const score of await run(tasks.map(({ id }) => id))) knowledge.see(score);
  };
  const unseen = unsampled(knowledge, sample);
  if (unseen.length > 0) await see(unseen);
  for (let searched = 0; ; searched++) {
    const [task] = likeliestFailures(knowledge);
    const fails = task?.current && hasFailed(task);
    if (task && !fails && searched < sample) await see([task]);
    else if (aimsAtCost(knowledge)) return { aim: "cost", claims: [] };
    else return task && fails ? { aim: "quality", source: task.id, claims: [] } : undefined;
  }
}

/** Whether `chooseGoal` would run or ask for anything. */
export const hasWork = (knowledge: Knowledge): boolean =>
  likeliestFailures(knowledge).length > 0 || aimsAtCost(knowledge);

export const passesNearlyAll = (knowledge: Knowledge): boolean => knowledge.room <= LEAST_ROOM;

const unsampled = (knowledge: Knowledge, sample: number): TaskKnowledge[] =>
  [...knowledge.tasks.values()]
    .filter(({ last, setAside }) => last === undefined && !setAside)
    .slice(0, Math.max(0, sample - knowledge.seen.length));

/** A rubric seldom gives full marks. */
const hasFailed = ({ last = 1 }: TaskKnowledge): boolean => last < 1 - LEAST_ROOM;

/** The tasks that are worth a proposal if they still fail, the most promising first. */
export function likeliestFailures(knowledge: Knowledge): TaskKnowledge[] {
  if (knowledge.misses.quality >= MOST_MISSES) return [];
  const isWorthFixing = knowledge.room + knowledge.gain >= WORTH.quality.last;
  const ranked = [...knowledge.tasks.values()]
    .filter((task) => !task.setAside && task.tries < MOST_TRIES)
    .filter((task) => (hasFailed(task) ? isWorthFixing : gapOf(task) > DOUBTFUL_GAP))
    .map((task) => ({ task, promise: gapOf(task) * PROMISE_AFTER_TRY ** task.tries }));
  return ranked.sort((a, b) => b.promise - a.promise).map(({ task }) => task);
}

/** A staged gain is tested first, since the gate would not weigh a saving beside it. */
const aimsAtCost = (knowledge: Knowledge): boolean =>
  passesNearlyAll(knowledge) &&
  knowledge.gain < WORTH.quality.last &&
  knowledge.misses.cost < MOST_COST_MISSES &&
  pricedTasks(knowledge).length > 0;

/**
 * The estimated gain or saving that is worth a test: as a rule, once no more edits are being found, and as the last step
 * of a run by hand. Half the gain takes about four times the trials, so it pays to wait while edits keep coming.
 */
export const WORTH = {
  quality: { usual: 0.15, stalled: 0.09, last: 0.04 },
  cost: { usual: 0.25, stalled: 0.15, last: 0.1 },
};
/** So many proposals in a row without a keeper count as no more edits being found. */
const STALLED_AFTER = 12;
/** Train tasks overstate a gain, so the gate looks for less than was estimated. */
const TARGET_GAIN = 0.12;

export interface TestChoice {
  aim: WinGround;
  /** The estimated gain or saving of the edits that no test has judged, and what would be worth a test now. */
  estimate: number;
  needed: number;
  worthTesting: boolean;
}

export function chooseTest(knowledge: Knowledge, isLast: boolean): TestChoice {
  const isStalled = knowledge.misses.quality >= STALLED_AFTER || !hasWork(knowledge);
  // Once nearly everything passes, waiting can add nothing to the gain.
  const bar = isLast || (!hasWork(knowledge) && passesNearlyAll(knowledge)) ? "last" : isStalled ? "stalled" : "usual";
  const quality = { aim: "quality", estimate: knowledge.gain, needed: WORTH.quality[bar] } as const;
  const cost = { aim: "cost", estimate: 1 - knowledge.costRatio, needed: WORTH.cost[bar] } as const;
  const nearer = cost.estimate / cost.needed > Math.max(0, quality.estimate / quality.needed) ? cost : quality;
  return { ...nearer, worthTesting: knowledge.untested > 0 && nearer.estimate >= nearer.needed };
}

export const policyForStaged = (policy: Policy): Policy => ({
  ...policy,
  targetGain: Math.min(policy.targetGain, TARGET_GAIN),
});
