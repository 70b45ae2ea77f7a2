import { readFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { describe, expect, test } from "vitest";
import { pick, seededRandom } from "../../src/domain/random.ts";
import { GATE_VERSION, openGate } from "../../src/gate/gate.ts";
import { ReplayError, replayProof } from "../../src/gate/proof/replay.ts";
import { replayTest } from "../../src/gate/replay.ts";
import { finish, fixing, historyOf, indexOf, seeds, tasksOf } from "./support.ts";

const ROOT = join(import.meta.dirname, "../..");

/** The gate as another release would build it, with these changes to the planner's source. */
async function tuned(changes) {
  const unused = new Set(Object.keys(changes));
  const tune = ({ path }) => {
    let contents = readFileSync(path, "utf8");
    for (const [name, value] of Object.entries(changes)) {
      const definition = new RegExp(`(?<=const ${name} = ).*(?=;)`);
      if (definition.test(contents)) unused.delete(name);
      contents = contents.replace(definition, value);
    }
    return { contents, loader: "ts" };
  };
  const { outputFiles } = await build({
    stdin: { contents: 'export * from "./src/gate/gate.ts"; export * from "./src/gate/replay.ts"', resolveDir: ROOT },
    plugins: [{ name: "tune", setup: ({ onLoad }) => onLoad({ filter: /gate\/planner\// }, tune) }],
    bundle: true,
    write: false,
    platform: "node",
    format: "esm",
  });
  expect([...unused]).toEqual([]);
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString("base64")}`);
}

/** A test with guards, faults and a task that never starts, on workers that finish in any order. */
function world(seed) {
  const random = seededRandom(1e9 + seed);
  const rateOf = (index) => [0.05, 0.5, 0.95][index % 3];
  const tasks = tasksOf(12, (index) => ({
    history: seeds(4).map(() => ({ score: Number(random() < rateOf(index)), cost: 1 })),
    critical: index === 2,
    tags: [`tag-${index % 4}`],
  }));
  const run = (trial) => {
    const isCandidate = trial.arm === "candidate";
    const rate = rateOf(indexOf(trial)) + (isCandidate ? 0.1 * (seed % 5) : 0);
    return { score: Number(random() < rate), cost: isCandidate && seed % 2 ? 0.6 : 1 };
  };
  const drive = (gate, results = Infinity) => {
    for (let count = 0; count < results && !gate.verdict(); count++) {
      while (gate.inFlight().length <= seed % 7 && gate.next());
      const trial = pick(gate.inFlight(), random);
      if (trial.task === "t0" && seed % 3 === 0) gate.void(trial, "unstarted");
      else if (random() < 0.01) gate.void(trial, "fault");
      else gate.record(trial, run(trial));
    }
    return gate;
  };
  return { setup: { tasks, seed }, drive };
}

const stored = (gate) => JSON.parse(JSON.stringify([{ gateVersion: GATE_VERSION, setup: gate.setup }, gate.log()]));

function expectProven(gate) {
  const { ground, pairs, trials } = gate.verdict();
  const { state, trials: issued } = replayProof(...stored(gate));
  expect([state.ending, state.pairs, issued]).toEqual([{ kind: "won", ground }, pairs, trials]);
}

describe.each([
  [
    "scouts more and gives up sooner",
    {
      SCOUT_WHILE: "{ known: { factor: 50, information: 0.2 }, thin: { factor: 9, information: 1 } }",
      GIVE_UP: "{ beforePairs: 0.4, inPairs: 0.55, thinHistory: 0.6 }",
      SCOUTS_IN_FLIGHT: "7",
    },
  ],
  ["has no model and seldom gives up", { WHOLE_SHARE: "2", BELOW_TARGET: "{ backstop: 90, alone: 40 }" }],
])("beside a planner that %s", async (_, changes) => {
  const other = await tuned(changes);
  const own = { openGate, replayTest };
  const ways = [
    ["its", other, own],
    ["our", own, other],
  ];

  test("the same results lead to other trials", () => {
    const logOf = ({ openGate }, { setup, drive }) => drive(openGate(setup), 30).log();
    expect(logOf(other, world(4))).not.toEqual(logOf(own, world(4)));
  });

  test.each(ways)("%s promotions replay, with the same figures for a report", (_, writer, reader) => {
    const gates = seeds(30)
      .map(world)
      .map(({ setup, drive }) => drive(writer.openGate(setup)));
    const promoted = gates.filter((gate) => gate.verdict().decision === "promote");
    expect(new Set(promoted.map((gate) => gate.verdict().ground))).toEqual(new Set(["quality", "cost"]));
    promoted.forEach(expectProven);
    for (const gate of promoted) expect(reader.replayTest(...stored(gate)).verdict()).toEqual(gate.verdict());
    for (const gate of gates) expect(reader.replayTest(...stored(gate)).standing().gain).toEqual(gate.verdict().gain);
  });

  test.each(ways)("%s open tests resume, and what they then promote replays", (_, writer, reader) => {
    const resumed = seeds(40).map((seed) => {
      const { setup, drive } = world(seed);
      const [frozen, log] = stored(drive(writer.openGate(setup), 3 + 2 * seed));
      const gate = drive(reader.replayTest(frozen, log));
      expect(gate.log().slice(0, log.length)).toEqual(log);
      return gate;
    });
    const promoted = resumed.filter((gate) => gate.verdict().decision === "promote");
    expect(promoted.length).toBeGreaterThan(10);
    promoted.forEach(expectProven);
  });

  test.each(ways)("the last release's promotion replays, and resumes from halfway, with %s planner", (_, gate) => {
    const file = join(ROOT, "test/fixtures/release-0.1.0/generations/0002/promotion.json");
    const { test: frozen, log, verdict } = JSON.parse(readFileSync(file, "utf8"));
    const { ground, pairs, trials, gain } = verdict;
    expect(gate.replayTest(frozen, log).verdict()).toMatchObject({ ground, pairs, trials, gain });
    const resumed = gate.replayTest(frozen, log.slice(0, log.length / 2));
    for (const trial of resumed.inFlight()) resumed.void(trial, "interrupted");
    expect(finish(resumed, ({ arm }) => ({ score: Number(arm === "candidate") })).ground).toBe("quality");
  });
});

describe("the replay refuses a log with", () => {
  const gate = openGate({ tasks: tasksOf(12, () => ({ history: historyOf(0) })), seed: 1 });
  for (let trial = gate.next(), faults = 0; trial; trial = gate.next()) {
    if (trial.pair === 3 && faults++ === 0) gate.void(trial, "fault");
    else gate.record(trial, fixing(10)(trial));
  }
  /** Each pair's events, after those of scouting. */
  const startOf = (log, pair) => log.findIndex(({ trial }) => trial?.pair === pair);
  const take = (log, pair) => log.splice(startOf(log, pair), startOf(log, pair + 1) - startOf(log, pair));
  const faultIn = (log) => log.findIndex(({ type }) => type === "voided");
  /** Puts the numbers of trials and pairs back in order, as a forger would. */
  function renumbered(log) {
    const [ids, pairs] = [new Map(), new Map()];
    const numberIn = (known, old) => known.set(old, known.get(old) ?? known.size).get(old);
    for (const event of log) {
      const owner = event.trial ?? event;
      owner.id = numberIn(ids, owner.id);
      for (const step of [owner, ...(event.counted ?? [])]) if ("pair" in step) step.pair = numberIn(pairs, step.pair);
    }
    return log;
  }

  test("nothing, if it is untouched", () => {
    const [frozen, log] = stored(gate);
    expect(replayProof(frozen, renumbered(log)).state.ending.kind).toBe("won");
  });

  test.each([
    ["a pair dropped", (log) => take(log, 1)],
    ["a pair that is never counted", (log) => log[startOf(log, 2) - 1].counted.pop()],
    ["two pairs swapped", (log) => log.splice(startOf(log, 1), 0, ...take(log, 2))],
    ["a pair on a chosen task", (log) => Object.assign(log[startOf(log, 1)].trial, { task: "t11" })],
    ["a pair passed off as scouting", (log) => delete log[startOf(log, 1)].trial.pair],
    ["a fault cut out", (log) => log.splice(faultIn(log), 1)],
    ["a fault passed off as an interruption", (log) => Object.assign(log[faultIn(log)], { cause: "interrupted" })],
    [
      "trials after the verdict",
      (log) => log.push({ type: "issued", trial: { id: 999, task: "t0", arm: "candidate" } }),
    ],
  ])("%s", (_, edit) => {
    const [frozen, log] = stored(gate);
    edit(log);
    expect(() => replayProof(frozen, renumbered(log))).toThrow(ReplayError);
  });
});
