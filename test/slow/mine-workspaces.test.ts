import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, expect, test } from "vitest";
import { REGISTRIES, repository } from "../corpus/mining.ts";
import { cliIn } from "../support/cli.ts";
import { scratch } from "../support/scratch.ts";

beforeAll(() => execa("sh", ["scripts/system-packages.sh", "pip3:python3-venv"]));

// The local package has the name of a public one, so a fetch from the registry would fail the tests.
const nodeSuite = (from, ...cases) =>
  `const test = require("node:test"), { equal } = require("assert"), it = require("${from}");\n${cases.join("\n")}\n`;
const NODE = {
  start: (root, version) => ({
    "package.json": JSON.stringify({ name: "root", private: true, ...root }),
    "packages/lib/package.json": JSON.stringify({ name: "is-odd", version: "3.0.1", scripts: { test: "node --test" } }),
    "packages/app/package.json": JSON.stringify({
      name: "app",
      dependencies: { "is-odd": version },
      scripts: { test: "node --test" },
    }),
    "packages/lib/index.js": "",
    "packages/app/index.js": 'const lib = require("is-odd");\n',
    ".gitignore": ".evolve\nnode_modules\n.yarn\n.pnp.*\n",
  }),
  fix: {
    "packages/lib/index.js": "exports.twice = (n) => 2 * n;\n",
    "packages/app/index.js": 'const lib = require("is-odd");\nexports.fourfold = (n) => lib.twice(lib.twice(n));\n',
    "packages/lib/a.test.js": nodeSuite(".", 'test("doubles", () => equal(it.twice(1), 2));'),
    "packages/app/a.test.js": nodeSuite(".", 'test("quadruples", () => equal(it.fourfold(1), 4));'),
  },
};

const pyproject = (name, more) =>
  `[project]\nname = "${name}"\nversion = "1.0"\nrequires-python = ">=3.9"\n${more}\n[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n`;
const PYTHON = {
  start: (tool) => ({
    "pyproject.toml": pyproject("app", `dependencies = ["six"]\n[dependency-groups]\ndev = ["pytest"]\n${tool}`),
    "lib/pyproject.toml": pyproject("six", ""),
    "lib/six/__init__.py": "",
    "app/__init__.py": "import six\n",
    ".gitignore": ".evolve\n__pycache__\n",
  }),
  fix: {
    "lib/six/__init__.py": "def twice(n):\n    return 2 * n\n",
    "app/__init__.py": "import six\ndef fourfold(n):\n    return six.twice(six.twice(n))\n",
    "lib/tests/test_lib.py": "import six\ndef test_doubles():\n    assert six.twice(1) == 2\n",
    "tests/test_app.py": "import app\ndef test_quadruples():\n    assert app.fourfold(1) == 4\n",
  },
};

const workspaces = ["packages/*"];
const withPip = (tool) =>
  `python3 -m venv "$HOME/venv" && "$HOME/venv/bin/pip" install -q ${tool} && "$HOME/venv/bin/${tool}" lock`;
const WORKSPACES = {
  npm: [NODE.start({ workspaces }, "^3.0.0"), NODE.fix, "npm install --package-lock-only", "npm"],
  pnpm: [
    { ...NODE.start({}, "workspace:*"), "pnpm-workspace.yaml": "packages: [packages/*]" },
    NODE.fix,
    "npx --yes pnpm@10 install --lockfile-only",
    "pnpm",
  ],
  "Yarn 1": [NODE.start({ workspaces }, "^3.0.0"), NODE.fix, "npx --yes yarn@1 install", "yarn"],
  "Yarn 4": [
    NODE.start({ workspaces }, "workspace:*"),
    NODE.fix,
    "npx --yes -p @yarnpkg/cli-dist@4 yarn install",
    "yarn",
  ],
  uv: [
    PYTHON.start('[tool.uv.workspace]\nmembers = ["lib"]\n[tool.uv.sources]\nsix = { workspace = true }'),
    PYTHON.fix,
    withPip("uv"),
    "uv",
  ],
  Poetry: [
    PYTHON.start('[tool.poetry.dependencies]\nsix = { path = "lib", develop = true }'),
    PYTHON.fix,
    withPip("poetry"),
    "poetry",
  ],
};

test.each(Object.entries(WORKSPACES))(
  "a commit across the packages of a %s workspace is a task that runs at another path",
  async (_name, [start, fix, lock, manager]) => {
    const { repo, commit, evolve, mine, taskOf, folderOf } = repository(start, { env: REGISTRIES });
    await execa("sh", ["-c", lock], { cwd: repo, env: evolve.env, extendEnv: false });
    commit({}, "Lock");
    commit(fix, "Multiply numbers");
    const { added, dropped } = await mine("--runs", "1");
    expect(added, JSON.stringify(dropped[0])).toHaveLength(1);
    const [{ id }] = added;
    expect(
      taskOf(id)
        .checks.flatMap(({ tests }) => tests)
        .join(),
    ).toMatch(/doubles.*quadruples|quadruples.*doubles/);
    expect(readFileSync(join(folderOf(id), "task.yaml"), "utf8")).not.toMatch(/mounts|\/root|\/home|evolve-test/);

    const [copy, work] = [scratch(), scratch()];
    cpSync(repo, copy, { recursive: true, verbatimSymlinks: true });
    const elsewhere = cliIn(copy, REGISTRIES);
    expect(await elsewhere("corpus", "check", "--runs", "1")).toMatchObject({ exitCode: 0 });
    await elsewhere("corpus", "checkout", id, work);
    const shown = await elsewhere(
      "corpus",
      "exec",
      id,
      work,
      "--",
      "sh",
      "-c",
      `${manager} --version && git status --short`,
    );
    expect(shown).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^.*\d\.\d.*$/) });
  },
);
