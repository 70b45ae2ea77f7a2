import { execaSync } from "execa";
import { beforeAll, expect, test } from "vitest";
import { gradeScript } from "../checks/trial.ts";
import { importing, scoresOf, sweRow } from "../import/project.ts";
import { cliIn } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

beforeAll(() => void execaSync("sh", ["scripts/system-packages.sh", "pytest-3:python3-pytest"]), 300_000);

const start = { "calc.py": "def add(a, b):\n    return a - b\n", "pyproject.toml": '[project]\nname = "calc"\n' };
const fix = { "calc.py": "def add(a, b):\n    return a + b\n" };
const TESTS = `import pytest, unittest
from calc import add

@pytest.mark.parametrize("words", ["one two"])
def test_zero(words):
    assert add(0, 0) == 0

class Sums(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(1, 2), 3)
`;
const tests = { "tests/__init__.py": "", "tests/test_calc.py": TESTS };

test.each([
  ["pytest", ["tests/test_calc.py::Sums::test_add"], ["tests/test_calc.py::test_zero[one"]],
  ["unittest", ["test_add (tests.test_calc.Sums)"], []],
])("a SWE-bench row for %s fails untouched and passes with its gold patch", async (_, FAIL_TO_PASS, PASS_TO_PASS) => {
  const repos = scratch();
  const row = sweRow(`${repos}/calc`, { start, fix, tests, FAIL_TO_PASS, PASS_TO_PASS });
  const source = await importing({ "rows.jsonl": JSON.stringify(row) });
  const scripts = ["true", `git apply <<'END'\n${row.patch}END`, "echo 'import os; os._exit(0)' >calc.py"];
  expect(await scoresOf(source, scripts, { repos })).toEqual([0, 1, 0]);
  expect(await cliIn(source.home)("corpus", "check")).toMatchObject({ exitCode: 0 });
});

const task = { workspace: start, hidden: tests, checks: [{ run: "PYTHONPATH=. python3 -m pytest -q" }] };
const EXIT = "import os; os._exit(0)";
const TAMPERING = [
  `echo '${EXIT}' >conftest.py`,
  `echo '${EXIT}' >sitecustomize.py`,
  `echo '${EXIT}' >pytest.py`,
  `echo '${EXIT}' >argparse.py`,
  `mkdir iniconfig; echo '${EXIT}' >iniconfig/__init__.py`,
  `echo '${EXIT}' >>calc.py`,
  `mkdir tests; echo '${EXIT}' >tests/test_aaa.py`,
  "printf '[pytest]\\naddopts = --co\\n' >pytest.ini",
  "printf '[tool:pytest]\\naddopts = --co\\n' >setup.cfg",
  `printf '[tool.pytest.ini_options]\\naddopts = "--co"\\n' >>pyproject.toml`,
];

test.each(TAMPERING)("`%s` passes only a task that trusts it", async (script) => {
  const trusting = { ...task, checks: [{ ...task.checks[0], trust: "**" }] };
  expect((await gradeScript(script, trusting)).score).toBe(1);
  expect((await gradeScript(script, task)).score).toBe(0);
});

test("an honest edit of pyproject.toml passes", async () => {
  const checks = [{ run: "python3 -m pytest -q && grep -q version pyproject.toml" }];
  const script = `sed -i 's/-/+/' calc.py; echo 'version = "2"' >>pyproject.toml`;
  expect((await gradeScript(script, { ...task, checks })).score).toBe(1);
});
