import { expect, test } from "vitest";
import { parse } from "yaml";
import { namedPrograms } from "../../src/corpus/named-programs.ts";
import { commandRules } from "../../src/mine/rules/commands.ts";
import { habitsOf } from "../../src/mine/rules/habits.ts";
import { withRule } from "../../src/mine/rules/rules.ts";

const treeOf = (files) => ({ paths: Object.keys(files), read: async (path) => files[path] ?? "" });
const scripts = (table) => JSON.stringify({ scripts: table });

test("a script's linter and formatter run on the changed files that the script names, and never fix them", async () => {
  const lint = "eslint src/ --max-warnings 0 --cache && prettier --write '**/*.md'";
  const rules = await commandRules(
    treeOf({ "package.json": scripts({ lint, "lint:fix": "eslint --fix .", typecheck: "tsc" }), "src/a.ts": "" }),
  );
  expect(rules).toMatchObject([
    { name: "lint", when: [expect.stringMatching(/^src\/\*\*\/\*\.\{js,/)], run: "eslint --max-warnings 0 {files}" },
    { name: "format", when: ["**/*.md"], run: "prettier --check --ignore-unknown {files}" },
    { name: "types", run: "npm run --if-present typecheck" },
  ]);
});

test("in a workspace, the command that most packages have runs in each changed one", async () => {
  const usual = scripts({ lint: "biome check .", typecheck: "tsc --noEmit" });
  const rules = await commandRules(
    treeOf({
      "package.json": scripts({ lint: "pnpm -r lint" }),
      "site/package.json": scripts({ lint: "biome check --diagnostic-level=warn ." }),
      "packages/a/package.json": usual,
      "packages/b/package.json": usual,
    }),
  );
  expect(rules).toMatchObject([
    {
      name: "lint",
      when: ["packages/*/**/*"],
      per: "package.json",
      run: expect.stringMatching(/biome check --no-errors\S+ \{files\}$/),
    },
    { name: "types", per: "package.json" },
  ]);
});

test("Python's tools are those that it configures or runs, within their own scope", async () => {
  const pyproject = '[tool.ruff]\nline-length = 99\n[tool.mypy]\nfiles = ["src", "tool.py"]';
  const names = async (files) => (await commandRules(treeOf(files))).map(({ name, when }) => [name, ...when]);
  const types = ["types", "src/**/*.{py,pyi}", "tool.py"];
  expect(await names({ "pyproject.toml": pyproject })).toEqual([["lint", "**/*.{py,pyi}"], types]);
  expect(await names({ ".pre-commit-config.yaml": "- id: ruff-format" })).toEqual([["format", "**/*.{py,pyi}"]]);
});

test("a habit is a rule only if nearly all commits show it", () => {
  const history = (withNote, count = 20) =>
    Array.from({ length: count }, (_, at) =>
      ["src/a.ts", "test/a.ts", ...(at < withNote ? [`.changeset/${at}.md`] : [])].map((path) => ({
        path,
        after: "1",
      })),
    );
  expect(habitsOf(history(17))).toMatchObject([
    { name: "tests", when: ["src/**/*.ts"] },
    { name: "release-note", when: ["src/**/*.ts"], changed: ".changeset/*.md" },
  ]);
  expect(habitsOf(history(12)).map(({ name }) => name)).toEqual(["tests"]);
  expect(habitsOf(history(3, 3))).toEqual([]);
});

test("the programs that instructions name are the first words of their commands", () => {
  const text =
    "Run `uv run pytest`, not `Foo`.\n\n```sh\n$ CI=1 pnpm test && just lint\n```\n\n```ts\nconst a = 1\n```\n";
  expect(namedPrograms({ "AGENTS.md": text })).toEqual(["pnpm", "just", "uv"]);
});

test("a linter that evolve does not know runs as its script, beside a formatter that it knows", async () => {
  const rules = await commandRules(
    treeOf({ "package.json": scripts({ lint: "next lint", format: "prettier --write ." }) }),
  );
  expect(rules.map(({ run }) => run)).toEqual([
    "prettier --check --ignore-unknown {files}",
    "npm run --if-present lint",
  ]);
});

test.each([
  ["a: 1   # one", []],
  ["\uFEFFa: 1\r\n# the end\r\n", []],
  ["# Ask Ann\nchecks:   # none yet\n  # - run: make lint\na: 1\n", []],
  ["checks:\n    - run: old   # ours\n\n# Money\na: 1\n", [{ run: "old" }]],
  ["checks:\n- run: |\n    old\na: 1", [{ run: "old\n" }]],
])("a rule is added to %j, and every line stays", (text, earlier) => {
  const added = withRule(text, { run: "new" });
  expect(parse(added)).toEqual({ a: 1, checks: [...earlier, { run: "new" }] });
  const lines = text.split(/\r?\n/).filter(Boolean);
  expect(added.split(text.includes("\r") ? "\r\n" : "\n").filter((line) => lines.includes(line))).toEqual(lines);
});

test.each(["checks: [{ run: old }]", "a: &c [{ run: old }]\nchecks: *c", '{ "checks": [{ "run": "old" }] }'])(
  "the rules of %j stay when one is added",
  (text) => expect(parse(withRule(text, { run: "new" })).checks).toEqual([{ run: "old" }, { run: "new" }]),
);
