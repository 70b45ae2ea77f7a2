import { mean, probit, sum } from "simple-statistics";
import type { ChainLink, GateResult, GateSetup, GateTask } from "../../domain/verdict.ts";
import { plural, points } from "../../domain/words.ts";
import { Bet } from "./bets.ts";
import { FALSE_ALARMS, type Guard } from "./guards.ts";
import { costsOf, gainOf, type ScoredPair } from "./pair.ts";

/** The guards that only a cost win must pass. `tasks` are those that have not been left out. */
export function costWinGuardsOf(
  { policy, chain }: GateSetup,
  pairs: readonly ScoredPair[],
  tasks: ReadonlySet<GateTask>,
): Guard[] {
  const slide = slideGuard(chain, policy.maxSlide, pairs);
  const guards = [slide, houseRuleGuard(), fewPassesGuard(policy.margin, pairs), unevenCostGuard(tasks)];
  return guards.map((guard) => ({ ...guard, ground: "cost" }));
}

/** Stops a cost win once it and those before it have lost more than `limit` in all, and more than noise explains. */
function slideGuard(chain: readonly ChainLink[], limit: number, pairs: readonly ScoredPair[]): Guard {
  return {
    name: "slide",
    veto() {
      const links = [...chain, gainOf(pairs)];
      const total = sum(links.map(({ gain }) => gain));
      const noise = probit(1 - FALSE_ALARMS) * Math.hypot(...links.map(({ error }) => error));
      if (total >= -Math.max(limit, noise)) return undefined;
      return (
        `Quality has changed by ${points(total)} points over ${plural(links.length, "promotion")}, counting this one. ` +
        `The limit is ${points(-limit)} points (gate.maxSlide).`
      );
    },
  };
}

/** Enough pairs to notice a rule that the candidate alone breaks in 1 trial of 20. */
const LEAST_PAIRS = 100;
/** The mean outcome that the bet is sized for, over the pairs in which the arms differ. */
const EXCESS = 0.3;
/** The standard deviations by which the candidate may lead in breaks. Single rules get more, since there can be many. */
const MOST_LEAD = { all: 0.5, each: 1.4 };
/** Stands for the rules together, so that a small excess on each adds up. No rule has an empty name. */
const ALL = "";

/** The pairs in which each arm broke a rule that the other did not, and a bet that the candidate has more. */
interface BreakCounts {
  candidate: number;
  incumbent: number;
  worse: Bet;
}

/**
 * Stops a cost win by a candidate that breaks a house rule more often than the incumbent. The margin cannot, since a
 * broken rule takes only part of the score, and nothing from a trial that fails anyway.
 */
function houseRuleGuard(): Guard {
  const rules = new Map<string, BreakCounts>();
  let [pairs, hasRules] = [0, false];
  const finding = (is: (tally: BreakCounts, name: string) => boolean) => {
    const [name, tally] = [...rules].find(([key, one]) => is(one, key)) ?? [];
    return (
      tally &&
      `breaks ${name === ALL ? "the house rules" : `the house rule "${name}"`} more often than the incumbent: ` +
        `it did worse in ${tally.candidate} of ${plural(pairs, "pair")}, and better in ${tally.incumbent}`
    );
  };
  const veto = () => {
    const found = finding(({ worse }) => worse.won);
    return found && `The candidate ${found}. So a saving does not count.`;
  };
  return {
    name: "house_rule",
    see(pair) {
      pairs++;
      hasRules ||= Boolean(pair.candidate.broken ?? pair.incumbent.broken);
      for (const [name, excess] of excessesIn(pair)) {
        // The rules are not known in advance, so the n-th to be broken gets 1/(n(n+1)) of the false alarms.
        const rate = FALSE_ALARMS / ((rules.size + 1) * (rules.size + 2));
        const tally = rules.get(name) ?? { candidate: 0, incumbent: 0, worse: new Bet(rate, EXCESS) };
        tally[excess > 0 ? "candidate" : "incumbent"]++;
        tally.worse.add(excess);
        rules.set(name, tally);
      }
    },
    veto,
    vetoSaving: veto,
    wait() {
      if (!hasRules) return undefined;
      // With equal rates, the lead has a standard deviation of the root of the pairs that differ.
      const found = finding(
        ({ candidate, incumbent }, name) =>
          candidate - incumbent > (name === ALL ? MOST_LEAD.all : MOST_LEAD.each) * Math.sqrt(candidate + incumbent),
      );
      if (found) return { reason: `So far it ${found}.`, pairs: LEAST_PAIRS };
      const missing = LEAST_PAIRS - pairs;
      return missing > 0 ? { reason: "It has yet to be checked on the house rules.", pairs: missing } : undefined;
    },
  };
}

/** 1 for each rule that only the candidate broke, and -1 for each that only the incumbent did. */
function excessesIn(pair: ScoredPair): [string, number][] {
  const [candidate, incumbent] = [new Set(pair.candidate.broken), new Set(pair.incumbent.broken)];
  const each = [...new Set([...candidate, ...incumbent])].map((name): [string, number] => [
    name,
    Number(candidate.has(name)) - Number(incumbent.has(name)),
  ]);
  each.push([ALL, Math.sign(candidate.size - incumbent.size)]);
  return each.filter(([, excess]) => excess !== 0);
}

/** An incumbent that passes 1 trial in 5 goes this many pairs without a pass 1% of the time. */
const ENOUGH_PAIRS = 20;

/** Stops a cost win unless each arm passes more than the share `margin`. Below that, giving up is within the margin. */
function fewPassesGuard(margin: number, pairs: readonly ScoredPair[]): Guard {
  const passes = (arm: "candidate" | "incumbent") => pairs.filter((pair) => hasPassed(pair[arm])).length;
  const reason = () =>
    `In ${plural(pairs.length, "pair")} the incumbent passed ${passes("incumbent")} and the candidate ` +
    `${passes("candidate")}. That is too few for a saving to count, since doing nothing would be cheaper still.`;
  return {
    name: "few_passes",
    veto: () => (Math.min(passes("incumbent"), passes("candidate")) <= margin * pairs.length ? reason() : undefined),
    vetoSaving: () =>
      pairs.length >= ENOUGH_PAIRS && !pairs.some(({ incumbent }) => hasPassed(incumbent)) ? reason() : undefined,
  };
}

const hasPassed = ({ passed, score }: GateResult): boolean => passed ?? score > 0.5;

/** A task that costs more may have been seen once, on a good day. So the saving must cover the rises this many times over. */
const CUSHION = 2;

/**
 * Holds a cost win until every task has had a pair, since the draws can miss the one task on which the candidate
 * costs far more. It then adds up the tasks' mean costs in full, with no ceiling.
 */
function unevenCostGuard(tasks: ReadonlySet<GateTask>): Guard {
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
    veto() {
      if (isUnknown) return "A trial's cost is unknown, so the saving is not shown on every task.";
      if (unseen().length > 0) return undefined;
      const means = [...extras.values()].map((extra) => mean(extra));
      const rises = means.filter((extra) => extra > 0);
      if (sum(means) + CUSHION * Math.sqrt(sum(rises.map((rise) => rise ** 2))) < 0) return undefined;
      return `The candidate costs so much more on ${plural(rises.length, "task")} that it may save nothing overall.`;
    },
    wait() {
      const left = unseen();
      if (left.length === 0) return undefined;
      const reason = `Its cost has not been measured yet on ${plural(left.length, "task")}.`;
      return { reason, pairs: left.length, tasks: left, onEach: true };
    },
  };
}
