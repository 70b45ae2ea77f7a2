import { expect, test } from "vitest";
import { configSchema } from "../../src/domain/config.ts";
import { describeMonth, quoteMonth } from "../../src/forecast/month.ts";

const configWith = (budget = {}) =>
  configSchema.parse({ targets: ["AGENTS.md"], agent: { kind: "builtin", model: "any" }, budget });
const tasksOf = (scoreAt) =>
  Array.from({ length: 24 }, (_, at) => ({ id: `t${at}`, history: Array(6).fill({ score: scoreAt(at), cost: 1 }) }));
const half = tasksOf((at) => at % 2);
const request = { tasks: { train: half, holdout: half }, trialUsd: 2, proposalUsd: 2, nightTrials: 600 };

test("points come only where edits carry over and the tasks leave room", async () => {
  const [none, small, medium] = (await quoteMonth(configWith(), request)).cases;
  expect(none.gain.high).toBeLessThanOrEqual(0);
  expect(medium.gain.typical).toBeGreaterThan(Math.max(0.03, small.gain.typical));
  expect(medium.usd.typical / medium.trials.typical).toBeCloseTo(2, 0);

  const passing = tasksOf(() => 1);
  const [, , easy] = (await quoteMonth(configWith(), { ...request, tasks: { train: passing, holdout: passing } }))
    .cases;
  expect(easy.gain.typical).toBe(0);
  expect(easy.usd.typical).toBeLessThan(medium.usd.typical / 3);
});

test("a month keeps within the caps, and unknown dollars stay unknown", async () => {
  for (const { usd, gain } of (await quoteMonth(configWith({ monthlyUsd: 40 }), request)).cases) {
    expect(usd.high).toBeLessThan(50);
    expect(gain.high).toBe(0);
  }
  const slow = await quoteMonth(configWith(), { ...request, trialUsd: undefined, nightTrials: 2 });
  for (const { trials } of slow.cases) expect(trials.high).toBeLessThanOrEqual(60);
  expect(describeMonth(slow)).not.toMatch(/\$|NaN/);
});
