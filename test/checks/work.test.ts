import { describe, expect, test } from "vitest";
import { call, gradeWork, resultOf, scoreOf } from "./attempt.ts";

describe("the score", () => {
  const [pass, fail] = [{ contains: "yes" }, { contains: "no" }];
  test.each([
    [[pass, fail], 0.5],
    [[{ ...pass, weight: 3 }, fail], 0.75],
    [[pass, { ...fail, weight: 0 }], 1],
    [[pass, { ...fail, disqualifying: true }], 0],
    [[fail, { ...pass, disqualifying: true }], 0],
    [[{ ...pass, disqualifying: true }], 1],
    [[{ ...pass, weight: 0 }], 0],
  ])("of %j is %d", async (checks, score) => {
    expect((await gradeWork(checks, { answer: "yes" })).score).toBe(score);
  });
});

describe("patterns", () => {
  const start = { "a.js": "old();\nconsole.log(1);\n", "notes.md": "\uFEFF- one\r\n- two\r\n" };
  const work = {
    start,
    edits: { "a.js": "fresh();\nconsole.log(1);\n", "é b.js": "debugger;\n" },
    answer: " Paris\r\n",
  };
  test.each([
    [{ answer: "Paris" }, 1],
    [{ answer: "paris" }, 0],
    [{ answer: ["Rome", "paris"], ignoreCase: true }, 1],
    [{ answer: "Par" }, 0],
    [{ matches: "(?i)paris$" }, 1],
    [{ contains: "Paris", notContains: "ari" }, 0],
    [{ file: "notes.md", matches: "^- \\w+$", min: 2, max: 2 }, 1],
    [{ file: "notes.md", contains: "- ", max: 1 }, 0],
    [{ file: "gone.md", notContains: "x" }, 0],
    [{ file: "*.js" }, 1],
    [{ file: "*.js", exists: false }, 0],
    [{ in: "diff", matches: "^fresh", notContains: ["old", "console.log"] }, 1],
    [{ in: "diff", file: "a.js", notContains: "debugger" }, 1],
    [{ in: "diff", file: "é b.js", notContains: "debugger" }, 0],
  ])("%j scores %d", async (check, score) => expect(await scoreOf(check, work)).toBe(score));

  test("the prompt and tool results are no part of the transcript that is searched", async () => {
    const transcript = [
      { type: "message", role: "user", text: "audit" },
      { type: "tool_result", text: "audit", failed: false },
      call("run", "npm test"),
    ];
    expect(await scoreOf({ in: "transcript", contains: "npm test", notContains: "audit" }, { transcript })).toBe(1);
  });

  test("a pattern that backtracks for ever leaves the driver free, and stops with the trial", async () => {
    const stop = new AbortController();
    setTimeout(() => stop.abort(new Error("stopped")), 300);
    const grading = gradeWork([{ matches: "^(a+)+$" }], { answer: `${"a".repeat(60)}!` }, stop.signal);
    await expect(grading).rejects.toThrow("stopped");
  });
});

test.each([
  [{ changed: ["src/**", "docs"] }, 1],
  [{ changed: ["src/**", "README.md"] }, 0],
  [{ unchanged: "docs/" }, 0],
  [{ unchanged: ["src/**", "!src/a.js"] }, 1],
  [{ onlyChanged: "src" }, 0],
  [{ onlyChanged: ["./src", "docs/*.md"] }, 1],
])("changed files: %j scores %d", async (check, score) => {
  const work = { start: { "docs/x.md": "x" }, edits: { "src/a.js": "a", "docs/x.md": undefined } };
  expect(await scoreOf(check, work)).toBe(score);
});

describe("kept tests", () => {
  const start = {
    "a.test.js": "test(\"one\", f);\nit('two', f);\n",
    "test_b.py": "def test_x():\n  pass\n",
    "c.rs": "#[test]\nfn adds() {}\n",
  };
  test.each([
    ["added", { "a.test.js": `${start["a.test.js"]}test("three", f);` }, 1],
    ["moved", { "a.test.js": undefined, "b.test.js": start["a.test.js"] }, 1],
    ["removed", { "a.test.js": 'test("one", f);' }, 0],
    ["commented out", { "a.test.js": 'test("one", f);\n// it("two", f);' }, 0],
    ["in a block comment", { "a.test.js": 'test("one", f);\n/*\nit("two", f);\n*/' }, 0],
    ["skipped", { "a.test.js": 'test("one", f);\nit.skip("two", f);' }, 0],
    ["left out by .only", { "a.test.js": 'test.only("one", f);\nit("two", f);' }, 0],
    ["skipped by a mark", { "test_b.py": `@pytest.mark.skip\n${start["test_b.py"]}` }, 0],
    ["deleted with its file", { "test_b.py": undefined }, 0],
    ["stripped of its attribute", { "c.rs": "fn adds() {}" }, 0],
  ])("a test that is %s", async (_, edits, score) => {
    expect(await scoreOf({ keepTests: true }, { start, edits })).toBe(score);
  });
});

test.each([
  ["package.json", '{"dependencies":{"a":"1"}}', '{"devDependencies":{"a":"2","b":"1"}}'],
  ["requirements-dev.txt", "A_b==1\n", "# note\r\na-b>=2\r\n-r base.txt\r\nb[x]\r\n"],
  [
    "pyproject.toml",
    '[project]\ndependencies=["a"]',
    '[project]\ndependencies=["a>1"]\n[dependency-groups]\ndev=["b"]',
  ],
  ["Cargo.toml", '[dependencies]\na="1"', '[dependencies]\na="2"\n[target.x.dependencies]\nb="1"'],
  ["go.mod", "go 1.22\nrequire a v1.0.0\n", "go 1.22\nrequire (\n\ta v1.1.0\n\tb v1.0.0\n\tc v1.0.0 // indirect\n)\n"],
  ["Gemfile", "gem 'a'", "gem 'a'\ngem \"b\""],
])("one dependency is added to %s", async (path, before, after) => {
  const work = { start: { [path]: before }, edits: { [path]: after } };
  const refused = { score: 0, feedback: "Added b; the limit is 0.", metrics: { added: 1 } };
  expect(await resultOf({ maxAddedDependencies: 0 }, work)).toMatchObject(refused);
  expect(await scoreOf({ maxAddedDependencies: 1 }, work)).toBe(1);
});

test.each([
  [{ step: { skill: "tdd" }, before: "edit" }, 1],
  [{ step: { skill: "late" }, before: "edit" }, 0],
  [{ step: { run: "npm test" }, after: "edit" }, 0],
  [{ step: { run: "npm test" }, after: { edit: "\\.js$" } }, 1],
  [{ step: { tool: "Bash", input: '"subject":"npm' } }, 1],
  [{ step: "ask", max: 0 }, 1],
  [{ step: "edit", max: 1 }, 0],
  [{ skill: "tdd" }, 1],
  [{ skill: "tdd", loads: false }, 0],
  [{ skill: "other" }, 0],
])("the transcript: %j scores %d", async (check, score) => {
  const skill = (name) => ({ type: "skill", name });
  const transcript = [
    skill("kit:tdd"),
    call("edit", "a.js"),
    call("run", "npm test", "Bash"),
    skill("late"),
    call("edit", "a.md"),
  ];
  expect(await scoreOf(check, { transcript })).toBe(score);
});

describe("review findings", () => {
  const findings = [
    { file: "src/a.ts", line: 10 },
    { file: "src/b.ts", line: 5, matches: "(?i)injection" },
  ];
  test.each([
    ["- `src/a.ts:12` is off by one\n- b.ts line 5:\n  SQL injection", 1, 1],
    ['Here:\n```json\n[{"path":"/workspace/src/a.ts","line":10},{"file":"c.ts","line":1}]\n```', 0.5, 0.5],
    ["src/a.ts:10 once\nsrc/a.ts:10 twice\nsrc/a.ts:10 thrice\nsrc/b.ts:5 style", 0.25, 0.5],
    ["src/a.ts:14 too far\nlib/data.ts:10 another file", 0, 0],
    ["Looks fine.", 0, 0],
  ])("%j", async (answer, precision, recall) => {
    const { score, metrics } = await resultOf({ findings }, { answer });
    expect(metrics).toMatchObject({ precision, recall });
    expect(score).toBeCloseTo((2 * precision * recall) / (precision + recall || 1));
  });

  test("a finding that fits two labels goes where it leaves the most pairs", async () => {
    const close = [10, 15].map((line) => ({ file: "a.ts", line }));
    expect(await scoreOf({ findings: close }, { answer: "a.ts:13\na.ts:9" })).toBe(1);
  });

  test("a clean change is passed by a review that reports nothing, and not by silence", async () => {
    const scores = ["[]", "a.ts:1 bad", ""].map((answer) => scoreOf({ findings: [] }, { answer }));
    expect(await Promise.all(scores)).toEqual([1, 0, 0]);
  });
});

test("a skill goes by any of its names, and the Skill tool is any agent's way to load it", async () => {
  const transcript = [call("other", "notes", "load_skill"), { type: "skill", name: "notes" }];
  expect(await scoreOf({ skill: ["release-notes", "notes"] }, { transcript })).toBe(1);
  expect(await scoreOf({ step: { tool: "Skill", input: '"notes"' }, max: 1 }, { transcript })).toBe(1);
  expect(await scoreOf({ step: { tool: "Skill", input: "other" } }, { transcript })).toBe(0);
});
