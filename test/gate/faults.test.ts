import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/domain/random.ts";
import { GATE_VERSION, openGate } from "../../src/gate/gate.ts";
import { worstDifferenceOf } from "../../src/gate/proof/pair.ts";
import { replayTest } from "../../src/gate/replay.ts";
import { endOf, fixing, historyOf, indexOf, judge, seeds, shareOf, tasksOf } from "./support.ts";

/** Runs a gate to its verdict. `run` gives a result, or the cause of a void. */
function withFaults(setup, run, workers = 1) {
  const gate = openGate({ seed: 1, ...setup });
  while (!gate.verdict()) {
    for (const trial of seeds(workers).flatMap(() => gate.next() ?? [])) {
      const result = run(trial, gate);
      if (typeof result === "string") gate.void(trial, result);
      else gate.record(trial, result);
    }
  }
  return gate;
}

describe("faults that follow results promote an unchanged candidate at most 5% of the time", () => {
  const flatters = ({ arm }, score) => score === Number(arm === "incumbent");
  // The fault guard is set out of the way, so that the proof alone must hold.
  const policy = { maxFaultRate: 0.9, maxPairs: 60 };

  test.each([
    ["the candidate's failures", (trial, score) => trial.arm === "candidate" && score === 0, 0.4],
    ["nearly all the candidate's failures", (trial, score) => trial.arm === "candidate" && score === 0, 0.9],
    ["the incumbent's passes", (trial, score) => trial.arm === "incumbent" && score === 1, 0.4],
    ["both of those", flatters, 0.25],
    ["both of those, on half the tasks", (trial, score) => indexOf(trial) % 2 && flatters(trial, score), 0.6],
    [
      "a result that is in, through the other arm's trial",
      (trial, _score, last) => last && last.trial.pair === trial.pair && flatters(last.trial, last.score),
      0.6,
    ],
  ])("when they hide %s", (_name, hides, chance) => {
    const random = seededRandom(1);
    const ends = seeds(300).map((seed) => {
      let last: object | undefined;
      const run = (trial) => {
        const score = Number(random() < 0.5);
        const isHidden = hides(trial, score, last) && random() < chance;
        last = isHidden ? undefined : { trial, score };
        return isHidden ? "fault" : { score };
      };
      return withFaults({ tasks: tasksOf(24), seed, policy }, run).verdict().decision;
    });
    expect(shareOf(ends.map((end) => end === "promote"))).toBeLessThanOrEqual(0.05);
  });

  test("when they hide its expensive trials", () => {
    const random = seededRandom(1);
    const run = ({ arm }) =>
      arm === "candidate" && random() < 0.1 ? "fault" : { score: 1, cost: arm === "candidate" ? 0.6 : 1 };
    const ends = seeds(40).map((seed) => endOf(withFaults({ tasks: tasksOf(12), seed }, run).verdict()));
    expect(shareOf(ends.map((end) => end === "cost"))).toBeLessThanOrEqual(0.05);
  });
});

test("a rerun can lower a pair's difference in the proof, and never raise it", () => {
  const won = { candidate: { score: 1 }, incumbent: { score: 0 } };
  const after = (...voided) => worstDifferenceOf({ ...won, voided });
  expect([after(), after({ faulted: "candidate" }), after({ faulted: "incumbent" })]).toEqual([1, 0, 0]);
  expect(after({ faulted: "incumbent", other: { score: 0.25 } })).toBe(-0.75);
  expect(after({ faulted: "candidate" }, { faulted: "incumbent" })).toBe(-1);
});

test("a few faults at random leave a real gain its promotion, and its measured size", () => {
  const random = seededRandom(1);
  const run = (trial) => (random() < 0.03 ? "fault" : fixing(24)(trial));
  const verdicts = seeds(50).map((seed) => withFaults({ tasks: tasksOf(24), seed }, run).verdict());
  expect(new Set(verdicts.map(({ ground, gain }) => `${ground} ${gain.estimate}`))).toEqual(new Set(["quality 1"]));
});

describe("a saving under faults", () => {
  const saving = (hasFault) => (trial) =>
    trial.arm === "candidate" && hasFault(trial) ? "fault" : { score: 1, cost: trial.arm === "candidate" ? 0.7 : 1 };

  test("is still proven after an outage has hit four of its trials", () => {
    const hit = new Set([12, 13, 14, 15]);
    const run = saving(({ pair }) => hit.delete(pair));
    expect(endOf(withFaults({ tasks: tasksOf(12) }, run, 8).verdict())).toBe("cost");
  });

  test("ends on faults, and not as a loss, when they go on", () => {
    const run = saving(({ id }) => id % 7 === 0);
    const { stoppedBy, reasons } = withFaults({ tasks: tasksOf(12) }, run).verdict();
    expect([stoppedBy, reasons[0]]).toEqual(["faults", "Faults hid too many results to prove a saving."]);
  });
});

describe("a task that always faults before its agent starts", () => {
  const unless = (broken, run) => (trial) => (broken.includes(indexOf(trial)) ? "unstarted" : run(trial));

  test.each([
    [0, 1],
    [5, 1],
    [5, 16],
  ])("is left out and named, with %i runs of history and %i workers", (runs, workers) => {
    const tasks = tasksOf(8, (index) => ({ history: historyOf(Number(index >= 4), runs), tags: [`tag-${index}`] }));
    for (const seed of seeds(20)) {
      const gate = withFaults({ tasks, seed }, unless([0], fixing(6)), workers);
      expect(gate.verdict()).toMatchObject({ ground: "quality", couldNotStart: ["t0"], neverRan: ["t0"] });
      expect(gate.log().filter(({ type }) => type === "voided").length).toBeLessThan(10);
      expect(replayTest({ gateVersion: GATE_VERSION, setup: gate.setup }, gate.log()).verdict()).toEqual(
        gate.verdict(),
      );
    }
  });

  test("does not hold up a cost win", () => {
    const run = unless([3, 4], ({ arm }) => ({ score: 1, cost: arm === "candidate" ? 0.5 : 1 }));
    expect(withFaults({ tasks: tasksOf(12) }, run).verdict()).toMatchObject({
      ground: "cost",
      couldNotStart: ["t3", "t4"],
    });
  });

  test("ends the test if it is critical, or one of many", () => {
    const critical = tasksOf(8, (index) => ({ critical: index === 7 }));
    const verdict = withFaults({ tasks: critical }, unless([7], fixing(8))).verdict();
    expect([verdict.stoppedBy, verdict.reasons[0]]).toEqual(["faults", expect.stringContaining("critical task t7")]);
    expect(endOf(withFaults({ tasks: tasksOf(8) }, () => "unstarted").verdict())).toBe("faults");
  });

  test("is not one that fails to start now and then, which costs the candidate nothing", () => {
    const run = (trial) => (trial.id % 7 === 3 ? "unstarted" : fixing(12)(trial));
    const verdict = withFaults({ tasks: tasksOf(12) }, run).verdict();
    expect({ ...verdict, trials: 0 }).toEqual({ ...judge({ tasks: tasksOf(12) }, fixing(12)), trials: 0 });
  });
});

test("a promotion names each task as lost or never run, if the candidate breaks it", () => {
  const run = (trial) => ({ score: Number((trial.arm === "candidate") === indexOf(trial) < 7) });
  const promotions = seeds(30)
    .map((seed) => judge({ tasks: tasksOf(8), seed }, run))
    .filter(({ decision }) => decision === "promote");
  expect(new Set(promotions.map(({ lostOn, neverRan }) => `${lostOn} ${neverRan.includes("t7")}`))).toEqual(
    new Set(["t7 false", " true"]),
  );
});
