import { expect, test } from "vitest";
import { environmentsFor } from "../../src/mine/environments/environments.ts";
import { detectTestRunner, planTestRuns } from "../../src/mine/runners.ts";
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
  const [{ command, files }] = await planTestRuns(tree, [
    ...Object.keys(tests).slice(0, 2),
    "packages/a b/__snapshots__/snap.test.js.snap",
  ]);
  expect(command(files)).toMatch(
    /^cd 'packages\/a b' && \S+ CI=1 vitest run .* 'test\/it'\\''s.test.js' snap.test.js$/,
  );
});

test("node:test keeps the loader of the package's own script", async () => {
  const manifest = JSON.stringify({ scripts: { test: "c8 node --import tsx --test test/*.ts" } });
  const [{ command, files }] = await planTestRuns(treeOf({ "package.json": manifest, "test/a.ts": "" }), ["test/a.ts"]);
  expect(command(files)).toMatch(/^node --import tsx --test .* test\/a.ts$/);
});

test("each package that a commit touches gets a run, and a helper beside the tests is none", async () => {
  const tests = ["a/x.test.ts", "a/y.test.ts", "b/test/z.test.ts", "c/w.test.ts", "b/test/table.ts"];
  const tree = treeOf({
    "package.json": needing("vitest"),
    "a/package.json": needing("jest"),
    "b/package.json": JSON.stringify({ scripts: { test: "vitest --config unit.config.ts" } }),
    "c/package.json": "{}",
    ...Object.fromEntries(tests.map((path) => [path, ""])),
  });
  const runs = await planTestRuns(tree, tests);
  expect(runs).toMatchObject([
    { folder: "a", runner: "jest", files: ["a/x.test.ts", "a/y.test.ts"] },
    { folder: "b", runner: "vitest", files: ["b/test/z.test.ts"] },
    { folder: ".", runner: "vitest", files: ["c/w.test.ts"] },
  ]);
  expect(runs[1].command([])).toContain("vitest run --config unit.config.ts");
});

const environments = async (language, files, { working = {}, folders = ["."] } = {}) =>
  (await environmentsFor(language, { tree: treeOf(files), folders, repo: scratch(working) })).map(
    (each) => each.environment,
  );

test.each([
  [{ "package-lock.json": "{}" }, /^npm ci /, undefined],
  [{ "pnpm-lock.yaml": "lockfileVersion: '6.0'" }, /pnpm install --frozen-lockfile/, ["pnpm@8"]],
  [{ "yarn.lock": "# yarn lockfile v1" }, /^yarn install --frozen-lockfile/, ["yarn@1"]],
  [{ "yarn.lock": "__metadata:\n  version: 8" }, /^yarn install --mode=skip-build/, ["yarn@4"]],
  [{}, /^npm install --no-package-lock/, undefined],
])("installs from the commit's own lockfile: %j", async (lock, setup, toolchain) => {
  const [first] = await environments("node", { "package.json": needing("vitest"), ...lock });
  expect([first.setup, first.toolchain]).toEqual([expect.stringMatching(setup), toolchain]);
});

test("a workspace installs at its root, the same for each package, and never without its lockfile", async () => {
  const files = {
    "package.json": JSON.stringify({ packageManager: "pnpm@9.1.0+sha512.abc" }),
    "pnpm-workspace.yaml": "",
    "pnpm-lock.yaml": "",
    "a/package.json": needing("b"),
    "b/package.json": "{}",
  };
  const all = await environments("node", files, { folders: ["a"], working: { "node_modules/x/index.js": "" } });
  expect(all).toEqual(await environments("node", files, { folders: ["b"] }));
  for (const { setup, toolchain } of all)
    expect([toolchain, setup]).toEqual([["pnpm@9.1.0"], expect.stringMatching(/^CI=1 pnpm install --frozen/)]);
});

test("the working tree's node_modules is the last resort, unless it holds the package itself", async () => {
  const files = { "package.json": needing("vitest") };
  const mounted = async (working) =>
    (await environments("node", files, { working })).at(-1).mounts?.map(({ to }) => to) ?? [];
  expect(await mounted({ "node_modules/vitest/index.js": "" })).toContain("node_modules");
  expect(await mounted({ "node_modules/mine/index.js": "" })).not.toContain("node_modules");
});

test("pip is asked for what the commit declares for its tests, and for none of the repository's own packages", async () => {
  const pyproject = `[project]
name = "mine"
requires-python = "<4,>=3.9"
dependencies = ["six>=1", "Mine_Types==2"]
[dependency-groups]
test = ["mock", "tox", "mine[cli]"]
dev = ["sphinx"]`;
  const [{ setup, env, toolchain }] = await environments("python", {
    "pyproject.toml": pyproject,
    "types/pyproject.toml": '[project]\nname = "mine-types"\ndependencies = ["attrs"]',
    "requirements/testing.txt": "",
    "requirements/docs.txt": "",
  });
  expect(setup).toMatch(/install pytest mock 'six>=1' attrs -r requirements\/testing.txt$/);
  expect(env.PYTHONPATH).toContain("/workspace/types/src");
  expect(toolchain).toEqual(["python@3.9"]);
});

test("a local package that setup.py or a requirements file names is installed from the repository", async () => {
  for (const needs of [
    { "cli/setup.py": "setup(name='cli', install_requires=['acme-core'])" },
    { "cli/requirements.txt": "acme_core>=1" },
  ]) {
    const files = { "cli/setup.py": "", "core/setup.py": "setup(name='acme-core')", ...needs };
    const [shared, editable] = await environments("python", files, { folders: ["cli"] });
    expect(shared.setup).toContain("acme_core-999.dist-info");
    expect(editable.setup).toContain("-e './core[");
  }
});

test("a sibling that no workspace links is not taken from the registry", async () => {
  const files = { "a/package.json": '{"name": "a"}', "b/package.json": needing("a") };
  expect((await environments("node", files, { folders: ["b"] })).map(({ setup }) => setup)).toEqual([undefined]);
});

test("packages with lockfiles of their own are each installed", async () => {
  const files = {
    "api/package.json": needing("x"),
    "api/package-lock.json": "",
    "web/package.json": needing("y"),
    "web/yarn.lock": "",
  };
  const [{ setup, toolchain }] = await environments("node", files, { folders: ["api", "web"] });
  expect([setup, toolchain]).toEqual([
    expect.stringMatching(/^\(cd api && npm ci .*\(cd web && yarn install/),
    ["yarn@1"],
  ]);
});

test("a uv workspace's member brings its own extras for tests", async () => {
  const files = {
    "uv.lock": 'name = "pytest"',
    "a/pyproject.toml": '[project.optional-dependencies]\ntest = ["pytest"]\ngpu = []',
  };
  const setups = (await environments("python", files, { folders: ["a"] })).map(({ setup }) => setup);
  expect(setups).toEqual([
    expect.stringContaining("--all-packages --extra test --no"),
    expect.stringContaining("--all-extras"),
  ]);
});
