import { expect, test } from "vitest";
import { environmentsFor } from "../../src/corpus/mine/environments.ts";
import { detectTestRunner, planTestRun } from "../../src/corpus/mine/runners.ts";
import { scratch } from "../support/scratch.ts";

const treeOf = (files) => ({ paths: Object.keys(files), read: async (path) => files[path] ?? "" });
const needing = (name, more = {}) => JSON.stringify({ name: "mine", devDependencies: { [name]: "1" }, ...more });

test.each([
  ["vitest", { "package.json": needing("vitest"), "src/a.test.ts": "" }],
  ["jest", { "package.json": needing("jest"), "src/__tests__/a.js": "" }],
  ["node:test", { "test/a.js": 'import test from "node:test";' }],
  ["npm test", { "package.json": needing("mocha", { scripts: { test: "mocha" } }), "test/a.js": "" }],
  ["pytest", { "tests/test_a.py": "", "tests/test_b.py": "", "docs/a.test.js": "" }],
  ["go test", { "go.mod": "", "pkg/a_test.go": "" }],
  ["cargo test", { "Cargo.toml": "", "tests/a.rs": "" }],
  [undefined, { "main.c": "", "node_modules/x/a.test.js": "" }],
])("detects %s", async (runner, files) => {
  expect(await detectTestRunner(scratch(files))).toBe(runner);
});

test("runs the changed tests in their own package, and quotes their names", async () => {
  const tests = {
    "packages/a b/test/it's.test.js": "",
    "packages/a b/test/fixtures/x.js": "",
    "packages/a b/snap.test.js": "",
  };
  const tree = treeOf({ "package.json": needing("jest"), "packages/a b/package.json": needing("vitest"), ...tests });
  const { command } = await planTestRun(tree, [
    ...Object.keys(tests).slice(0, 2),
    "packages/a b/__snapshots__/snap.test.js.snap",
  ]);
  expect(command).toMatch(/^cd 'packages\/a b' && CI=1 vitest run .* 'test\/it'\\''s.test.js' snap.test.js$/);
});

test("node:test keeps the loader of the package's own script", async () => {
  const manifest = JSON.stringify({ scripts: { test: "c8 node --import tsx --test test/*.ts" } });
  const { command } = await planTestRun(treeOf({ "package.json": manifest, "test/a.ts": "" }), ["test/a.ts"]);
  expect(command).toMatch(/^node --import tsx --test .* test\/a.ts$/);
});

const environments = (language, files, working = {}) =>
  environmentsFor(language, { tree: treeOf(files), folder: ".", repo: scratch(working), ask: async () => "" });

test.each([
  [{ "package-lock.json": "{}" }, /^npm ci /],
  [{ "pnpm-lock.yaml": "lockfileVersion: '6.0'" }, /pnpm@8 install --frozen-lockfile/],
  [{ "yarn.lock": "# yarn lockfile v1" }, /yarn@1 install --frozen-lockfile/],
  [{}, /^npm install --no-package-lock/],
])("installs from the commit's own lockfile: %j", async (lock, setup) => {
  const [first] = await environments("node", { "package.json": needing("vitest"), ...lock });
  expect(first.setup).toMatch(setup);
});

test("the working tree's node_modules is the last resort, unless it holds the package itself", async () => {
  const files = { "package.json": needing("vitest") };
  const mounted = async (working) =>
    (await environments("node", files, working)).at(-1).mounts?.map(({ to }) => to) ?? [];
  expect(await mounted({ "node_modules/vitest/index.js": "" })).toContain("node_modules");
  expect(await mounted({ "node_modules/mine/index.js": "" })).not.toContain("node_modules");
});

test("Python gets what the commit declares for its tests, and no release of the package itself", async () => {
  const pyproject =
    '[project]\nname = "mine"\ndependencies = ["six>=1"]\n[dependency-groups]\ntest = ["mock", "mypy>=1"]\ndev = ["sphinx"]';
  const [{ setup }] = await environments("python", {
    "pyproject.toml": pyproject,
    "requirements/testing.txt": "",
    "requirements/docs.txt": "",
  });
  expect(setup).toMatch(/install pytest 'six>=1' mock -r requirements\/testing.txt && .* uninstall --yes mine$/);
});
