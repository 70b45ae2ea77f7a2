import { existsSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeProgress } from "../../src/domain/progress.ts";
import { Tracker } from "../../src/runner/tracker.ts";
import { project, shell } from "../support/project.ts";
import { scratch } from "../support/scratch.ts";
import { leftBy, onTerminal } from "./terminal.ts";

const BAR = /[█░]|in flight/;

test("on a terminal there is a bar in place of trial lines, and it leaves no trace", async () => {
  const run = onTerminal(project(), "--overlay", "overlays/good");
  expect(await run.ended).toBe(0);
  expect(run.shown()).toMatch(/█+░+ {2}0001 test · \d+ of about \d+ trials/);
  expect(run.shown()).toMatch(/\d in flight · about \d+ (s|min) left · spent \d+ of 600 trials/);
  expect(run.shown()).toMatch(/Leans to the candidate: \d+ wins, 0 losses, 0 ties, \d+% of the proof/);

  const left = leftBy(run.shown());
  expect(left).toMatch(/\n\nGeneration 0001: starting\nCandidate: .*\nTest\nGeneration 0001: promoted\./);
  expect(left).not.toMatch(BAR);
  expect(left).not.toMatch(/scored 1/);
});

test("an error takes the bar away, and faults stay above it", async () => {
  const run = onTerminal(project({ task: { environment: { setup: "echo no compiler >&2; exit 1" } } }));
  expect(await run.ended).toBe(3);
  expect(run.shown()).toMatch(BAR);
  expect(leftBy(run.shown())).toMatch(/incumbent {2}train-\d {2}fault \(.*no compiler[\s\S]*in a row were unusable/);
  expect(leftBy(run.shown())).not.toMatch(BAR);
});

test("status and --watch follow a run from elsewhere, and Ctrl-C leaves its terminal clean", async () => {
  const own = project({ config: { agent: shell("sleep 100") } });
  const run = onTerminal(own);
  await vi.waitFor(() => expect(own.readJson("evidence/progress.json").trials.inFlight).toBe(2), 90_000);
  expect(own.readJson("evidence/progress.json")).toMatchObject({ schemaVersion: 1, generation: "0001" });
  expect((await own.evolve("status")).stdout).toMatch(/Progress +░+ {2}0001 evidence · 0 of 3 trials\n +2 in flight/);

  const watch = own.evolve("status", "--watch", "--json");
  await new Promise((resolve) => watch.stderr.once("data", resolve));
  run.type("\x03");
  expect(await run.ended).toBe(3);
  expect(leftBy(run.shown())).toMatch(/SIGINT: stopping\.\nevolve: Stopped by SIGINT\./);
  expect(leftBy(run.shown())).not.toMatch(BAR);

  const { exitCode, stdout, stderr } = await watch;
  expect([exitCode, JSON.parse(stdout).running]).toEqual([0, false]);
  expect(stderr).toMatch(/0001 evidence · 0 of 3 trials · 2 in flight/);
  expect(existsSync(join(own.home, "evidence/progress.json"))).toBe(false);
});

test("a log has a line for each trial and no terminal codes", async () => {
  const { evolve, trials } = project({ config: { budget: { trials: 8 } } });
  const { stderr } = await evolve();
  const lines = stderr.split("\n").filter((line) => /^ {2}(incumbent|staged|edit|candidate|proposer) {2}/.test(line));
  expect(lines).toHaveLength(trials().length);
  expect(stderr).toMatch(/Evidence \(3 trials\)\n {2}incumbent {2}train-\d {2}scored 0 /);
  expect(stderr).toMatch(/Proposal \(1 trial\)\n {2}proposer {2}finished /);
  expect(stderr).not.toContain("\x1b");
});

test("the time left follows the stage's pace, and stops where the budget does", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const events = [];
  const tracker = new Tracker({
    home: scratch(),
    log: pino({ level: "silent" }),
    budget: { usd: 50, trials: 30 },
    spent: () => ({ usd: 12.5, trials: 10 }),
    onEvent: (event) => events.push(event),
  });
  tracker.onEvent({ type: "stage", name: "test", generation: "0007" });
  vi.setSystemTime(Date.now() + 600_000);
  for (let id = 0; id < 10; id++)
    tracker.onEvent({ type: "trial-finished", result: { id, outcome: { kind: "scored" } } });
  tracker.onEvent({
    type: "leaning",
    leaning: { phase: "pairs", pairs: 8, tally: { wins: 1, losses: 3, ties: 4 }, evidence: 0, gain: -0.25 },
    moreTrials: 500,
  });

  expect(describeProgress(events.at(-1).progress)).toEqual([
    "█████░░░░░░░░░░░  0007 test · 10 of about 30 trials",
    "0 in flight · about 20 min left · spent $12.50 of $50.00 and 10 of 30 trials",
    "Leans to the incumbent: 1 win, 3 losses, 4 ties, 0% of the proof",
  ]);
  await tracker.close();
  expect(events.at(-1)).toEqual({ type: "progress", progress: undefined });
});
