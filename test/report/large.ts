import { writeFileSync } from "node:fs";
import { digestOf } from "../../src/domain/digest.ts";
import { daysAfter } from "../../src/domain/time.ts";
import { openGate } from "../../src/gate/gate.ts";
import { writeRecord } from "../../src/promotion/record.ts";
import { openBlobs } from "../../src/store/blobs.ts";
import { generationFiles, saveGeneration } from "../../src/store/generations.ts";
import { layoutOf } from "../../src/store/layout.ts";
import { writeFiles } from "../support/scratch.ts";

/** A transcript of over half a megabyte. */
export function longTranscript(home) {
  const said = (text) => `${JSON.stringify({ type: "message", role: "assistant", text })}\n`;
  const lines = [said("first words"), said("<filler> ".repeat(60)).repeat(1000), said("last words")];
  return openBlobs(layoutOf(home).blobs).put(lines.join(""));
}

/** Replaces the test of a project's generation 0001 with one of 5,000 trials on 500 tasks, played on the real gate. */
export async function enlargeTest({ home, readJson, read }) {
  const generation = readJson("generations/0001/generation.json");
  const test = readJson("generations/0001/promotion.json").test;
  const { result: model } = read("generations/0001/trials.jsonl")
    .split("\n", 20)
    .map((line) => JSON.parse(line))
    .find(({ result }) => result);
  const artifacts = { ...model.artifacts, transcript: await longTranscript(home) };
  const tasks = Array.from({ length: 500 }, (_, at) => ({ id: `task-${at}` }));
  const gate = openGate({ tasks, seed: 1, policy: { maxPairs: 2500, scouting: false, targetGain: 0.02 } });
  const results = new Map();
  while (!gate.verdict()) {
    // The evidence is held near a half, so that the test runs to its limit.
    const winner = gate.leaning().evidence < 0.5 ? "candidate" : "incumbent";
    for (const trial of [gate.next(), gate.next()]) {
      const { id, task, arm, pair } = trial;
      const score = Number(pair % 2 === 1 || arm === winner);
      results.set(id, { ...model, id: `${id}`, task, arm, artifacts, outcome: { ...model.outcome, score } });
      gate.record(trial, { score });
    }
  }
  const lines = gate
    .log()
    .map((event) => ({ schemaVersion: 1, at: model.startedAt, event, result: results.get(event.id) }));
  writeFileSync(generationFiles(home, "0001").trials, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  const tested = { base: {}, overlay: {}, test: { ...test, setup: gate.setup }, lines, verdict: gate.verdict() };
  const config = { promotion: { lifeDays: 30 } };
  const { decision, reasons, verdict } = await writeRecord({ home, config }, generation, tested);
  const outcome = { ...generation.outcome, decision, reasons, verdict, spent: { trials: verdict.trials } };
  await saveGeneration(home, { ...generation, outcome });
  return verdict;
}

/** A year of nights with a promotion every 30th, of which every other has a size. It has no records and no trials. */
export function writeYear(home) {
  let incumbent = digestOf("start");
  for (let night = 1; night <= 365; night++) {
    const [id, promoted] = [String(night).padStart(4, "0"), night % 30 === 0];
    const startedAt = daysAfter("2020-01-01T02:00:00Z", night);
    const [score, estimate] = [0.3 + Math.floor((night - 1) / 30) / 25, promoted ? 0.2 : Math.sin(night) / 15];
    const found = {
      reasons: ["A reason."],
      gain: { estimate, low: estimate - 0.2, high: estimate + 0.2 },
      pairs: 20,
      tally: { wins: promoted ? 7 : 3, losses: 3, ties: promoted ? 10 : 14 },
      trials: 40,
    };
    const verdict = promoted
      ? { decision: "promote", ground: "quality", gainError: 0.1, ...found }
      : { decision: "keep_incumbent", stoppedBy: "futility", ...found };
    const spent = { trials: 50, usd: 100 };
    const candidate = { targets: digestOf(id), overlay: digestOf(id), idea: `Idea <i>${night}</i>`, flags: [], spent };
    const outcome = {
      ...{ closed: true, decision: verdict.decision, reasons: found.reasons, verdict, spent },
      ...{
        createdAt: startedAt,
        expiresAt: daysAfter(startedAt, 30),
      },
    };
    const own = {
      schemaVersion: 1,
      id,
      uid: id,
      startedAt,
      simulated: false,
      incumbent,
      incumbentArm: incumbent,
      ancestors: [],
    };
    writeFiles(home, { [`generations/${id}/generation.json`]: JSON.stringify({ ...own, candidate, outcome }) });
    if (!promoted) continue;
    incumbent = candidate.targets;
    const measures = [{ metric: "score", pairs: 60, before: score, after: score + 0.04, difference: found.gain }];
    const size = { schemaVersion: 1, bench: id, tasks: 20, runs: 3, alpha: 0.05, measures };
    if (night % 60 === 0) writeFiles(home, { [`generations/${id}/size.json`]: JSON.stringify(size) });
  }
}
