import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/domain/random.ts";
import { chainOf } from "../../src/gate/campaign.ts";
import { openGate } from "../../src/gate/gate.ts";
import { endOf, finish, fixing, indexOf, judge, seeds, shareOf, tasksOf } from "./support.ts";

/** Fixes the first 16 tasks, and breaks those from `broken` on. */
const breaking = (broken) => (trial) =>
  indexOf(trial) >= broken ? { score: Number(trial.arm === "incumbent") } : fixing(16)(trial);

const ends = (count, setup, run) => seeds(count).map((seed) => endOf(judge({ ...setup, seed }, run)));

describe("each guard vetoes its harm", () => {
  test("a critical task that regresses, even if the draws never reach it", () => {
    const tasks = tasksOf(24, (index) => ({ critical: index === 23 }));
    expect(new Set(ends(20, { tasks }, breaking(23)))).not.toContain("quality");
    expect(judge({ tasks }, breaking(23))).toMatchObject({ stoppedBy: "critical" });
    expect(judge({ tasks }, breaking(23)).reasons[0]).toContain("the critical task t23: -100 points");
  });

  test("a workflow that regresses", () => {
    const tasks = tasksOf(24, (index) => ({ tags: [index >= 22 ? "review" : "build"] }));
    expect(new Set(ends(20, { tasks }, breaking(22)))).not.toContain("quality");
    expect(judge({ tasks }, breaking(22)).reasons[0]).toContain("worse on the tasks tagged review");
  });

  test("a gain on one task alone, but not on two", () => {
    const tasks = tasksOf(6);
    expect(ends(40, { tasks }, fixing(1))).toContain("lone_task");
    expect(ends(40, { tasks }, fixing(1))).not.toContain("quality");
    expect(ends(40, { tasks }, fixing(2))).not.toContain("lone_task");
  });

  test("a cost past the limit, but not one within it", () => {
    const costing = (cost) => (trial) => ({ ...fixing(12)(trial), cost: trial.arm === "candidate" ? cost : 1 });
    expect(endOf(judge({ tasks: tasksOf(12) }, costing(2)))).toBe("cost_rise");
    expect(endOf(judge({ tasks: tasksOf(12) }, costing(1.5)))).toBe("quality");
    expect(endOf(judge({ tasks: tasksOf(12), policy: { maxCostRise: 2 } }, costing(2)))).toBe("quality");
  });

  test("a changed file that no trial used, unless that cannot be known", () => {
    const setup = { tasks: tasksOf(12), changed: ["a.md", "b.md"] };
    const using = (used) => (trial) => ({ ...fixing(12)(trial), used: used(trial) });
    const verdict = judge(
      setup,
      using(() => ["a.md"]),
    );
    expect(endOf(verdict)).toBe("unused");
    expect(verdict.reasons[0]).toContain("used b.md");
    expect(
      endOf(
        judge(
          setup,
          using((trial) => [indexOf(trial) < 3 ? "b.md" : "a.md"]),
        ),
      ),
    ).toBe("quality");
    expect(
      endOf(
        judge(
          setup,
          using(() => undefined),
        ),
      ),
    ).toBe("quality");
  });

  test("a slide over a chain of cost wins, unless noise explains it", () => {
    const cheaper = ({ arm }) => ({ score: 1, cost: arm === "candidate" ? 0.5 : 1 });
    const chained = (error) =>
      judge({ tasks: tasksOf(12), chain: seeds(3).map(() => ({ gain: -0.04, error })) }, cheaper);
    expect(endOf(chained(0.01))).toBe("slide");
    expect(endOf(chained(0.05))).toBe("cost");
  });

  test("a chain starts again once a win on quality has made up its losses", () => {
    const win = (ground, estimate) => ({ decision: "promote", ground, gain: { estimate }, gainError: 0.01 });
    expect(chainOf([win("quality", 0.3), win("cost", -0.05)])).toEqual([{ gain: -0.05, error: 0.01 }]);
    expect(chainOf([win("cost", -0.05), win("quality", 0.2)])).toEqual([]);
  });

  test.each([
    ["fault", "faults"],
    ["interrupted", "quality"],
  ])("twenty attempts voided as %s end in %s", (cause, end) => {
    const gate = openGate({ tasks: tasksOf(12), seed: 1 });
    for (let count = 0; count < 20 && !gate.verdict(); count++) gate.void(gate.next(), cause);
    expect(endOf(finish(gate, fixing(12)))).toBe(end);
  });
});

test("guards do not fire on noise", () => {
  const random = seededRandom(1);
  const tasks = tasksOf(24, (index) => ({ critical: index >= 20, tags: [`group-${Math.floor(index / 4)}`] }));
  const verdicts = seeds(300).map((seed) => {
    const gate = openGate({ tasks, seed, changed: ["a.md"] });
    for (let trial = gate.next(); trial; trial = gate.next()) {
      // Twelve tasks are fixed. The critical ones, and half the workflows, are a toss-up for both arms.
      const rate = indexOf(trial) < 12 ? Number(trial.arm === "candidate") : 0.5;
      const result = { score: Number(random() < rate), cost: 0.2 + 2 * random(), used: random() < 0.3 ? ["a.md"] : [] };
      if (random() < 0.03) gate.void(trial, "fault");
      else gate.record(trial, result);
    }
    return endOf(gate.verdict());
  });
  expect(shareOf(verdicts.map((end) => end !== "quality" && end !== "futility"))).toBeLessThan(0.04);
  expect(shareOf(verdicts.map((end) => end === "quality"))).toBeGreaterThan(0.85);
});
