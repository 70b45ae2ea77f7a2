import { mean, sum } from "simple-statistics";
import type { GateTask } from "../../domain/verdict.ts";
import { costsOf } from "../pair.ts";
import { counted } from "../words.ts";
import type { Guard } from "./guard.ts";

/** A task that costs more may have been seen once, on a good day. So the saving must cover the rises this many times over. */
const CUSHION = 2;

/**
 * Holds a cost win until every task has had a pair, since the draws can miss the one task on which the candidate
 * costs far more. It then adds up the tasks' mean costs in full, with no ceiling.
 */
export function unevenCostGuard(tasks: ReadonlySet<GateTask>): Guard {
  /** For each task, the candidate's cost less the incumbent's in each pair. */
  const extras = new Map<GateTask, number[]>();
  let isUnknown = false;
  const unseen = () => [...tasks].filter((task) => !extras.has(task));
  return {
    name: "uneven_cost",
    see(pair) {
      const costs = costsOf(pair);
      if (costs) extras.set(pair.task, [...(extras.get(pair.task) ?? []), costs[0] - costs[1]]);
      else isUnknown = true;
    },
    veto(ground) {
      if (ground !== "cost") return undefined;
      if (isUnknown) return "A trial's cost is unknown, so the saving is not shown on every task.";
      if (unseen().length > 0) return undefined;
      const means = [...extras.values()].map((extra) => mean(extra));
      const rises = means.filter((extra) => extra > 0);
      if (sum(means) + CUSHION * Math.sqrt(sum(rises.map((rise) => rise ** 2))) < 0) return undefined;
      return `The candidate costs so much more on ${counted(rises.length, "task")} that it may save nothing overall.`;
    },
    wait(ground) {
      const left = ground === "cost" ? unseen() : [];
      if (left.length === 0) return undefined;
      const reason = `Its cost has yet to be seen on ${counted(left.length, "task")}.`;
      return { reason, pairs: left.length, tasks: left, onEach: true };
    },
  };
}
