import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { policySchema } from "../../src/domain/policy.ts";
import { seededRandom } from "../../src/domain/random.ts";
import { openGate } from "../../src/gate/gate.ts";
import { Bet, GainBelow, SavingBet } from "../../src/gate/proof/bets.ts";
import { faultGuard } from "../../src/gate/proof/guards.ts";
import { intervalOf } from "../../src/gate/proof/interval.ts";
import { PromotionProof } from "../../src/gate/proof/proof.ts";
import { finish, indexOf, seeds, shareOf, tasksOf } from "./support.ts";

const between = (min, max) => fc.double({ min, max, noNaN: true });
const pasts = fc.array(fc.oneof(fc.constantFrom(-1, 0, 1, 1), between(-1, 1)), { maxLength: 60, size: "max" });
const check = (property) => fc.assert(property, { seed: 1, numRuns: 300 });

function fed(subject, outcomes) {
  for (const outcome of outcomes) subject.add(outcome);
  return subject;
}

/** The mean of `value` over two outcomes, weighted so that their own mean is `mean`. Any law is a mixture of such. */
const fairMean = (low, high, mean, value) => ((high - mean) * value(low) + (mean - low) * value(high)) / (high - low);

describe("after any past, a fair outcome does not raise the expected wealth", () => {
  test("of a bet", () => {
    check(
      fc.property(pasts, between(0.02, 0.5), between(-1, -0.01), between(0.01, 3), (past, edge, low, high) => {
        const wealth = (...next) => fed(new Bet(0.05, edge), [...past, ...next]).wealth;
        expect(fairMean(low, high, 0, wealth) / wealth()).toBeCloseTo(1, 9);
        expect(wealth(-1)).toBeGreaterThanOrEqual(0);
      }),
    );
  });

  test("of the evidence that a gain is below a bar", () => {
    check(
      fc.property(pasts, between(0, 0.75), between(0.01, 0.75), (past, bar, gap) => {
        const evidence = (...next) => fed(new GainBelow(bar, gap), [...past, ...next]).evidence;
        expect(fairMean(-1, 1, bar, evidence) / evidence()).toBeCloseTo(1, 9);
        expect(evidence(1)).toBeGreaterThan(0);
      }),
    );
  });

  test("of the bet on a saving, for an extra cost of up to ten times the mean", () => {
    const costs = fc.array(between(0, 2), { minLength: 4, maxLength: 40 });
    check(
      fc.property(costs, between(0, 0.99), between(1.01, 11), (past, low, high) => {
        const wealth = (...next) => {
          const bet = new SavingBet(0.004);
          for (const cost of [...past, ...next]) bet.addCosts(cost, 1);
          return bet.wealth;
        };
        expect(fairMean(low, high, 1, wealth)).toBeLessThanOrEqual(wealth() * (1 + 1e-9));
      }),
    );
  });
});

describe("exact error rates", () => {
  /** The chance of a win in `depth` pairs, over every sequence of results. Futility is left out: it only lowers it. */
  function chanceOfWin(terms, law, depth, past = []) {
    const proof = fed(new PromotionProof(terms), past);
    if (proof.ground || depth === 0) return Number(Boolean(proof.ground));
    return law.reduce(
      (total, [chance, pair]) => total + chance * chanceOfWin(terms, law, depth - 1, [...past, pair]),
      0,
    );
  }
  const pair = (candidate, incumbent, cost = 1) => ({
    candidate: { score: candidate, cost },
    incumbent: { score: incumbent, cost: 1 },
  });

  test.each([
    [
      "passes and fails",
      [
        [0.5, pair(1, 0)],
        [0.5, pair(0, 1)],
      ],
    ],
    [
      "small wins and a rare total loss",
      [
        [0.8, pair(0.75, 0.5)],
        [0.2, pair(0, 1)],
      ],
    ],
    [
      "a saving at the margin",
      [
        [0.45, pair(1, 0, 0)],
        [0.55, pair(0, 1, 0)],
      ],
    ],
  ])("a win is no likelier than alpha on %s", (_, law) => {
    for (const aim of [undefined, "quality"]) {
      const chance = chanceOfWin({ policy: policySchema.parse({ alpha: 0.2 }), aim }, law, 13);
      expect(chance).toBeLessThanOrEqual(0.2);
      expect(chance).toBeGreaterThan(0.04);
    }
  });

  // A cost win takes too many pairs to list every sequence, so these are drawn. Nothing stops them but the last pair.
  test.each([
    ["the same mean cost, and far higher quality", (random) => pair(1, 0, random() < 0.8 ? 0.5 : 3)],
    ["no cost, at the margin", (random) => (random() < 0.45 ? pair(1, 0, 0) : pair(0, 1, 0))],
  ])("with all of alpha on cost, a win is no likelier than 5% on %s", (_, draw) => {
    const [random, policy] = [seededRandom(1), policySchema.parse({})];
    const wins = seeds(1000).map(() => {
      const proof = new PromotionProof({ policy, aim: "cost" });
      while (!proof.ground && proof.pairs.length < 800) proof.add(draw(random));
      return proof.ground;
    });
    // At the margin the bet uses nearly all of its 5%, so a sample needs room for two standard errors.
    expect(shareOf(wins)).toBeLessThanOrEqual(0.05 + 2 * Math.sqrt((0.05 * 0.95) / wins.length));
    expect(wins).toContain("cost");
  });

  test("the fault guard fires at most 2% of the time at its limit, over 200 attempts", () => {
    // The guard's state is the count of faults, so the chance of each count can be carried forward.
    const fires = (faults, attempts) => {
      const guard = faultGuard(0.2);
      for (let attempt = 0; attempt < attempts; attempt++) guard.attempt(attempt < faults);
      return guard.veto() !== undefined;
    };
    let alive = [1];
    for (let attempts = 1; attempts <= 200; attempts++) {
      const before = alive;
      alive = seeds(attempts + 1).map((faults) =>
        fires(faults, attempts) ? 0 : 0.8 * (before[faults] ?? 0) + 0.2 * (before[faults - 1] ?? 0),
      );
    }
    const fired = 1 - alive.reduce((total, chance) => total + chance);
    expect(fired).toBeLessThanOrEqual(0.02);
    expect(fired).toBeGreaterThan(0.01);
  });

  test.each([-0.6, 0, 0.3])(
    "an end of the interval ever misses a gain of %f at most 2.5% of the time in 50 pairs",
    (gain) => {
      const win = (1 + gain) / 2;
      let alive = [1];
      for (let pairs = 1; pairs <= 50; pairs++) {
        const before = alive;
        alive = seeds(pairs + 1).map((wins) => {
          const { low } = intervalOf(
            seeds(pairs).map((at) => (at < wins ? 1 : -1)),
            0.05,
          );
          return low > gain ? 0 : (1 - win) * (before[wins] ?? 0) + win * (before[wins - 1] ?? 0);
        });
      }
      const missed = 1 - alive.reduce((total, chance) => total + chance);
      expect(missed).toBeLessThanOrEqual(0.025);
      expect(missed).toBeGreaterThan(0.002);
    },
  );
});

test("tasks are drawn evenly and independently, and either arm is as likely to start", () => {
  const counts = new Map();
  for (const seed of seeds(1800)) {
    const gate = openGate({ tasks: tasksOf(3), seed });
    const [first, , second] = [gate.next(), gate.next(), gate.next()];
    const key = [first.task, first.arm, second.task].join();
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  expect(counts.size).toBe(18);
  // The 99.9th percentile of chi-squared with 17 degrees of freedom.
  expect([...counts.values()].reduce((total, count) => total + (count - 100) ** 2 / 100, 0)).toBeLessThan(40.8);
});

test("each interval covers its own truth when the gate stops", () => {
  const random = seededRandom(1);
  const covers = (interval, truth) => !interval || (interval.low <= truth && truth <= interval.high);
  const tests = seeds(300).map((seed) => {
    // In the work at large, the candidate fixes 45% of tasks and breaks 25%.
    const gains = seeds(8)
      .map(() => random())
      .map((draw) => (draw < 0.45 ? 1 : draw < 0.7 ? -1 : 0));
    const run = (trial) => ({ score: Number(gains[indexOf(trial)] === (trial.arm === "candidate" ? 1 : -1)) });
    const { gain, gainBeyondTasks } = finish(openGate({ tasks: tasksOf(8), seed }), run);
    return [covers(gain, gains.reduce((total, one) => total + one) / 8), covers(gainBeyondTasks, 0.2)];
  });
  expect(shareOf(tests.map(([here]) => here))).toBeGreaterThan(0.95);
  expect(shareOf(tests.map(([, beyond]) => beyond))).toBeGreaterThan(0.95);
});
