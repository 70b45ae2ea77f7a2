import { expect, test } from "vitest";
import { checkSchema } from "../../src/domain/check.ts";
import { passedOwnChecks, tallyRules } from "../../src/domain/house-rules.ts";
import { sideBySide } from "../../src/report/page/transcript.ts";
import { call, gradeWork, resultOf } from "./attempt.ts";
import { gradeScript } from "./trial.ts";

const solved = { changed: "src/a.ts" };
const changeset = { rule: true, name: "changeset", changed: ".changeset/*", when: "src" };
const quiet = { rule: true, in: "diff", notContains: "console.log" };
const work = (text, more = {}) => ({ edits: { "src/a.ts": text, ...more } });
const scoreOf = async (checks, given) => (await gradeWork(checks, given)).score;

test("a kept rule adds nothing, and each broken one takes its share", async () => {
  const checks = [solved, changeset, quiet];
  expect(await scoreOf(checks, {})).toBe(0);
  expect(await scoreOf(checks, { edits: { "src/b.ts": "", ".changeset/a.md": "" } })).toBe(0);
  expect(await scoreOf(checks, work("ok\n", { ".changeset/a.md": "" }))).toBe(1);
  expect(await scoreOf(checks, work("ok\n"))).toBe(0.5);
  expect(await scoreOf(checks, work("console.log\n"))).toBe(0.25);
  expect(await scoreOf([solved, { ...changeset, weight: 0.2 }], work(""))).toBe(0.8);
  expect(await scoreOf([solved, { ...changeset, disqualifying: true }], work(""))).toBe(0);
  expect(await scoreOf([{ ...quiet, disqualifying: true }], work("ok\n"))).toBe(0);
});

test("a rule that is half met costs half its weight", async () => {
  const rule = { rule: true, findings: [{ file: "a.ts" }, { file: "b.ts" }], score: "recall" };
  expect(await scoreOf([solved, rule], { ...work(""), answer: "a.ts:1 leaks" })).toBe(0.75);
});

test.each([
  [changeset, { edits: { "docs/a.md": "" } }, "no-occasion"],
  [changeset, work(""), "broken"],
  [{ rule: true, run: "lint" }, { answer: "Done." }, "no-occasion"],
  [quiet, { answer: "Done." }, "no-occasion"],
  [quiet, work("ok\n"), "kept"],
  [{ rule: true, contains: "Summary" }, {}, "no-occasion"],
  [{ rule: true, contains: "Summary" }, { answer: "Done." }, "broken"],
  [{ rule: true, step: { run: "git push" }, max: 0 }, { transcript: [call("run", "git push")] }, "broken"],
])("%j on %j: %s", async (rule, given, state) => {
  expect((await resultOf(rule, given)).rule).toBe(state);
});

test("rules are tallied by name, apart from whether the task was solved", async () => {
  const checks = [solved, { contains: "optional", weight: 0 }, changeset, quiet];
  const works = [work("ok\n"), { edits: { "docs/a.md": "console.log\n" } }, work("", { ".changeset/a.md": "" })];
  const outcomes = await Promise.all(works.map((given) => gradeWork(checks, given)));
  expect(outcomes.map(passedOwnChecks)).toEqual([true, false, true]);
  expect(tallyRules(outcomes.map((outcome) => ({ outcome })))).toEqual([
    { name: "changeset", applied: 2, kept: 1 },
    { name: "notContains: console.log; in: diff", applied: 3, kept: 2 },
  ]);
});

test("only a rule has `when`, and its weight is a share", () => {
  expect(() => checkSchema.parse({ run: "lint", when: "src" })).toThrow("add `rule: true`");
  expect(() => checkSchema.parse({ run: "lint", rule: true, weight: 2 })).toThrow("0 to 1");
});

test("a rule's command sees the agent's own work, and leaves nothing behind", async () => {
  const checks = [
    { run: "test ! -e litter && test -e hidden" },
    { rule: true, run: "touch litter; test -e tests/mine.test.js && test ! -e hidden" },
  ];
  const graded = await gradeScript("mkdir tests; touch tests/mine.test.js", { hidden: { hidden: "" }, checks });
  expect(graded).toMatchObject({ score: 1, checks: [{}, { rule: "kept" }] });
});

test("a rule's command runs on the changed files, once for each package", async () => {
  const workspace = { "a/package.json": "{}", "a/gone.js": "", "b/package.json": "{}", "c/package.json": "{}" };
  const checks = [
    { rule: true, when: "**/*.js", per: "package.json", run: 'printf "[%s]" "$(basename $PWD)" {files}; test -e src' },
    { rule: true, when: "**/gone.js", run: "false {files}" },
  ];
  const script = "rm a/gone.js; mkdir b/src; touch -- 'a/$(x) y.js' a/-z.js b/src/b.js c/c.md";
  expect((await gradeScript(script, { workspace, checks })).checks).toMatchObject([
    { rule: "broken", feedback: expect.stringContaining("[a][$(x) y.js][./-z.js][b][src/b.js]") },
    { rule: "no-occasion" },
  ]);
});

test("a trial's page shows each rule's state", async () => {
  const outcome = await gradeWork([solved, changeset, quiet, { ...quiet, when: "docs" }], work("ok\n"));
  const trial = { arm: "a", outcome, usage: {}, seconds: 1, counts: { toolCalls: 0 }, artifacts: {} };
  const { source } = await sideBySide({ trial });
  expect(source.match(/(?<=<b class="\w*">)[^<]+/g)).toEqual([
    "rule broken",
    "passed",
    "rule kept",
    "rule did not apply",
  ]);
});
