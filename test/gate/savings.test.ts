import { describe, expect, test } from "vitest";
import { normal, seededRandom } from "../../src/domain/random.ts";
import { SavingBet } from "../../src/gate/proof/bets.ts";
import { endOf, indexOf, judge, seeds, shareOf, tasksOf } from "./support.ts";

const halved = ({ arm }) => (arm === "candidate" ? 0.5 : 1);
const winsOf = (count, setup, run) =>
  shareOf(seeds(count).map((seed) => judge({ ...setup, seed }, run).decision === "promote"));

describe("a cost win", () => {
  test("states its ceiling, and has seen every task however many there are", () => {
    const verdict = judge({ tasks: tasksOf(450) }, (trial) => ({ score: 1, cost: halved(trial) }));
    expect(verdict).toMatchObject({ ground: "cost", costCeiling: 5, neverRan: [] });
    expect(verdict.reasons[0]).toMatch(/^The change is cheaper, with 95% confidence: it cost less in \d+ of \d+ pairs/);
    expect(verdict.reasons.join()).not.toMatch(/% lower/);
    expect(verdict.reasons[1]).toContain("lower with each trial counted up to $5.00");
  });

  test("gains nothing from a saving that lies past the ceiling", () => {
    const bet = new SavingBet(0.0025);
    for (const _ of seeds(10)) bet.addCosts(1, 1);
    bet.addCosts(6, 100);
    expect([bet.ceiling, bet.wealth]).toEqual([5, 1]);
  });

  test.each([1, 3])("is not given when %i of 200 tasks cost all that the others save", (few) => {
    const random = seededRandom(1);
    const run = (trial) => {
      const usual = trial.arm === "incumbent" ? 1 : indexOf(trial) < few ? 0.7 + 60 / few : 0.7;
      return { score: 1, cost: usual * Math.exp(0.35 * normal(random)) };
    };
    expect(winsOf(60, { tasks: tasksOf(200) }, run)).toBeLessThan(0.05);
  });

  test("is not given when the cost of one task is unknown, even if the draws miss it", () => {
    const run = (trial) => ({ score: 1, cost: trial.task === "t0" ? undefined : halved(trial) });
    expect(winsOf(10, { tasks: tasksOf(200) }, run)).toBe(0);
  });
});

describe("giving up never wins on cost", () => {
  const tasks = tasksOf(24);

  test.each([0, 0.5])("when no trial passes and all score %f, which shows early", (score) => {
    const verdict = judge({ tasks }, (trial) => ({ score, cost: halved(trial) }));
    expect(endOf(verdict)).toBe("few_passes");
    expect(verdict.pairs).toBeLessThan(40);
  });

  test("when the incumbent passes too seldom for the margin to tell", () => {
    const run = (trial) => ({ score: Number(trial.arm === "incumbent" && trial.task === "t0"), cost: halved(trial) });
    expect(winsOf(30, { tasks }, run)).toBe(0);
  });

  test("but a saving on a hard corpus does", () => {
    const run = (trial) => ({ score: Number(indexOf(trial) < 6), cost: halved(trial) });
    expect(winsOf(30, { tasks }, run)).toBeGreaterThan(0.9);
  });
});

describe("house rules", () => {
  /** Each arm breaks each rule at its own rate, which halves the score. */
  const breaking = (rates, rules = ["types"]) => {
    const random = seededRandom(1);
    return (trial) => {
      const broken = rules.filter(() => random() < rates[trial.arm]);
      const passed = indexOf(trial) < 14;
      return { score: Number(passed) / 2 ** broken.length, passed, broken, cost: halved(trial) };
    };
  };
  const setup = { tasks: tasksOf(24) };

  test.each([
    [0.05, 0],
    [0.15, 0.05],
    [0.35, 0.2],
  ])("a saving loses if it breaks one at a rate of %f against %f, inside the margin", (candidate, incumbent) => {
    expect(winsOf(100, setup, breaking({ candidate, incumbent }))).toBeLessThanOrEqual(0.05);
  });

  test("keeping one rule does not pay for breaking another", () => {
    const run = (trial) => ({
      ...{ score: 0.5, passed: true, cost: halved(trial) },
      broken: [trial.arm === "candidate" ? "types" : "changeset"],
    });
    const verdict = judge(setup, run);
    expect([endOf(verdict), verdict.reasons[0]]).toEqual(["house_rule", expect.stringContaining('rule "types"')]);
  });

  test.each([0, 0.2, 1])("a saving wins if both arms break one at a rate of %f", (rate) => {
    expect(winsOf(50, setup, breaking({ candidate: rate, incumbent: rate }))).toBeGreaterThan(0.7);
  });

  test("a win on quality is left to the score", () => {
    const run = ({ arm }) => (arm === "candidate" ? { score: 0.5, broken: ["types"] } : { score: 0, broken: [] });
    expect(endOf(judge(setup, run))).toBe("quality");
  });
});
