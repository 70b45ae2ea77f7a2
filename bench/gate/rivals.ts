import { gammaln, mean } from "simple-statistics";
import type { World } from "./worlds.ts";

/** Spends trials in a world, and says whether it would promote the candidate. */
export type Rule = (world: World, seed: number) => boolean;

const ALPHA = 0.05;

/** The rivals go through the tasks in turn, as their sources do. */
function difference(world: World, pair: number): number {
  const task = String(pair % world.tasks.length);
  return world.run(task, "candidate").result.score - world.run(task, "incumbent").result.score;
}

const differences = (world: World, pairs: number) =>
  Array.from({ length: pairs }, (_, pair) => difference(world, pair));

/** McNemar's exact test, one-sided, on a number of pairs that is fixed in advance. */
export const fixedSample =
  (pairs: number): Rule =>
  (world) => {
    const split = differences(world, pairs).filter(Boolean);
    const { length } = split;
    let chance = 0;
    for (let wins = split.filter((one) => one > 0).length; wins <= length; wins++) {
      chance += Math.exp(gammaln(length + 1) - gammaln(wins + 1) - gammaln(length - wins + 1) - length * Math.LN2);
    }
    return chance <= ALPHA;
  };

/** Bets a fixed stake on each pair, and promotes at a wealth of 1/alpha. */
function betting(stake: number, givesUp: (pairs: number, lead: number) => boolean): Rule {
  return (world) => {
    let [logWealth, lead] = [0, 0];
    for (let pairs = 0; !givesUp(pairs, lead); pairs++) {
      const outcome = difference(world, pairs);
      lead += outcome;
      logWealth += Math.log1p(stake * outcome);
      if (logWealth >= -Math.log(ALPHA)) return true;
    }
    return false;
  };
}

/** PACE: a bet on each pair that splits, up to a limit on pairs. The stake is our choice. */
export const pace = (limit: number) => betting(0.5, (pairs) => pairs >= limit);

/** No published tool: PACE, but it also stops once its lead is `slack / 32` wins behind half of a 15-point gain. */
export const sequential = (slack: number) =>
  betting(0.65, (pairs, lead) => pairs >= 250 || lead < 0.075 * pairs - slack / 32);

/** Promotes whatever scores higher in one pass over the tasks. */
export const higherScore: Rule = (world) => mean(differences(world, world.tasks.length)) > 0;
