import { describe, expect, test } from "vitest";
import { asAblation } from "../../src/bench/ablate.ts";
import { benchMarkdown, benchScreen } from "../../src/bench/report/text.ts";
import { isClaim } from "../../src/bench/result.ts";
import { normal, seededRandom } from "../../src/domain/random.ts";
import { analysed, cellOf } from "./measured.ts";

const passes = () => ({});
const failsBelow = (count) => (task) => ({ score: Number(task >= count) });

/** Tasks differ in how hard and how dear they are, and costs have a long tail. */
const noisy =
  (random, loss = 0) =>
  (task) => ({
    score: Number(random() < 0.45 + 0.1 * (task % 5) - loss),
    usd: (1 + task) * Math.exp(normal(random) / 2),
    seconds: 60 * Math.exp(normal(random)),
    toolCalls: Math.floor(20 * random()),
  });

describe("error rates", () => {
  test("of 200 comparisons of identical arms, at most 5% claim a change in any cell", () => {
    const claiming = Array.from({ length: 200 }, (_, seed) => {
      const arm = noisy(seededRandom(seed));
      return analysed({ base: arm, twin: arm }, { tasks: 8, runs: 4 }).cells.some(isClaim);
    });
    expect(claiming.filter(Boolean).length).toBeLessThanOrEqual(10);
  });

  test("a loss of 35 points in a noisy agent is nearly always found, and never passes", () => {
    const codes = Array.from({ length: 20 }, (_, seed) => {
      const random = seededRandom(seed);
      return analysed({ base: noisy(random), worse: noisy(random, 0.35) }, { tasks: 20 }).exitCode;
    });
    expect(codes).not.toContain(0);
    expect(codes.filter((code) => code === 1).length).toBeGreaterThanOrEqual(17);
  });
});

describe("the verdict", () => {
  test.each([
    ["a proven gain", failsBelow(4), passes, {}, "improved", 0],
    ["a proven loss", passes, failsBelow(4), {}, "regression", 1],
    ["enough ties", passes, passes, {}, "no_regression", 0],
    ["too few ties", passes, passes, { tasks: 4, runs: 1 }, "insufficient_evidence", 2],
    ["ties under a tight margin", passes, passes, { settings: { margin: 0.05 } }, "insufficient_evidence", 2],
    ["a loss on too few pairs to prove", passes, failsBelow(4), { runs: 1 }, "insufficient_evidence", 2],
  ])("%s", (_name, base, arm, shape, decision, exitCode) => {
    expect(analysed({ base, arm }, shape)).toMatchObject({ decision, exitCode });
  });

  test.each([
    ["ties", passes, { tasks: 4, runs: 1 }],
    ["a loss", failsBelow(4), { runs: 1 }],
  ])("the runs that it asks for do settle %s", (_name, arm, shape) => {
    const [{ runsNeeded }] = analysed({ base: passes, arm }, shape).verdicts;
    expect(analysed({ base: passes, arm }, { ...shape, runs: runsNeeded }).exitCode).not.toBe(2);
  });

  test("one task's loss is a lead, and does not decide", () => {
    const result = analysed({ base: passes, arm: failsBelow(1) }, { tasks: 40 });
    expect(result.exitCode).toBe(0);
    expect(cellOf(result, "score", "task-0")).toMatchObject({
      decision: "unconfirmed",
      runsNeeded: expect.any(Number),
    });
  });

  test("dollars decide when they rise far and buy nothing, or when asked to", () => {
    const costing =
      (usd, score = 1) =>
      () => ({ usd, score });
    expect(analysed({ base: costing(1), arm: costing(1.1) }).exitCode).toBe(0);
    expect(analysed({ base: costing(1), arm: costing(2) }).exitCode).toBe(1);
    expect(analysed({ base: costing(1, 0), arm: costing(2) }).exitCode).toBe(0);
    expect(analysed({ base: costing(1), arm: costing(1.1) }, { settings: { failOn: ["usd"] } }).exitCode).toBe(1);
  });

  test("an unknown cost is not zero, and a guard on it does not pass", () => {
    const result = analysed({ base: () => ({ usd: 1 }), arm: passes }, { settings: { failOn: ["usd"] } });
    expect(cellOf(result, "usd")).toBeUndefined();
    expect(result.exitCode).toBe(2);
  });

  test.each([
    [{ toolCalls: 12 }, 10, "kept", 0],
    [{ toolCalls: 11 }, 10, "broken", 1],
    [{ toolCalls: 11 }, 13, "known", 0],
    [{ toolCalls: "+20%" }, 10, "kept", 0],
    [{ toolCalls: "+10%" }, 10, "broken", 1],
    [{ turns: 5 }, 10, "unmeasured", 2],
  ])("12 tool calls under the limit %o, with %d in the baseline, are %s", (limits, toolCalls, status, exitCode) => {
    const result = analysed({ base: () => ({ toolCalls }), arm: () => ({ toolCalls: 12 }) }, { settings: { limits } });
    expect(result).toMatchObject({ limits: [{ status }], exitCode });
  });

  test("a missed scorecard changes nothing", () => {
    const result = analysed({ base: failsBelow(5), arm: failsBelow(5) }, { settings: { scorecard: { score: 0.8 } } });
    expect(result.scorecard.at(-1)).toEqual({ arm: "arm", metric: "score", value: 0.5, bound: 0.8, met: false });
    expect(result.exitCode).toBe(0);
  });
});

describe("the control", () => {
  test("keeps a consistent change that is within the noise from being claimed", () => {
    const arms = { base: () => ({ seconds: 100 }), arm: () => ({ seconds: 101 }) };
    const control = (task) => ({ seconds: task % 2 ? 80 : 120 });
    expect(cellOf(analysed(arms), "seconds").decision).toBe("worse");
    expect(cellOf(analysed({ ...arms, control }), "seconds")).toMatchObject({
      decision: "unconfirmed",
      floor: expect.closeTo(20 / Math.sqrt(30)),
    });
  });

  test("makes the result unmeasured when it differs from its twin", () => {
    const result = analysed({ base: passes, arm: failsBelow(10), control: failsBelow(5) });
    expect(result).toMatchObject({ decision: "unmeasured", exitCode: 2 });
    expect(result.cells.filter((cell) => cell.arm === "arm" && isClaim(cell))).toEqual([]);
  });
});

test.each([
  ["known", failsBelow(3), 0],
  ["new", failsBelow(1), 1],
])("a gap to the reference is %s", (gap, base, exitCode) => {
  const result = analysed(
    { base, arm: failsBelow(3), reference: passes },
    { tasks: 30, runs: gap === "new" ? 2 : 3, settings: { alpha: 0.1 } },
  );
  expect(cellOf(result, "score").decision).not.toBe("worse");
  expect(cellOf(result, "score", "all", "reference").gap).toBe(gap);
  expect(result.exitCode).toBe(exitCode);
});

test("a check's number is a metric, with a better side once one is stated", () => {
  const arms = { base: () => ({ metrics: { coverage: 70 } }), arm: () => ({ metrics: { coverage: 60 } }) };
  const settings = { failOn: ["check.coverage"] };
  expect(cellOf(analysed(arms), "check.coverage").decision).toBe("changed");
  expect(() => analysed(arms, { settings })).toThrow("which side of check.coverage");
  expect(analysed(arms, { settings: { ...settings, better: { "check.coverage": "higher" } } }).exitCode).toBe(1);
});

test("totals go by tag and by two tags crossed", () => {
  const { totals } = analysed({ base: passes, arm: (task) => ({ usd: task }) }, { tasks: 12, runs: 2 });
  const totalOf = (name) => totals.find(({ arm, scope }) => arm === "arm" && scope.name === name);
  expect(totalOf("size-0")).toMatchObject({ trials: 8, sum: { usd: 36 }, mean: { usd: 4.5 } });
  expect(totalOf("kind-1 × size-0")).toMatchObject({ trials: 4, sum: { usd: 24 } });
});

test("failures are told apart, and each skill's use is counted", () => {
  const load = (name, after) => ({ skills: [{ name, after }] });
  const trials = [
    { score: 1, ...load("right", 1) },
    { score: 0, ...load("right", 3) },
    { score: 0, ...load("other", 0) },
    { score: 0, exposure: {} },
    { score: 0, cap: "turns", exposure: {} },
  ];
  const shape = { tasks: 5, runs: 1, task: () => ({ skill: "right" }) };
  const [blind, seen] = analysed({ base: () => ({ score: 0 }), arm: (task) => trials[task] }, shape).diagnoses;
  expect(blind).toMatchObject({ failures: { check: 5 }, skills: [] });
  expect(seen.failures).toEqual({ check: 1, "wrong skill loaded": 1, "skill never loaded": 1, cap: 1 });
  expect(seen.skills.at(-1)).toEqual({
    name: "right",
    loaded: { trials: 2, passed: 1 },
    notLoaded: { trials: 3, passed: 0 },
    expected: { trials: 5, reached: 2, after: 2 },
  });
});

describe("the screen", () => {
  const screenOf = (...args) => benchScreen(analysed(...args)).replace(/ +/g, " ");

  test("totals the checks that failed, and blames no skill that had loaded or that the arm lacks", () => {
    const broke = { score: 0.5, check: { name: "dates", rule: "broken" } };
    const arms = {
      base: () => ({ ...broke, exposure: {} }),
      arm: (task) => ({ ...(task >= 7 && broke), skills: task < 9 ? [{ name: "notes", after: 0 }] : [], exposure: {} }),
    };
    const shape = { task: () => ({ skill: "notes" }) };
    expect(analysed(arms, shape).diagnoses[0].failures).toEqual({ check: 30 });
    expect(screenOf(arms, shape)).toContain(
      " broke the house rule: dates 30 9 task-7 report.html#failure-1\n" +
        " failed without loading the skill notes 0 3 task-9 report.html#failure-2\n",
    );
  });

  test("adds up what each task's own check said, and keeps that out of a pull request", () => {
    const failing = (task) => ({
      score: 0,
      check: { name: `check ${task}`, failures: [{ kind: "failed", got: `Line ${task} has no ticket.` }] },
    });
    const result = analysed({ base: passes, arm: failing });
    expect(result.diagnoses[1].failed).toMatchObject([{ name: "Line 0 has no ticket.", trials: 30 }]);
    expect(benchScreen(result)).toContain("a check said: Line 0 has no ticket.");
    expect(benchMarkdown(result)).not.toContain("ticket");
  });

  test("names the winner first, although another arm sets the exit code", () => {
    const arms = { base: failsBelow(6), worse: failsBelow(10), good: failsBelow(3), best: passes };
    expect(analysed(arms)).toMatchObject({ winner: "best", decision: "regression", exitCode: 1 });
    const screen = screenOf(arms);
    expect(screen).toMatch(
      /^Winner: best scores \+60 points .* Regression for worse\.\ngood scores .*\nworse is worse/,
    );
    expect(screen.match(/^ \w+(?= score \d+%)/gm)).toEqual([" best", " good", " worse"]);
    expect(screen).toContain("not against the other arms");
    expect(screenOf({ base: passes, one: passes, two: passes })).toMatch(/^No arm wins against base\. No regression/);
  });

  test("shows no certainty that a few pairs cannot give", () => {
    expect(screenOf({ base: passes, arm: passes }, { tasks: 4, runs: 1 })).toContain("+0 points (-53 to +53)");
    expect(screenOf({ base: failsBelow(10), arm: passes })).toContain("+100 points (in all 30 pairs)");
  });

  test("says once where an arm's instructions were cut off", () => {
    const screen = screenOf({ base: passes, arm: () => ({ cutAt: { "AGENTS.md": 90 } }) });
    expect(screen.match(/.*stopped loading.*/g)).toEqual([expect.stringMatching(/^In arm, .* AGENTS\.md at line 90/)]);
  });

  test("says when a gain includes train tasks, and when a cost is only partly known", () => {
    const task = (at) => ({ split: at < 4 ? "train" : "holdout" });
    expect(screenOf({ base: failsBelow(4), arm: () => ({ usd: 1 }) }, { task })).toMatch(
      /includes 4 train tasks[\s\S]*for at least \$30/,
    );
  });
});

test("a bench that was cut short can fail, but cannot pass", () => {
  const origin = { stopped: "the budget ran out" };
  const codes = [passes, failsBelow(5), failsBelow(10)].map(
    (arm) => analysed({ base: failsBelow(5), arm }, { origin }).exitCode,
  );
  expect(codes).toEqual([2, 2, 1]);
});

test("an ablation does not call a part dead weight when one task in sixty needs it", () => {
  const base = (task) => ({ score: Number(task < 50) });
  const losing = (count) => (task) => ({ score: Number(task >= count && task < 50) });
  const arms = { base, needed: losing(10), rare: losing(1), idle: base, harmful: passes };
  const { verdicts, exitCode } = asAblation(analysed(arms, { tasks: 60, runs: 2 }));
  expect(verdicts.map(({ part }) => part)).toEqual(["needed", "unclear", "dead weight", "harmful"]);
  expect(exitCode).toBe(0);
});
