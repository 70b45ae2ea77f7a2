import fc from "fast-check";
import { expect, test } from "vitest";
import { pick, seededRandom } from "../../src/domain/random.ts";
import { verdictSchema } from "../../src/domain/verdict.ts";
import { GATE_VERSION, openGate } from "../../src/gate/gate.ts";
import { ReplayError, replayTest } from "../../src/gate/replay.ts";
import { finish, fixing, historyOf, indexOf, seeds, tasksOf } from "./support.ts";

const replay = (setup, log) => replayTest({ gateVersion: GATE_VERSION, setup }, log);

const score = fc.oneof({ arbitrary: fc.constantFrom(0, 1), weight: 6 }, fc.double({ min: 0, max: 1, noNaN: true }));
const cost = fc.oneof({ arbitrary: fc.constantFrom(0.4, 1), weight: 30 }, fc.constantFrom(0, 9, undefined));

/** Tasks whose results depend only on the task and the arm, so that any two runs of a test can be compared. */
const worlds = fc
  .record({
    seed: fc.nat(),
    runs: fc.constantFrom(0, 3),
    rows: fc.array(fc.record({ before: score, after: score, fixed: fc.boolean(), cost, kind: fc.nat(5) }), {
      minLength: 1,
      maxLength: 20,
      size: "max",
    }),
  })
  .map(({ seed, runs, rows }) => ({
    setup: {
      seed,
      policy: { maxPairs: 80 },
      tasks: tasksOf(rows.length, (index) => ({
        history: historyOf(rows[index].before, runs, 1),
        critical: rows[index].kind === 0,
        tags: rows[index].kind < 3 ? ["tag"] : [],
      })),
    },
    run(trial) {
      const row = rows[indexOf(trial)];
      return trial.arm === "candidate"
        ? { score: row.fixed ? 1 : row.after, cost: row.cost }
        : { score: row.before, cost: 1 };
    },
  }));

/** Runs trials on many workers, which finish in any order and are now and then interrupted. */
function scramble({ setup, run }, workers, seed, steps = Infinity) {
  const gate = openGate(setup);
  const random = seededRandom(seed);
  const running = [];
  for (let step = 0; step < steps && !gate.verdict(); step++) {
    while (running.length < workers) {
      const trial = gate.next();
      if (!trial) break;
      running.push(trial);
    }
    const [trial] = running.splice(running.indexOf(pick(running, random)), 1);
    if (random() < 0.1) gate.void(trial, "interrupted");
    else gate.record(trial, run(trial));
  }
  return gate;
}

const withoutSpend = (verdict) => ({ ...verdictSchema.parse(verdict), trials: 0 });
const check = (property, numRuns = 150) => fc.assert(property, { seed: 1, numRuns });
const workers = fc.integer({ min: 1, max: 40 });

test("the verdict is the same for any number of workers and any order of arrival", () => {
  check(
    fc.property(worlds, workers, fc.nat(), (world, count, seed) => {
      const gate = scramble(world, count, seed);
      expect(withoutSpend(gate.verdict())).toEqual(withoutSpend(finish(openGate(world.setup), world.run)));
      expect([gate.inFlight(), gate.next()]).toEqual([[], undefined]);
    }),
  );
});

test("a test cut off anywhere resumes from its stored log, and ends as it would have", () => {
  check(
    fc.property(worlds, workers, fc.nat(), fc.nat(60), (world, count, seed, steps) => {
      const first = scramble(world, count, seed, steps);
      const [setup, log] = JSON.parse(JSON.stringify([first.setup, first.log()]));
      const second = replay(setup, log);
      expect([second.verdict(), second.standing(), second.inFlight()]).toEqual([
        first.verdict(),
        first.standing(),
        first.inFlight(),
      ]);
      verdictSchema.parse(second.standing());
      for (const trial of second.inFlight()) second.void(trial, "interrupted");
      expect(withoutSpend(finish(second, world.run))).toEqual(withoutSpend(finish(openGate(setup), world.run)));
    }),
  );
});

test("a log that the gate could not have written is refused", () => {
  const gate = openGate({ tasks: tasksOf(12), seed: 1 });
  finish(gate, fixing(12));
  expect(() => replay({ ...gate.setup, seed: 2 }, gate.log())).toThrow(ReplayError);
  expect(() => replay(gate.setup, gate.log().slice(1))).toThrow("was not in flight");
});

test("a cost win of gate version 3, faults and all, replays to the figures that its release gave", () => {
  const gate = replayTest({ gateVersion: 3, setup: openGate({ tasks: tasksOf(24), seed: 1 }).setup }, []);
  for (let trial = gate.next(); trial; trial = gate.next()) {
    if (trial.id % 25 === 24) gate.void(trial, "fault");
    else gate.record(trial, { score: 1, cost: trial.arm === "candidate" ? 0.5 : 1 });
  }
  const verdict = replayTest({ gateVersion: 3, setup: gate.setup }, gate.log()).verdict();
  expect(verdict).toMatchObject({ ground: "cost", pairs: 127, trials: 264 });
});

test("a voided pair runs again whole, in its place, and its old results are ignored", () => {
  const gate = openGate({ tasks: tasksOf(12), seed: 1 });
  const [first, second] = [gate.next(), gate.next()];
  gate.void(first, "fault");
  gate.record(second, { score: 1 });
  expect(gate.log().at(-1)?.type).toBe("voided");
  expect([gate.next(), gate.next()]).toEqual([
    { ...first, id: 2 },
    { ...second, id: 3 },
  ]);
});

test("a change of plan throws no trial away, and does not swell the trials in flight", () => {
  check(
    fc.property(worlds, fc.nat(), ({ setup, run }, seed) => {
      const gate = openGate(setup);
      const random = seededRandom(seed);
      const running = [];
      while (!gate.verdict()) {
        for (let trial = gate.next(); trial; trial = gate.next()) running.push(trial);
        expect(gate.inFlight()).toEqual(running);
        expect(running.filter(({ pair }) => pair === undefined).length).toBeLessThanOrEqual(8);
        const [trial] = running.splice(running.indexOf(pick(running, random)), 1);
        gate.record(trial, run(trial));
      }
    }),
    40,
  );
});

test("trials in flight are limited, and a slow pair holds back those behind it", () => {
  const gate = openGate({ tasks: tasksOf(24), seed: 1 });
  const issued = seeds(100).flatMap(() => gate.next() ?? []);
  expect(issued.length).toBeGreaterThanOrEqual(8);
  expect(issued.length).toBeLessThanOrEqual(20);
  for (const trial of issued.slice(1)) gate.record(trial, fixing(24)(trial));
  expect([gate.leaning().pairs, gate.next()]).toEqual([0, undefined]);
});
