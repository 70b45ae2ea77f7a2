import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa, execaSync } from "execa";
import { beforeAll, expect, test } from "vitest";
import { causesOf } from "../../src/evidence/causes.ts";
import { gradeWork } from "../checks/attempt.ts";
import { gradeScript } from "../checks/trial.ts";
import { scratch } from "../support/scratch.ts";

beforeAll(() => void execaSync("sh", ["scripts/system-packages.sh", "pytest-3:python3-pytest"]), 300_000);

/** The causes of each check's failures, as if the check were a task's only one. */
const causesIn = ({ checks }) =>
  checks.map((check) => {
    const trial = { outcome: { score: 0, checks: [check] }, skills: [] };
    return causesOf([{ trial, task: { id: "a", feedback: true, checks: [] } }]).map(({ cause }) => cause);
  });

test("unrelated pytest failures are different causes", async () => {
  const hidden = {
    "test_a.py":
      'def test_a(): assert 2 == 3\ndef test_b(): {}["k"]\ndef test_c(): assert "x" == "y"\ndef test_d(): {}["k"]\n',
    "test_b.py": "import absent\ndef test_e(): pass\ndef test_f(): pass\n",
  };
  const run = 'python3 -m pytest -q --color=yes --continue-on-collection-errors --junitxml="$EVOLVE_JUNIT"';
  const tests = ["test_a", "test_b", "test_c", "test_d"].map((name) => `test_a.py::${name}`);
  const checks = [
    { run, tests: [...tests, "test_b.py::test_e", "test_b.py::test_f"] },
    { run: "python3 -m pytest --color=yes test_a.py" },
  ];
  const graded = await gradeScript("true", { hidden, checks });
  const causes = [
    "test_a.py::test_a: assertion: expected 3, got 2",
    "test_a.py::test_b: KeyError: 'k'",
    "test_a.py::test_c: assertion: expected 'y', got 'x'",
  ];
  expect(causesIn(graded)).toEqual([
    [...causes, "test_b.py::test_e: ModuleNotFoundError: No module named 'absent'"],
    causes,
  ]);
  expect(JSON.stringify(graded)).not.toMatch(/\\u001b|#x1B/);
});

test("Vitest's failures are causes without colour codes", async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, "a.test.js"), 'test("adds", () => expect(2).toBe(3)); test("reads", () => null.x);');
  const run = async ({ argv: [program, ...args], onStdout, onStderr }) => {
    const env = { PATH: `${resolve("node_modules/.bin")}:${process.env.PATH}`, FORCE_COLOR: "1" };
    const { exitCode, stdout, stderr } = await execa(program, args, { cwd, env, extendEnv: false, reject: false });
    onStdout(Buffer.from(stdout));
    onStderr(Buffer.from(stderr));
    return { exitCode };
  };
  const checks = [
    { run: "vitest run --globals --reporter=default --reporter=junit --outputFile=out.xml", junit: "out.xml" },
    { run: "vitest run --globals" },
  ];
  const graded = await gradeWork(checks, { run, async layHidden() {}, async restore() {} });
  const causes = (file) => [
    `${file}adds: assertion: expected 3, got 2`,
    `${file}reads: TypeError: Cannot read properties of null (reading 'x')`,
  ];
  expect(causesIn(graded)).toEqual([causes("a.test.js::"), causes("a.test.js > ")]);
  expect(JSON.stringify(graded)).not.toContain("\\u001b");
});
