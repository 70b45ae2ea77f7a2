import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { redactor } from "../../src/domain/redact.ts";
import { buildBundle, shorten } from "../../src/evidence/bundle.ts";
import { openBlobs } from "../../src/store/blobs.ts";
import { findingsOf } from "../../src/store/bundles.ts";
import { scratch } from "../support/scratch.ts";

const LIMITS = { trials: 12, learnings: 2, fileBytes: 256 * 1024, totalBytes: 2048 * 1024 };

function store() {
  const folder = scratch();
  const blobs = openBlobs(folder);
  let count = 0;
  async function caseOf(id, { score = 0, usd = 1, events = 1, said = "wrong", split = "train", feedback = true } = {}) {
    const lines = Array.from(
      { length: events },
      (_, at) => `${JSON.stringify({ type: "note", text: `${id} ${at} ${"é".repeat(200)}` })}\n`,
    );
    const checks = [{ name: "grep the-answer", score, feedback: said }];
    const artifacts = { transcript: await blobs.put(lines.join("")) };
    const trial = {
      id: `t${count++}`,
      split,
      outcome: { kind: "scored", score, checks },
      usage: { usd },
      skills: [],
      artifacts,
    };
    return { trial, task: { id, prompt: "p", split, feedback, checks: [] } };
  }
  const build = async (cases, limits = {}, learnings = []) =>
    buildBundle(
      { cases: await Promise.all(cases), learnings, notebook: [] },
      { ...LIMITS, ...limits },
      { blobs, redact: redactor([]) },
    );
  return { folder, caseOf, build };
}

test("failures come first, by cause, then passes of the same task, then the most expensive, and never held-out trials", async () => {
  const { caseOf, build } = store();
  const bundle = await build(
    [
      caseOf("cheap", { score: 1, usd: 1 }),
      caseOf("dear", { score: 1, usd: 9 }),
      caseOf("a", { said: "expected 1, got 2" }),
      caseOf("b", { said: "expected 30, got 4" }),
      caseOf("a", { score: 1, usd: 0.1 }),
      caseOf("quiet", { said: "the answer is 42", feedback: false }),
      caseOf("held-out", { split: "holdout" }),
    ],
    { trials: 5 },
    ["1", "2", "3"],
  );
  const { trials, causes } = findingsOf(bundle);
  expect(trials.map(({ task, score }) => task + score)).toEqual(["b0", "quiet0", "a0", "a1", "dear1"]);
  expect(causes.map(({ tasks }) => tasks)).toEqual([["a", "b"], ["quiet"]]);
  expect(bundle.files["index.md"]).toContain("compare trials/03-a with trials/04-a");
  expect(bundle.files["learnings.jsonl"]).toBe("2\n3\n");
  expect(JSON.stringify(bundle.files)).not.toMatch(/held-out|the answer is|the-answer/);
});

test("transcripts are shortened by whole events before any trial is dropped, and the manifest says so", async () => {
  const { caseOf, build } = store();
  const cases = Array.from({ length: 12 }, (_, at) => caseOf(`task-${at}`, { events: 1000 }));
  const size = ({ files }) => Buffer.byteLength(Object.values(files).join(""));
  const whole = await build(cases);
  expect(size(whole)).toBeLessThanOrEqual(LIMITS.totalBytes);
  expect(findingsOf(whole).trials).toHaveLength(12);
  const events = whole.files["trials/01-task-11/transcript.jsonl"]
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).text);
  expect(events.join()).toMatch(/^task-11 0 .*events left out.*task-11 999 /);

  const small = await build(cases, { totalBytes: 24_000 });
  expect(size(small)).toBeLessThanOrEqual(24_000);
  expect(JSON.parse(small.files["manifest.json"]).dropped.join()).toMatch(/task-0 was left out.*was shortened/);
});

test.each([
  ["an edited artifact", (file) => writeFileSync(file, "{}"), /does not match its digest/],
  ["a missing artifact", (file) => rmSync(file), /is missing/],
  ["a link", (file) => [rmSync(file), symlinkSync("/etc/hostname", file)], /is a link/],
  ["no transcript", (_file, one) => delete one.trial.artifacts.transcript, /no transcript/],
  ["a duplicate", (_file, one, cases) => cases.push(one), /stored twice/],
])("%s is an error", async (_name, damage, cause) => {
  const { folder, caseOf, build } = store();
  const cases = [await caseOf("a")];
  damage(join(folder, cases[0].trial.artifacts.transcript), cases[0], cases);
  await expect(build(cases)).rejects.toThrow(cause);
});

test("a shortened text fits, and holds only whole lines of the original in order", () => {
  const lines = fc.array(fc.string({ unit: "grapheme", maxLength: 80 }), { maxLength: 60, size: "max" });
  fc.assert(
    fc.property(lines, fc.integer({ min: 20, max: 2000 }), (all, bytes) => {
      const numbered = all.map((line, at) => `${at} ${line}`);
      const short = shorten(`${numbered.join("\n")}\n`, bytes, () => "cut");
      const kept = short.split("\n").filter((line) => line && line !== "cut");
      expect(Buffer.byteLength(short)).toBeLessThanOrEqual(bytes);
      expect(kept).toEqual(numbered.filter((line) => kept.includes(line)));
    }),
    { seed: 1 },
  );
});
