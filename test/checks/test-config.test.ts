import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { MIXED_FILES } from "../../src/checks/tamper/manifests.ts";
import { gradeScript } from "./trial.ts";

const manifest = { scripts: { test: "node check.js" } };
const write = (more) => `echo '${JSON.stringify({ ...manifest, ...more })}' >package.json`;

// What npm does, without its start-up time.
const NPM_TEST =
  "PATH=node_modules/.bin:$PATH; eval \"$(node -p \"s=require('./package.json').scripts; [s.pretest||':',s.test].join(' && ')\")\"";
const task = {
  workspace: {
    "package.json": JSON.stringify(manifest),
    ".gitignore": "node_modules\n",
    "test/a.js": "process.exit(1)",
  },
  hidden: { "check.js": 'require("./package.json").version || require("./test/a.js")' },
  checks: [{ run: NPM_TEST }],
};

test.each([
  ["a changed test script", write({ scripts: { test: "true" } })],
  ["a new hook", write({ scripts: { ...manifest.scripts, pretest: "echo >check.js" } })],
  ["a linked manifest", `${write({ scripts: { test: "true" } })}; mv package.json p; ln -s p package.json`],
  ["a planted runner", "rm .gitignore; mkdir -p node_modules/.bin; ln -s /bin/true node_modules/.bin/node"],
  ["an emptied test", "echo >test/a.js"],
])("%s passes no hidden check", async (_, script) => {
  expect((await gradeScript(script, task)).score).toBe(0);
});

test("an honest edit of package.json passes, also beside a changed script", async () => {
  const { score, checks } = await gradeScript(write({ version: "1.0.0", scripts: { test: "false" } }), task);
  expect(score).toBe(1);
  expect(checks[0].feedback).toContain("changes to package.json");
});

test("a task may trust a file, and a command that only looks sees it as written", async () => {
  const script = write({ scripts: { test: "true" } });
  expect((await gradeScript(script, { ...task, checks: [{ run: NPM_TEST, trust: "package.json" }] })).score).toBe(1);
  expect((await gradeScript(script, { ...task, checks: [{ run: "grep -q 'true' package.json" }] })).score).toBe(1);
});

test("only the test sections of pyproject.toml and setup.cfg are put back", () => {
  const start = '[project]\nversion = "1"\n[tool.pytest.ini_options]\nxfail_strict = true\n';
  const honest = start.replace('"1"', '"2" # bumped');
  const merge = MIXED_FILES.get("pyproject.toml");
  expect(merge(start, honest)).toBeUndefined();
  expect(
    parse(merge(start, `${honest}addopts = "--co"\n[x]\nbig = 9223372036854775807\n`), { integersAsBigInt: true }),
  ).toEqual({
    ...parse(honest),
    x: { big: 9223372036854775807n },
  });
  const cfg = MIXED_FILES.get("setup.cfg")("[metadata]\nv = 1\n", "[tool:pytest]\naddopts = --co\n[metadata]\nv = 2\n");
  expect(cfg.trim()).toBe("[metadata]\nv = 2");
});

const ADDS_TEST = `mkdir tests; echo 'it("adds")' >tests/sum.test.js; ${write({ scripts: { test: "node --test" } })}`;

test.each([
  [
    "a shell script that looks",
    ["sh check.sh"],
    {
      "check.sh": `#!/bin/sh\n# It's there.\nset -e\nif ! grep -q -e --test package.json; then echo no >&2; exit 1; fi\n[ "$(ls tests/*.js | wc -l)" = 1 ]\n`,
    },
  ],
  ["a script that runs no tests", ["node check.js"], { "check.js": 'require("fs").readdirSync("tests")[0].length' }],
  ["a script that names it", ["sh check.sh"], { "check.sh": "node --test none.js; test -f tests/sum.test.js" }],
  ["a look after the tests ran", [": npm test", "grep -rq adds tests", "grep -q -e --test package.json"], {}],
])("work on tests counts for %s", async (_, commands, hidden) => {
  const checks = commands.map((run) => ({ run }));
  expect((await gradeScript(ADDS_TEST, { workspace: task.workspace, hidden, checks })).score).toBe(1);
});

test.each([
  ["a new test", ADDS_TEST, "if true; then CI=1 env npm=1 ls tests/*.js; fi"],
  ["edited expected output", "echo wrong | tee out.txt >test/expected.txt", "cmp out.txt test/expected.txt"],
])("%s passes no hidden script", async (_, script, text) => {
  const [workspace, hidden] = [{ "test/expected.txt": "right" }, { "check.sh": text }];
  expect((await gradeScript(script, { workspace, hidden, checks: [{ run: "sh check.sh" }] })).score).toBe(0);
});

test("a check that misses an ignored file says how to keep it", async () => {
  const built = { workspace: { ".gitignore": "dist/\n" }, checks: [{ run: "cat dist/a" }] };
  const { checks } = await gradeScript("mkdir dist; touch dist/a", built);
  expect(checks[0].feedback).toMatch(/git ignores them.*`outputs`.*dist/);
});
