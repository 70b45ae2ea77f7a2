import type { GateTask } from "../../domain/verdict.ts";
import { Bet } from "../bet.ts";
import { differenceOf } from "../pair.ts";
import { counted, points } from "../words.ts";
import { FALSE_ALARMS, type Guard } from "./guard.ts";

interface Group {
  name: "critical" | "workflow";
  label: string;
  tasks: GateTask[];
  /** The pairs to see before a promotion. */
  pairs: number;
  /** The mean loss that more pairs come to outweigh: half the regression that the guard looks for. */
  slack: number;
}

/** A tag on fewer tasks than this share is followed up only if it is behind, or rare tags could eat the budget. */
const MINOR_TAG = 0.02;
/** The loss that a guard's bet is sized for. */
const REGRESSION = 0.3;

/** A guard for each critical task and each tag. Those of one kind share their false alarms. */
export function regressionGuards(tasks: readonly GateTask[]): Guard[] {
  const critical = tasks
    .filter((task) => task.critical)
    .map(
      (task): Group => ({
        name: "critical",
        label: `the critical task ${task.id}`,
        tasks: [task],
        pairs: 3,
        slack: 0.25,
      }),
    );
  const tagged = new Map<string, GateTask[]>();
  for (const task of tasks) {
    for (const tag of task.tags) {
      const members = tagged.get(tag) ?? [];
      if (members.at(-1) !== task) members.push(task);
      tagged.set(tag, members);
    }
  }
  const workflows = [...tagged].map(([tag, members]): Group => {
    const pairs = members.length < MINOR_TAG * tasks.length ? 0 : 4;
    return { name: "workflow", label: `the tasks tagged ${tag}`, tasks: members, pairs, slack: 0.125 };
  });
  return [critical, workflows].flatMap((groups) => groups.map((group) => guardOf(group, FALSE_ALARMS / groups.length)));
}

function guardOf({ name, label, tasks, pairs, slack }: Group, rate: number): Guard {
  const members = new Set(tasks);
  const worse = new Bet(rate, REGRESSION);
  let [seen, lead] = [0, 0];
  const score = () => `${points(lead / seen)} over ${counted(seen, "pair")}`;
  return {
    name,
    see(pair) {
      if (!members.has(pair.task)) return;
      seen++;
      lead += differenceOf(pair);
      worse.add(-differenceOf(pair));
    },
    veto: () => (worse.won ? `The candidate is worse on ${label}: ${score()}.` : undefined),
    wait() {
      const missing = Math.ceil(pairs + Math.max(0, -lead / slack) - seen - 1e-9);
      if (missing <= 0) return undefined;
      const reason = lead < 0 ? `It is behind on ${label}: ${score()}.` : `It has yet to be checked on ${label}.`;
      return { reason, pairs: missing, tasks };
    },
  };
}
