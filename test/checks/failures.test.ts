import { expect, test } from "vitest";
import { failuresIn, readable } from "../../src/checks/output.ts";
import { call, resultOf } from "./attempt.ts";
import { gradeScript } from "./trial.ts";

const work = { answer: "It is 5", edits: { "a.js": "debugger\n" }, transcript: [call("run", "git push")] };

test.each([
  [{ answer: 4 }, { kind: "wrong answer", expected: "4", got: "It is 5" }],
  [{ answer: 5 }, { kind: "wrong answer", expected: "5", got: "It is 5" }],
  [{ contains: "Paris" }, { kind: "missing text", expected: "Paris" }],
  [
    { in: "diff", notMatches: "debug+er" },
    { kind: "forbidden pattern", expected: "none of debug+er", got: "1" },
  ],
  [{ file: "b.js" }, { kind: "missing file", expected: "b.js" }],
  [{ changed: "docs" }, { kind: "missing change", expected: "docs" }],
  [{ unchanged: "*.js" }, { kind: "forbidden change", expected: "no change to *.js", got: "a.js" }],
  [{ step: { run: "test" } }, { kind: "missing step", expected: "run test" }],
  [{ skill: "release" }, { kind: "missing skill", expected: "release", got: "none" }],
  [{ findings: [{ file: "a.js", line: 1 }] }, { kind: "missed finding", expected: "a.js:1" }],
])("%j states its failure", async (check, failure) => {
  expect((await resultOf(check, work)).failures).toEqual([failure]);
});

const compared = (test) => ({ test, kind: "assertion", expected: "3", got: "2" });

test.each([
  ["pytest", "=== FAILURES ===\nFAILED a.py::\x1b[1mtest_a\x1b[0m - assert 2 == 3\n", [compared("a.py::test_a")]],
  [
    "unittest",
    [
      "ERROR: u (a.A)\n---\nTraceback (last):\n  File a\nKeyError: 'k'\n\nThe cause:\n\nTraceback (last):\n  File a\nValueError: bad\n",
      "FAIL: t (a.A)\nIts docstring.\n---\nTraceback (last):\n  File a\n    x()\nAssertionError: Lists differ: 2 != 3\n",
    ].join(`\n${"=".repeat(70)}\n`),
    [{ test: "u (a.A)", kind: "ValueError", got: "bad" }, compared("t (a.A)")],
  ],
  [
    "Jest",
    "  ● sum › adds\n\n    expect(received).toBe(expected)\n\n    Expected: 3\n    Received: 2\n\n",
    [compared("sum › adds")],
  ],
  [
    "Jest, for objects,",
    "  ● a\n\n    expect(received).toEqual(expected)\n\n    - Expected  - 1\n    + Received  + 1\n\n      Array [\n        1,\n    -   3,\n    +   2,\n      ]\n\n",
    [compared("a")],
  ],
  [
    "go test",
    "--- FAIL: TestA (0.00s)\n    a_test.go:6: a log\n    a_test.go:7: Add(1, 2) = 2, want 3\n--- FAIL: TestB (0.00s)\npanic: nil map\n",
    [compared("TestA"), { test: "TestB", kind: "failed", got: "panic: nil map" }],
  ],
  [
    "go test -v",
    "=== RUN   TestB\n    a_test.go:3: fine\n--- PASS: TestB (0s)\n=== RUN   TestA\n    a_test.go:7: got 2, want 3\n--- FAIL: TestA (0s)\n",
    [compared("TestA")],
  ],
  [
    "cargo test",
    "---- a stdout ----\n\nthread 'a' (9) panicked at src/lib.rs:1:16:\nassertion `left == right` failed\n  left: 2\n right: 3\n",
    [compared("a")],
  ],
  [
    "a script",
    "Traceback (last):\n  File x\n    assert check(error)\nKeyError: 'k'\n",
    [{ kind: "KeyError", got: "'k'" }],
  ],
])("the output of %s gives its failures", (_, output, failures) => {
  expect(failuresIn(readable(output))).toEqual(failures);
});

test.each([
  ["a.ts(1,5): error TS2322: No.\na.ts(2,5): error TS2322: No.\nb.ts(1,1): error TS2304: Who?", ["TS2322", "TS2304"]],
  [
    "F401 [*] `os` imported but unused\n --> a.py:1:8\n\nunformatted: File would be reformatted\n --> a.py:2:1",
    ["F401", "unformatted"],
  ],
  ["a.py:1:80: E501 line too long", ["E501"]],
  ["a.py:2: error: Incompatible types  [assignment]", ["assignment"]],
  ["  /w/a.py:2:9 - error: Not an int\n  \u00a0\u00a0str is no int (reportAssignmentType)", ["reportAssignmentType"]],
  ["  /w/a.py:6:1 - error: Expected expression", ["compile error"]],
  ["/w/a.js\n  1:1  error  Parsing error: Unexpected token", ["compile error"]],
  ["[warn] a.js\n[error] b.js: SyntaxError: Unexpected token (2:1)", ["format", "compile error"]],
  [
    "/w/a.js\n  1:7  error  'a' is never used  @typescript-eslint/no-unused-vars",
    ["@typescript-eslint/no-unused-vars"],
  ],
  [
    "a.ts:1:22 lint/suspicious/noDebugger  FIXABLE  ━━━━\na.ts format ━━━━\ncheck ━━━━",
    ["lint/suspicious/noDebugger", "format"],
  ],
  ["Checking formatting...\n[warn] a.js\n[warn] Code style issues found in the above file.", ["format"]],
  ["error[E0308]: mismatched types\n --> src/lib.rs:1:1\nerror: could not compile `a`", ["E0308"]],
])("a tool's own codes are read from %j", (output, codes) => {
  expect(failuresIn(readable(output)).map(({ kind }) => kind)).toEqual(codes);
});

test("node:test gives the same facts in its report and in either kind of output", async () => {
  const hidden = {
    "a.js":
      'const test = require("node:test"); test("adds", () => require("assert").strictEqual(2, 3)); test("reads", () => null.x)',
  };
  const checks = [
    { run: "node --test-reporter=junit a.js >out.xml", junit: "out.xml", tests: ["adds", "reads"] },
    { run: "node --test-reporter=tap a.js" },
    { run: "FORCE_COLOR=1 node --test-reporter=spec a.js" },
  ];
  const graded = await gradeScript("true", { hidden, checks });
  const thrown = { test: "reads", kind: "TypeError", got: "Cannot read properties of null (reading 'x')" };
  expect(graded.checks.map(({ failures }) => failures)).toEqual(checks.map(() => [compared("adds"), thrown]));
  expect(JSON.stringify(graded)).not.toContain("\\u001b");
});

test("a check reads one report from each package", async () => {
  const write = (name, body) =>
    `echo '<?xml version="1.0"?><testsuite><testcase name="${name}">${body}</testcase></testsuite>' >/tmp/junit/${name}.xml`;
  const run = `${write("a", "")}; ${write("b", "<failure/>")}; printf -- '--- FAIL: b (0s)\\n  b.go:1: got 2, want 3\\n'`;
  const { checks } = await gradeScript("true", {
    checks: [{ run, junit: "/tmp/junit/*.xml", tests: ["a", "b", "c"] }],
  });
  expect(checks[0].failures).toEqual([compared("b"), { test: "c", kind: "not run" }]);
});

test("a check that cannot start says so, and one that fails does not", async () => {
  const cases = [
    [{ run: "no-such-runner -q" }, true],
    [{ run: "no-such-runner | cat; exit 1" }, true],
    [{ run: "/etc/passwd" }, true],
    [{ run: "sh forgotten.sh" }, true],
    [{ run: "node forgotten.js" }, true],
    [{ run: "echo '/usr/bin/python3: No module named pytest'; exit 1" }, true],
    [{ run: "true", tests: "a" }, true],
    [{ run: "true", reward: "r.txt" }, true],
    [{ run: "echo 'user: not found'; exit 1" }, false],
    [{ run: "./asked.sh" }, false],
    [{ run: "no-such-runner", exitCode: 127 }, false],
    [{ run: "echo 'a/b_test.go:3:27: undefined: Add'; exit 1", tests: "a" }, false],
    [{ run: "echo 'src/A.java:3: error: cannot find symbol'; exit 1", tests: "a" }, false],
    [{ run: "echo 'error[E0425]: no function `add`'; exit 101", tests: "a" }, false],
  ];
  const { checks } = await gradeScript("true", { prompt: "Write asked.sh.", checks: cases.map(([check]) => check) });
  expect(checks.map(({ name, unrunnable }) => [name, Boolean(unrunnable)])).toEqual(
    cases.map(([{ run }, is]) => [run, is]),
  );
});

test.each([
  ["hangs", { run: "grep -q YES pipe", timeout: 0.2 }, 0],
  ["kills", { run: "sh -c 'kill -KILL $$'; exit $?" }, 0],
  ["ends before the report of", { run: "true", tests: "a" }, 0],
  ["merely fails", { run: "false" }, 0.5],
  ["hangs, without weight,", { run: "grep -q YES pipe", timeout: 0.2, weight: 0 }, 1],
])("work that %s one of two checks", async (_, check, score) => {
  expect((await gradeScript("mkfifo pipe", { checks: [check, { run: "true" }] })).score).toBe(score);
});

test.each([
  ["package.json", '{"scripts":{"test":"true"},"x":', "}"],
  ["pyproject.toml", "[tool.pytest]\nx = ", ""],
])("a deeply nested %s is scored", async (file, head, tail) => {
  const script = `node -e 'fs.writeFileSync(...[process.argv[1], process.argv[2] + "[".repeat(2e4) + "]".repeat(2e4) + process.argv[3]])' ${file} '${head}' '${tail}'`;
  const checks = [{ run: "sh -c false" }, { maxAddedDependencies: 0, disqualifying: true }];
  expect(await gradeScript(script, { checks })).toMatchObject({ kind: "scored", score: 0 });
});

test("named rewards count alike, and a measurement is no reward", async () => {
  const rewards = [
    { a: 1, b: 1 },
    { a: 1, b: 0 },
    { a: 0.25, runtime_sec: 0.9 },
    { reward: 0, a: 1 },
    { passed: 4, failed: 1 },
  ];
  const checks = rewards.map((reward) => ({ run: `echo '${JSON.stringify(reward)}' >r.json`, reward: "r.json" }));
  expect((await gradeScript("true", { checks })).checks.map(({ score }) => score)).toEqual([1, 0.5, 0.25, 0, 0]);
});
