import fc from "fast-check";
import { expect, test } from "vitest";
import {
  benjaminiHochberg,
  bootstrapMean,
  leastP,
  noiseFloor,
  pairsNeeded,
  permutationTest,
  unseenLoss,
} from "../../src/bench/statistics.ts";
import { seededRandom } from "../../src/domain/random.ts";

// Expected values are from SciPy 1.17.1. Each test names the call.
const MIXED = [12.5, -3.25, 8.1, 0.4, 21.9, -7.7, 5.3, 14.2, -0.9, 9.6, 3.8, -11.4];
const LONG = Array.from({ length: 40 }, (_, at) => Number((Math.sin(at + 1) * 10 + 2.5).toFixed(3)));

test.each([
  ["passes and failures with ties", [1, 1, 0, 1, -1, 1, 1, 0, 1, 1, 0, 1], 0.0390625],
  ["sums that are equal only on paper", [0.1, 0.2, -0.3, 0.4, 0.3, 0.6, -0.1, 0.7, 0.2, 0.5], 0.0390625],
  ["distinct sizes", MIXED, 0.14208984375],
])("permutation_test(permutation_type='samples', n_resamples=inf): %s", (_name, differences, p) => {
  expect(permutationTest(differences, seededRandom(1))).toBeCloseTo(p, 12);
});

test("binomtest(60, 100): a hundred passes and failures are still exact", () => {
  const differences = Array.from({ length: 100 }, (_, at) => (at < 60 ? 1 : -1));
  expect(permutationTest(differences, seededRandom(1))).toBeCloseTo(0.05688793364098089, 12);
});

test("permutation_test(n_resamples=1e6): a drawn p-value is within its sampling error", () => {
  expect(Math.abs(permutationTest(LONG, seededRandom(1)) - 0.01368)).toBeLessThan(0.003);
});

test.each([
  [MIXED, -0.775, 9.5917],
  [LONG, 0.7558, 5.1779],
])("bootstrap(method='percentile', n_resamples=5e5): %#", (values, low, high) => {
  const interval = bootstrapMean(values, 0.05, seededRandom(1), 100_000);
  expect(Math.abs(interval.low - low)).toBeLessThan(0.01 * (high - low));
  expect(Math.abs(interval.high - high)).toBeLessThan(0.01 * (high - low));
});

test("false_discovery_control(method='bh')", () => {
  const adjusted = benjaminiHochberg([0.041, 0.001, 0.205, 0.039, 0.008, 0.074, 0.042, 0.06, 0.9, 0.039]);
  const expected = [0.07, 0.01, 0.22777777777777777, 0.07, 0.04, 0.0925, 0.07, 0.08571428571428572, 0.9, 0.07];
  expect(adjusted).toEqual(expected.map((q) => expect.closeTo(q, 12)));
});

test("binomtest(0, 30, alternative='less').proportion_ci(): the loss that 30 ties can hide", () => {
  expect(unseenLoss(30, 0.05)).toBeCloseTo(0.09503385285530412, 10);
});

test("norm.ppf: the pairs for 80% power, and more of them beyond a floor", () => {
  expect(Math.abs(pairsNeeded(MIXED, 2, 0.05) - 164.9)).toBeLessThan(2);
  expect(pairsNeeded(MIXED, 2, 0.05, 1)).toBeGreaterThan(200);
});

test("twins that agree by luck still give a floor, and twins that always tie give none", () => {
  expect(noiseFloor([1, -1, 1, -1])).toBe(0.5);
  expect(noiseFloor([1, 1, 1, -1, 1, 1, 1, 1])).toBe(0.75);
  expect(noiseFloor([0, 0, 0])).toBe(0);
});

test("a p-value is the same with the arms swapped, and never under the least that its pairs allow", () => {
  const property = fc.property(fc.array(fc.integer({ min: -20, max: 20 }), { maxLength: 12 }), (differences) => {
    const p = permutationTest(differences, seededRandom(1));
    const swapped = differences.map((difference) => -difference);
    expect(permutationTest(swapped, seededRandom(1))).toBe(p);
    expect(p).toBeGreaterThanOrEqual(leastP(differences));
  });
  fc.assert(property, { seed: 1 });
});
