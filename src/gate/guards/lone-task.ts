import type { GateTask } from "../../domain/verdict.ts";
import { Doubt } from "../doubt.ts";
import { differenceOf, type Pair } from "../pair.ts";
import { counted, points } from "../words.ts";
import { FALSE_ALARMS, type Guard } from "./guard.ts";

/** The tasks other than the best must hold more than this share of the lead. */
const REST_SHARE = 0.2;
/** A veto needs evidence that all of them together gain less than this much of one task. */
const SECOND_TASK = 0.75;

/** Stops a win on quality that one task accounts for. */
export function loneTaskGuard(tasks: number, pairs: readonly Pair[]): Guard {
  const suspect = (): { task: GateTask; rest: number[]; restLead: number } | undefined => {
    const leads = new Map<GateTask, number>();
    for (const pair of pairs) leads.set(pair.task, (leads.get(pair.task) ?? 0) + differenceOf(pair));
    const [task, lead] = [...leads].reduce((best, entry) => (entry[1] > best[1] ? entry : best));
    const rest = pairs.filter((pair) => pair.task !== task).map(differenceOf);
    const restLead = rest.reduce((total, difference) => total + difference, 0);
    return tasks > 1 && restLead <= REST_SHARE * (lead + restLead) ? { task, rest, restLead } : undefined;
  };
  return {
    name: "lone_task",
    veto(ground) {
      const lone = ground === "quality" && suspect();
      if (!lone) return undefined;
      const bar = SECOND_TASK / (tasks - 1);
      const doubt = new Doubt(bar, bar);
      for (const difference of lone.rest) doubt.add(difference);
      // Any of the tasks could have been the one that stands out.
      if (doubt.evidence < tasks / FALSE_ALARMS) return undefined;
      const others = `${points(lone.restLead / lone.rest.length)} over ${counted(lone.rest.length, "pair")}`;
      return `The gain rests on one task, ${lone.task.id}. On the others it is ${others}.`;
    },
    wait(ground) {
      const lone = ground === "quality" && suspect();
      return lone ? { reason: `So far its gain rests on one task, ${lone.task.id}.`, pairs: tasks } : undefined;
    },
  };
}
