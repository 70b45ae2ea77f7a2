import { Bet } from "../bet.ts";
import type { Pair } from "../pair.ts";
import { counted } from "../words.ts";
import { FALSE_ALARMS, type Guard } from "./guard.ts";

/** Enough pairs to notice a rule that the candidate alone breaks in 1 trial of 20. */
const LEAST_PAIRS = 100;
/** The mean outcome that the bet is sized for, over the pairs in which the arms differ. */
const EXCESS = 0.3;
/** The standard deviations by which the candidate may lead in breaks. Single rules get more, since there can be many. */
const MOST_LEAD = { all: 0.5, each: 1.4 };
/** Stands for the rules together, so that a small excess on each adds up. No rule has an empty name. */
const ALL = "";

/** The pairs in which each arm broke a rule that the other did not, and a bet that the candidate has more. */
interface Tally {
  candidate: number;
  incumbent: number;
  worse: Bet;
}

/**
 * Stops a cost win by a candidate that breaks a house rule more often than the incumbent. The margin cannot, since a
 * broken rule takes only part of the score, and nothing from a trial that fails anyway.
 */
export function houseRuleGuard(): Guard {
  const rules = new Map<string, Tally>();
  let [pairs, hasRules] = [0, false];
  const finding = (is: (tally: Tally, name: string) => boolean) => {
    const [name, tally] = [...rules].find(([key, one]) => is(one, key)) ?? [];
    return (
      tally &&
      `breaks ${name === ALL ? "the house rules" : `the house rule "${name}"`} more often than the incumbent: ` +
        `it did worse in ${tally.candidate} of ${counted(pairs, "pair")}, and better in ${tally.incumbent}`
    );
  };
  const vetoSaving = () => {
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
    veto: (ground) => (ground === "cost" ? vetoSaving() : undefined),
    vetoSaving,
    wait(ground) {
      if (ground !== "cost" || !hasRules) return undefined;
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
function excessesIn(pair: Pair): [string, number][] {
  const [candidate, incumbent] = [new Set(pair.candidate.broken), new Set(pair.incumbent.broken)];
  const each = [...new Set([...candidate, ...incumbent])].map((name): [string, number] => [
    name,
    Number(candidate.has(name)) - Number(incumbent.has(name)),
  ]);
  each.push([ALL, Math.sign(candidate.size - incumbent.size)]);
  return each.filter(([, excess]) => excess !== 0);
}
