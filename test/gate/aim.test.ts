import { expect, test } from "vitest";
import { evolveWith, measure } from "../../bench/gate/measure.ts";
import { USUAL } from "../../bench/gate/worlds.ts";
import { verdictSchema } from "../../src/domain/verdict.ts";
import { GATE_VERSION, openGate } from "../../src/gate/gate.ts";
import { replayProof } from "../../src/gate/proof/replay.ts";
import { endOf, finish, fixing, historyOf, judge, tasksOf } from "./support.ts";

const tasks = tasksOf(12, () => ({ history: historyOf(1, 5, 1) }));
const cheaper = ({ arm }) => ({ score: 1, cost: arm === "candidate" ? 0.7 : 1 });
const better = (trial) => ({ ...fixing(12)(trial), cost: 1 });

test("only the declared ground can promote", () => {
  const ends = (run) => [undefined, "quality", "cost"].map((aim) => endOf(judge({ tasks, aim }, run)));
  expect(ends(cheaper)).toEqual(["cost", "futility", "cost"]);
  expect(ends(better)).toEqual(["quality", "quality", "futility"]);
});

test("an aim at quality still has the guard on a rise in cost", () => {
  const run = (trial) => ({ ...fixing(12)(trial), cost: trial.arm === "candidate" ? 2 : 1 });
  const { stoppedBy, reasons } = judge({ tasks, aim: "quality" }, run);
  expect([stoppedBy, reasons.at(-1)]).toEqual(["cost_rise", "The change's mean cost was 100% higher."]);
});

test("the aim is replayed: a log does not win under another", () => {
  const gate = openGate({ tasks, seed: 1, aim: "cost" });
  finish(gate, cheaper);
  const under = (aim) => replayProof({ gateVersion: GATE_VERSION, setup: { ...gate.setup, aim } }, gate.log());
  expect(["cost", "quality", undefined].map((aim) => under(aim).state.ending?.kind)).toEqual([
    "won",
    undefined,
    undefined,
  ]);
});

test("an aim at cost needs costs", () => {
  expect(() => openGate({ tasks, seed: 1, aim: "cost", policy: { costMetric: "none" } })).toThrow("gate.costMetric");
  const gate = openGate({ tasks, seed: 1, aim: "cost" });
  expect(verdictSchema.parse(gate.standing()).moreTrials).toBeGreaterThanOrEqual(200);
  expect(finish(gate, () => ({ score: 1 })).reasons).toContain(
    "A trial's cost is unknown, so no saving can be proven.",
  );
  expect(verdictSchema.parse(gate.standing()).moreTrials).toBe(0);
});

test("with an aim at cost, most savings of 30% are found in about 240 trials, and few at the margin", () => {
  const outcomes = measure(evolveWith({ aim: "cost" }), USUAL, 200);
  expect(outcomes("30% cheaper").promoted).toBeGreaterThan(0.68);
  expect(outcomes("30% cheaper").trials).toBeLessThan(260);
  expect(outcomes("30% cheaper, 10 points worse").promoted).toBeLessThanOrEqual(0.05);
});
