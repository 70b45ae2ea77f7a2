import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/domain/random.ts";
import { verdictSchema } from "../../src/domain/verdict.ts";
import { campaignOf, nextAlpha, riskAfter } from "../../src/gate/campaign.ts";
import { openGate } from "../../src/gate/gate.ts";
import { endOf, finish, fixing, historyOf, indexOf, judge, seeds, shareOf, tasksOf } from "./support.ts";

const costing = (candidate) => (trial) => ({ score: 1, cost: trial.arm === "candidate" ? candidate() : 1 });

describe("quality", () => {
  test.each([6, 12])("a candidate that fixes all of %i tasks is promoted in about 7 pairs", (count) => {
    const verdict = judge({ tasks: tasksOf(count) }, fixing(count));
    expect(verdictSchema.parse(verdict)).toMatchObject({ decision: "promote", ground: "quality" });
    expect(verdict.pairs).toBeLessThanOrEqual(7);
    expect(verdict.gain?.low).toBeGreaterThanOrEqual(0);
    const { wins, losses, ties } = verdict.tally;
    expect(wins + losses + ties).toBe(verdict.pairs);
    expect(verdict.reasons[0]).toMatch(`The change is better, with 95% confidence: ${wins} wins, ${losses} loss`);
    expect(verdict.reasons.join()).not.toMatch(/points/);
  });

  test.each([6, 12])("one that fixes half of %i tasks is promoted quickly, with history or without", (count) => {
    for (const runs of [0, 1, 5]) {
      const tasks = tasksOf(count, (index) => ({ history: historyOf(Number(index >= count / 2), runs) }));
      const verdicts = seeds(40).map((seed) => judge({ tasks, seed }, fixing(count / 2)));
      expect(verdicts.map(endOf)).toEqual(verdicts.map(() => "quality"));
      expect(shareOf(verdicts.map(({ trials }) => trials <= 40))).toBeGreaterThan(0.75);
    }
  });

  test.each([0, 5])("partial scores win and lose as passes do, with %i runs of history", (runs) => {
    const tasks = tasksOf(24, () => ({ history: historyOf(0.5, runs) }));
    const random = seededRandom(1);
    const found = (gain) => {
      const run = ({ arm }) => ({ score: 0.3 + 0.4 * random() + (arm === "candidate" ? gain : 0) });
      return shareOf(seeds(50).map((seed) => judge({ tasks, seed }, run).decision === "promote"));
    };
    expect(found(0.15)).toBeGreaterThan(0.9);
    expect(found(0)).toBeLessThanOrEqual(0.05);
  });

  test("a score outside 0 to 1 is refused", () => {
    const gate = openGate({ tasks: tasksOf(6), seed: 1 });
    expect(() => gate.record(gate.next(), { score: 1.5 })).toThrow();
  });
});

describe("cost", () => {
  const tasks = tasksOf(12);

  test("a saving at equal quality wins, with the margin as the interval's floor", () => {
    const verdict = judge(
      { tasks },
      costing(() => 0.5),
    );
    expect(verdict).toMatchObject({ decision: "promote", ground: "cost", costRatio: 0.5 });
    expect(verdict.gain?.low).toBeGreaterThanOrEqual(-0.1);
  });

  test("one unknown cost closes that way to win", () => {
    let trials = 0;
    const verdict = judge(
      { tasks },
      costing(() => (++trials === 9 ? undefined : 0.5)),
    );
    expect(endOf(verdict)).toBe("futility");
    expect(verdict.costRatio).toBeUndefined();
    expect(verdict.reasons).toContain("A trial's cost is unknown, so only quality can win.");
  });

  test("costs do not rank when the metric is none, or when they are all zero", () => {
    expect(
      endOf(
        judge(
          { tasks, policy: { costMetric: "none" } },
          costing(() => 0.1),
        ),
      ),
    ).toBe("futility");
    expect(endOf(judge({ tasks }, () => ({ score: 1, cost: 0 })))).toBe("futility");
  });

  test("rare expensive trials count at what they cost", () => {
    const random = seededRandom(1);
    const run = costing(() => (random() < 0.05 ? 10.5 : 0.5));
    expect(shareOf(seeds(200).map((seed) => judge({ tasks, seed }, run).decision === "promote"))).toBeLessThan(0.05);
  });

  test("so do those that cost more than the scale, on tasks whose prices differ", () => {
    const random = seededRandom(1);
    const run = (trial) => {
      const factor = trial.arm === "incumbent" ? 1 : random() < 1 / 30 ? 12.6 : 0.6;
      return { score: Number(random() < 0.9), cost: factor * 1.3 ** indexOf(trial) };
    };
    const ends = seeds(300).map((seed) => endOf(judge({ tasks, seed }, run)));
    expect(shareOf(ends.map((end) => end === "cost"))).toBeLessThan(0.02);
  });

  test("a saving on cheap tasks does not pay for a rise on expensive ones", () => {
    const run = (trial) => {
      const [before, after] = indexOf(trial) < 2 ? [10, 13] : [1, 0.4];
      return { score: 1, cost: trial.arm === "candidate" ? after : before };
    };
    expect(shareOf(seeds(100).map((seed) => judge({ tasks, seed }, run).decision === "promote"))).toBeLessThan(0.05);
  });
});

describe("history", () => {
  const tasks = tasksOf(24, (index) => ({ history: historyOf(index % 2) }));
  const unchanged = (trial) => ({ score: indexOf(trial) % 2 });

  test("drops a useless candidate after a few trials of it alone", () => {
    const verdict = judge({ tasks }, unchanged);
    expect(verdict).toMatchObject({ decision: "keep_incumbent", stoppedBy: "scouting", pairs: 0 });
    expect(verdict.trials).toBeLessThanOrEqual(12);
  });

  test("is left out when scouting is off, and every trial is then half of a pair", () => {
    const policy = { scouting: false };
    const verdict = judge({ tasks, policy }, unchanged);
    expect(verdict).toEqual(judge({ tasks: tasksOf(24), policy }, unchanged));
    expect(verdict.trials).toBe(2 * verdict.pairs);
  });

  test("cannot promote, however much the candidate beats it", () => {
    const verdict = judge({ tasks: tasksOf(24, () => ({ history: historyOf(0, 20, 9) })) }, () => ({
      score: 1,
      cost: 1,
    }));
    expect(endOf(verdict)).toBe("futility");
    expect(verdict.pairs).toBeLessThan(30);
  });

  test("has no say in the pairs that a promotion rests on", () => {
    const failing = tasksOf(24, () => ({ history: historyOf(0) }));
    for (const seed of seeds(10)) {
      const [scouted, plain] = [failing, tasksOf(24)].map((tasks) => judge({ tasks, seed }, fixing(18)));
      expect({ ...scouted, trials: 0 }).toEqual({ ...plain, trials: 0 });
    }
  });

  test("sends a candidate back to scouting when its pairs disappoint", () => {
    const gate = openGate({ tasks, seed: 1 });
    const scouted = [];
    const verdict = finish(gate, (trial) => {
      scouted.push(trial.pair === undefined);
      // It has a lucky start.
      return gate.leaning().phase === "scouting" ? { score: 1 } : unchanged(trial);
    });
    expect(endOf(verdict)).toBe("futility");
    expect(scouted.lastIndexOf(true)).toBeGreaterThan(scouted.indexOf(false));
    expect(verdict.reasons[1]).toContain(`in ${scouted.filter(Boolean).length} trials alone`);
  });

  test("is not needed to find a gain on a corpus that the incumbent mostly fails", () => {
    const random = seededRandom(1);
    const run = (trial) => {
      const isFixed = trial.arm === "candidate" && indexOf(trial) < 4;
      return { score: Number(random() < (isFixed ? 0.92 : indexOf(trial) < 16 ? 0.02 : 0.5)) };
    };
    const ends = seeds(150).map((seed) => endOf(judge({ tasks: tasksOf(24), seed }, run)));
    expect(shareOf(ends.map((end) => end === "quality"))).toBeGreaterThan(0.7);
  });

  test("that says every task passes does not block a candidate once the incumbent fails", () => {
    expect(endOf(judge({ tasks: tasksOf(24, () => ({ history: historyOf(1) })) }, fixing(12)))).toBe("quality");
  });
});

describe("an undecided test", () => {
  test("says about how many more trials it needs, and can go on", () => {
    const gate = openGate({ tasks: tasksOf(24), seed: 1 });
    const before = gate.standing();
    for (const _ of seeds(8)) {
      const trial = gate.next();
      gate.record(trial, fixing(24)(trial));
    }
    const standing = verdictSchema.parse(gate.standing());
    expect(standing).toMatchObject({ decision: "insufficient_evidence", closed: false, pairs: 4 });
    expect(standing.moreTrials).toBeLessThan(before.moreTrials / 4);
    expect(gate.leaning()).toMatchObject({ phase: "pairs", gain: 1 });
    expect(endOf(finish(gate, fixing(24)))).toBe("quality");
    expect(gate.leaning()).toMatchObject({ phase: "done", evidence: 1 });
  });

  test("closes at the limit on pairs", () => {
    const run = ({ arm }) => ({ score: arm === "candidate" ? 0.65 : 0.5 });
    const verdict = judge({ tasks: tasksOf(24), policy: { maxPairs: 10 } }, run);
    expect(verdict).toMatchObject({ decision: "insufficient_evidence", closed: true, pairs: 10, trials: 20 });
  });
});

test("a campaign's risk grows with the candidates judged, until new tasks are due", () => {
  expect(campaignOf({ judged: 2 }, { alpha: 0.05 })).toMatchObject({ left: 18, needsNewTasks: false });
  expect(campaignOf({ judged: 2 }, { alpha: 0.05 }).chanceOfAny).toBeCloseTo(0.0975);
  expect(campaignOf({ judged: 20 }, { alpha: 0.05 })).toMatchObject({ falsePromotions: 1, needsNewTasks: true });
});

test("the tests of one held-out set never spend more than its lifetime budget, whatever came before it was set", () => {
  const policy = { alpha: 0.05, lifetimeAlpha: 0.05 };
  for (const earlier of [0, 0.02, 0.0975]) {
    const { left } = campaignOf({ judged: 1, risk: earlier }, policy);
    let risk = earlier;
    for (let test = 0; test < left; test++) risk = riskAfter(risk, nextAlpha(risk, policy));
    expect(nextAlpha(risk, policy)).toBeUndefined();
    expect(risk).toBeLessThanOrEqual(Math.max(0.05, earlier));
  }
  expect(nextAlpha(0, policy)).toBeCloseTo(0.03);
});
