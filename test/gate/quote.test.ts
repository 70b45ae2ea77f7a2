import { median } from "simple-statistics";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/domain/random.ts";
import { quoteGate } from "../../src/gate/quote.ts";
import { fixing, historyOf, indexOf, judge, seeds, tasksOf } from "./support.ts";

const known = (count) => tasksOf(count, (index) => ({ history: historyOf(index % 2) }));
const quote = (request) => quoteGate({ tasks: known(24), workers: 1, budget: Infinity, ...request });

test("the quote for a useless candidate is what the gate spends on one", () => {
  const random = seededRandom(1);
  const run = (trial) => ({ score: Number(random() < (indexOf(trial) % 2 ? 0.97 : 0.03)) });
  const spent = median(seeds(100).map((seed) => judge({ tasks: known(24), seed }, run).trials));
  expect(Math.abs(quote({}).useless.trials.typical - spent)).toBeLessThanOrEqual(3);
});

test("the fewest trials are those of a candidate that wins every pair, checks included", () => {
  const { fewestTrials } = quote({});
  expect(fewestTrials).toBe(judge({ tasks: tasksOf(24) }, fixing(24)).trials);
  expect(quote({ tasks: tasksOf(24, (index) => ({ critical: index < 5 })) }).fewestTrials).toBeGreaterThan(
    fewestTrials + 10,
  );
});

test("a smaller budget finds only larger gains, and in the end none", () => {
  expect(quote({}).detectableGain).toBe(0.15);
  expect(quote({ budget: 60 }).detectableGain).toBeGreaterThan(0.15);
  expect(quote({ budget: 8 }).detectableGain).toBeUndefined();
});

test("tasks that always pass leave no gain to find", () => {
  expect(quote({ tasks: tasksOf(24, () => ({ history: historyOf(1) })) }).detectableGain).toBeUndefined();
});

test("a quote follows the aim", () => {
  const tasks = tasksOf(24, () => ({ history: historyOf(1, 5, 2) }));
  const { good, useless, fewestTrials, detectableGain } = quote({ tasks, aim: "cost" });
  expect([fewestTrials, detectableGain]).toEqual([220, undefined]);
  expect(good.trials.typical).toBeGreaterThan(220);
  expect(useless.trials.typical).toBeLessThan(50);
  expect(quote({ aim: "quality", policy: { alpha: 0.005 } }).fewestTrials).toBeGreaterThan(quote({}).fewestTrials);
});

test("more workers take fewer rounds", () => {
  expect(quote({ workers: 8 }).good.rounds.typical).toBeLessThan(quote({}).good.rounds.typical / 4);
});

test.each([
  ["2,000 tasks", known(2000)],
  ["no history", tasksOf(24)],
  ["partial scores", tasksOf(24, () => ({ history: [{ score: 0.4 }, { score: 0.6 }] }))],
])("%s get a quote, and the same one each time", (_, tasks) => {
  const first = quote({ tasks });
  expect(first.useless.trials.typical).toBeLessThan(first.good.trials.typical);
  expect(first.detectableGain).toBeLessThanOrEqual(0.2);
  expect(quote({ tasks })).toEqual(first);
});
