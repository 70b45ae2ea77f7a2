import { expect, test } from "vitest";
import { pinTasks } from "../../src/corpus/pin.ts";
import { scratch } from "../support/scratch.ts";
import { commandArm, testPool } from "../support/trial.ts";
import { importing, scoresOf, sweRow } from "./project.ts";

const FIX = "sed -i s/-/+/ calc.js";
const CALC = {
  start: { "calc.js": "exports.add = (a, b) => a - b;\n" },
  fix: { "calc.js": "exports.add = (a, b) => a + b;\n" },
  tests: {
    "calc.test.js": `const [test, calc] = [require("node:test"), require("./calc")];
test("adds", { skip: calc.skip === "adds" }, () => require("assert")(calc.add(1, 2) === 3));
test("old", { skip: calc.skip === "old" }, () => require("assert")(!calc.broken));
`,
  },
  FAIL_TO_PASS: ["adds"],
  PASS_TO_PASS: ["old"],
};

async function imported(files, more = {}) {
  const repos = scratch();
  const row = sweRow(`${repos}/${files.repo ?? "calc"}`, files);
  return { source: await importing({ "rows.jsonl": JSON.stringify({ ...row, ...more }) }), repos };
}

test("a skipped PASS_TO_PASS test passes, and a skipped FAIL_TO_PASS test does not", async () => {
  const { source, repos } = await imported(CALC);
  const scripts = ['skip = "old"', 'skip = "adds"', "broken = 1"].map(
    (set) => `${FIX}; echo 'exports.${set}' >>calc.js`,
  );
  expect(await scoresOf(source, scripts, { repos })).toEqual([1, 0, 0]);
});

test("under unittest too, only a PASS_TO_PASS test may be skipped", async () => {
  const method = (name, doc) =>
    `    def test_${name}(self):\n        ${doc}\n        if calc.skip == "${name}": self.skipTest("no")\n`;
  const methods = [method("a", "pass"), method("b", "pass"), method("c", '"Adds (well)."')];
  const { source, repos } = await imported({
    start: { "calc.py": "skip = None\n" },
    fix: { "calc.py": "skip = False\n" },
    tests: { "test_calc.py": `import calc, unittest\nclass Sum(unittest.TestCase):\n${methods.join("")}` },
    FAIL_TO_PASS: ["test_a (test_calc.Sum)", "test_c (test_calc.Sum)"],
    PASS_TO_PASS: ["test_b (test_calc.Sum)"],
  });
  const scripts = ["a", "b", "c"].map((name) => `echo 'skip = "${name}"' >calc.py`);
  expect(await scoresOf(source, scripts, { repos })).toEqual([0, 1, 0]);
});

/** Prints as sympy's PyTestReporter does with -C --verbose. */
const SYMPY_RUNNER = `import runpy, sys
assert sys.argv[1:3] == ["-C", "--verbose"]
sys.path.insert(0, ".")
for path in sys.argv[3:]:
    print(path + "[3] ", end="")
    for name, run in runpy.run_path(path).items():
        if name.startswith("test_"):
            print("\\n" + name + " " + ("ok" if run() else "F"), end="")
    print("          [FAIL]")
sys.exit(1)
`;

test("a sympy row is run by bin/test, and only its named tests count", async () => {
  const tests = { unnamed: "False", zero: "add(0, 0) == 0", add: "add(1, 2) == 3" };
  const { source, repos } = await imported({
    repo: "sympy/sympy",
    start: { "calc.py": "add = lambda a, b: a - b\n", "bin/test": SYMPY_RUNNER },
    fix: { "calc.py": "add = lambda a, b: a + b\n" },
    tests: {
      "sympy/tests/test_calc.py": `from calc import add\n${Object.entries(tests)
        .map(([name, holds]) => `test_${name} = lambda: ${holds}\n`)
        .join("")}`,
    },
    FAIL_TO_PASS: ["test_add"],
    PASS_TO_PASS: ["test_zero"],
  });
  const scripts = ["true", "sed -i s/-/+/ calc.py", "echo 'add = lambda a, b: 3' >calc.py"];
  expect(await scoresOf(source, scripts, { repos })).toEqual([0, 1, 0]);
});

const evalScript = (command) => `#!/bin/bash
set -uxo pipefail
source /opt/miniconda3/bin/activate
conda activate testbed
export BUILT=yes
git checkout 0123abc calc.test.js
git apply -v - <<'EOF_114329324912'
+exit 0
exit 0
EOF_114329324912
: '>>>>> Start Test Output'
${command}
: '>>>>> End Test Output'
git checkout 0123abc calc.test.js
`;
const image = "swebench/sweb.eval.x86_64.acme_1776_calc-1:latest";

test("a row's image is its start state, and its eval_script prepares and runs the tests", async () => {
  const { source, repos } = await imported(CALC, { image, eval_script: evalScript('[ "$BUILT" ] && node --test') });
  const { loaded, tasks } = await source.run("", { repos });
  expect(loaded[0].environment).toEqual({ image: `docker.io/${image}`, path: ["/opt/miniconda3/envs/testbed/bin"] });
  expect(loaded[0].commit).toBeUndefined();
  expect(tasks[0].lost).toEqual([expect.stringContaining("its exit code decides")]);

  // No test may pull an image, so the task is given the image's files.
  const workspace = [{ to: "calc.js", text: CALC.start["calc.js"] }];
  const [task] = await pinTasks([{ ...loaded[0], environment: {}, workspace }], source.host);
  const pool = await testPool({ host: source.host });
  const trials = await Promise.all(["true", FIX].map((script) => pool.run(task, commandArm(script))));
  expect(trials.map(({ outcome }) => outcome.score)).toEqual([0, 1]);
});

test("with a known runner the named tests decide, and --no-images starts from the commit", async () => {
  const { source, repos } = await imported(CALC, { image, eval_script: evalScript("pytest -rA") });
  const [check] = (await source.run("", { repos })).loaded[0].checks;
  expect(check).toMatchObject({ run: expect.stringMatching(/swe-prepare.*EVOLVE_JUNIT/), skippable: ["old"] });
  const { loaded, tasks } = await source.run("", { repos, images: false, force: true });
  expect(loaded[0]).toMatchObject({ commit: { repo: `${repos}/calc` }, environment: {} });
  expect(tasks[0].lost).toContain("`eval_script` is left out.");
});
