import type { GateSetup, GateTask, GuardName, WinGround } from "../../domain/verdict.ts";
import { plural, points } from "../../domain/words.ts";
import { Bet, GainBelow } from "./bets.ts";
import { costsOf, differenceOf, type ScoredPair } from "./pair.ts";

/** How often, at most, each kind of guard vetoes a candidate that is free of its harm. */
export const FALSE_ALARMS = 0.02;

/** Looks for one kind of harm. It can delay a promotion or veto it, and nothing else. */
export interface Guard {
  name: GuardName;
  /** If set, the guard is asked only once the candidate has won on this ground. */
  ground?: WinGround;
  /** Takes each pair on a task drawn at random, and each that this guard asked for. */
  see?(pair: ScoredPair): void;
  /** Why the test must end now. */
  veto(): string | undefined;
  /** Why a saving could not win. It is asked while only a saving keeps the test going. */
  vetoSaving?(): string | undefined;
  /** What the guard must still see before a winner is promoted. */
  wait?(): Wait | undefined;
}

export interface Wait {
  reason: string;
  /** How many more pairs would end the wait if all goes well. */
  pairs: number;
  /** The tasks to draw them from. Without it, the test's own draws go on. */
  tasks?: readonly GateTask[];
  /** Asks for one pair on each of `tasks`. These are outside `maxPairs`, or a large corpus could never be covered. */
  onEach?: boolean;
}

/** The guards that look at results. `pairs` is the growing list of pairs on tasks drawn at random. */
export function guardsOf({ tasks, policy, changed }: GateSetup, pairs: readonly ScoredPair[]): Guard[] {
  return [
    ...regressionGuards(tasks),
    unusedGuard(changed),
    ...(policy.costMetric === "none" ? [] : [costRiseGuard(policy.maxCostRise)]),
    loneTaskGuard(tasks.length, pairs),
  ];
}

/** Stops a test in which faults void more than the share `limit` of attempts. */
export function faultGuard(limit: number): Guard & { attempt(faulted: boolean): void } {
  // Wald's likelihood ratio, of twice the limit or halfway to 1 against the limit itself.
  const alternative = Math.min(2 * limit, (1 + limit) / 2);
  let [attempts, faults, logRatio] = [0, 0, 0];
  return {
    name: "faults",
    attempt(faulted) {
      attempts++;
      faults += Number(faulted);
      logRatio += Math.log(faulted ? alternative / limit : (1 - alternative) / (1 - limit));
    },
    veto() {
      if (logRatio < -Math.log(FALSE_ALARMS)) return undefined;
      return (
        `Faults voided ${faults} of ${plural(attempts, "attempt")}, past the limit of ${percent(limit)} ` +
        "(gate.maxFaultRate), so the results that are left cannot be trusted."
      );
    },
  };
}

interface TaskGroup {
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
function regressionGuards(tasks: readonly GateTask[]): Guard[] {
  const critical = tasks
    .filter((task) => task.critical)
    .map(
      (task): TaskGroup => ({
        name: "critical",
        label: `the critical task ${task.id}`,
        tasks: [task],
        pairs: 3,
        slack: 0.25,
      }),
    );
  const workflows = [...new Set(tasks.flatMap(({ tags }) => tags))].map((tag): TaskGroup => {
    const members = tasks.filter(({ tags }) => tags.includes(tag));
    const pairs = members.length < MINOR_TAG * tasks.length ? 0 : 4;
    return { name: "workflow", label: `the tasks tagged ${tag}`, tasks: members, pairs, slack: 0.125 };
  });
  return [critical, workflows].flatMap((groups) =>
    groups.map((group) => groupGuard(group, FALSE_ALARMS / groups.length)),
  );
}

function groupGuard({ name, label, tasks, pairs, slack }: TaskGroup, rate: number): Guard {
  const members = new Set(tasks);
  const worse = new Bet(rate, REGRESSION);
  let [seen, lead] = [0, 0];
  const score = () => `${points(lead / seen)} points over ${plural(seen, "pair")}`;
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

/** A file that this share of trials use is not to be taken for unused. */
const RARE_USE = 0.15;

/** Stops a candidate with a changed file that never reaches the model. Trials that cannot tell are left out. */
function unusedGuard(changed: readonly string[]): Guard {
  const unused = new Set(changed);
  const enough = Math.ceil(Math.log(FALSE_ALARMS / changed.length) / Math.log(1 - RARE_USE));
  let trials = 0;
  const finding = () => `None of ${plural(trials, "trial")} of the candidate used ${[...unused].join(" or ")}`;
  return {
    name: "unused",
    see({ candidate: { used } }) {
      if (!used) return;
      trials++;
      for (const path of used) unused.delete(path);
    },
    veto: () => (unused.size > 0 && trials >= enough ? `${finding()}, so that change is untested.` : undefined),
    wait: () => (unused.size > 0 && trials > 0 ? { reason: `${finding()} yet.`, pairs: enough - trials } : undefined),
  };
}

/** Stops a candidate whose cost rises by more than the share `limit`. Pairs with an unknown cost are left out. */
function costRiseGuard(limit: number): Guard {
  const costsMore = new Bet(FALSE_ALARMS, 0.3);
  const total = { pairs: 0, candidate: 0, incumbent: 0, squares: 0 };
  const over = () => total.candidate > (1 + limit) * total.incumbent * (1 + 1e-9);
  const rise = () => {
    const by = total.incumbent > 0 ? `by ${percent(total.candidate / total.incumbent - 1)}` : "from nothing";
    return `${by}, past the limit of ${percent(limit)} (gate.maxCostRise)`;
  };
  return {
    name: "cost_rise",
    see(pair) {
      const costs = costsOf(pair);
      if (!costs) return;
      const [candidate, incumbent] = costs;
      const excess = candidate - (1 + limit) * incumbent;
      const usual = Math.sqrt(total.squares / total.pairs);
      if (usual > 0) costsMore.add(Math.max(-1, Math.min(1, excess / usual)));
      total.pairs++;
      total.candidate += candidate;
      total.incumbent += incumbent;
      total.squares += excess ** 2;
    },
    veto: () => (costsMore.won && over() ? `The candidate's mean cost rises ${rise()}.` : undefined),
    wait: () => (over() ? { reason: `So far its mean cost rises ${rise()}.`, pairs: 10 } : undefined),
  };
}

/** The tasks other than the best must hold more than this share of the lead. */
const REST_SHARE = 0.2;
/** A veto needs evidence that all of them together gain less than this much of one task. */
const SECOND_TASK = 0.75;

/** Stops a win on quality that one task accounts for. */
function loneTaskGuard(tasks: number, pairs: readonly ScoredPair[]): Guard {
  const dominant = (): { task: GateTask; rest: number[]; restLead: number } | undefined => {
    const leads = new Map<GateTask, number>();
    for (const pair of pairs) leads.set(pair.task, (leads.get(pair.task) ?? 0) + differenceOf(pair));
    const [task, lead] = [...leads].reduce((best, entry) => (entry[1] > best[1] ? entry : best));
    const rest = pairs.filter((pair) => pair.task !== task).map(differenceOf);
    const restLead = rest.reduce((total, difference) => total + difference, 0);
    return tasks > 1 && restLead <= REST_SHARE * (lead + restLead) ? { task, rest, restLead } : undefined;
  };
  return {
    name: "lone_task",
    ground: "quality",
    veto() {
      const lone = dominant();
      if (!lone) return undefined;
      const bar = SECOND_TASK / (tasks - 1);
      const shortfall = new GainBelow(bar, bar);
      for (const difference of lone.rest) shortfall.add(difference);
      // Any of the tasks could have been the one that stands out.
      if (shortfall.evidence < tasks / FALSE_ALARMS) return undefined;
      const others = `${points(lone.restLead / lone.rest.length)} points over ${plural(lone.rest.length, "pair")}`;
      return `The gain rests on one task, ${lone.task.id}. On the others it is ${others}.`;
    },
    wait() {
      const lone = dominant();
      return lone ? { reason: `So far its gain rests on one task, ${lone.task.id}.`, pairs: tasks } : undefined;
    },
  };
}

/** A rate or a limit, to two significant digits: 0.005 is "0.5%". */
export const percent = (share: number): string => `${Number((100 * share).toPrecision(Math.abs(share) < 1 ? 2 : 3))}%`;
