import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { z } from "zod";
import { checkAccess } from "../../src/gateway/access.ts";
import { typicalTrial } from "../../src/loop/quote.ts";
import { init } from "../../src/setup/init/init.ts";
import { readIncumbent } from "../../src/store/incumbent.ts";
import { loadProject } from "../../src/store/project.ts";
import { SKILL } from "../agents/harness.ts";
import { cliIn } from "../support/cli.ts";
import { treeOf } from "../support/project.ts";
import { commit, git, scratch, testHost } from "../support/scratch.ts";
import { pathWith } from "./support.ts";

const hostWith = (programs = [], env = {}) => testHost({ PATH: pathWith(programs), ...env });

function repository(files) {
  const repo = scratch();
  commit(repo, files);
  return repo;
}

test("from a subfolder it finds the repository's parts, and a second time it changes nothing", async () => {
  const repo = repository({
    ".claude/skills/greet/SKILL.md": SKILL,
    ".gitignore": "build/\n",
    "AGENTS.md": "Be brief.\n",
    "api/AGENTS.md": "Use REST.\n",
    "build/AGENTS.md": "Made.\n",
    "node_modules/kit/skills/x/SKILL.md": SKILL,
    "test/fixtures/skills/x/SKILL.md": SKILL,
    "package.json": '{ "scripts": { "test": "node --test" } }',
    "test/a.test.js": 'import "node:test";',
  });
  const evolve = cliIn(join(repo, "api"));
  const { exitCode, stdout } = await evolve("init");
  expect(exitCode).toBe(0);
  expect(stdout.split("\n")[0]).toMatch(/Linux.*API key or a local model.*Subscription logins are not supported/);
  expect(stdout).toMatch(/npm test \(node --test\).*Next: evolve corpus mine/s);
  expect((await loadProject(repo)).config.targets).toEqual([".claude/skills/**/*.md", "AGENTS.md", "api/AGENTS.md"]);
  const paths = [
    "evidence/runs/run/log.jsonl",
    "generations/0001/proposal.md",
    "evolve.yaml",
    "corpora/main/a/task.yaml",
  ];
  expect(git(join(repo, ".evolve"), "check-ignore", ...paths).split("\n")).toEqual(paths.slice(0, 2));

  const before = treeOf(repo);
  expect(await evolve("init")).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("already exists") });
  expect(treeOf(repo)).toEqual(before);
});

test("it keeps the files that .evolve already holds", async () => {
  const repo = repository({ ".evolve/.gitignore": "notes\r\n/evidence/\r\nlast", ".evolve/task.schema.json": "mine" });
  await init(repo, hostWith());
  expect(treeOf(join(repo, ".evolve"))).toMatchObject({
    ".gitignore": "notes\r\n/evidence/\r\nlast\n/generations/\n",
    "task.schema.json": "mine",
  });
});

test.each([
  [[], {}, {}, "builtin", "claude-sonnet-5-5"],
  [[], {}, { OPENAI_API_KEY: "key" }, "builtin", "gpt-6.1-sol"],
  [["claude", "codex"], {}, { OPENAI_API_KEY: "key" }, "codex", "gpt-6.1-sol"],
  [["claude", "gemini"], { "GEMINI.md": "Hi.\n" }, {}, "gemini", "gemini-3.1-pro-preview"],
  [["codex", "claude"], { ".claude/skills/a/SKILL.md": SKILL }, {}, "claude-code", "claude-sonnet-5-5"],
])("in a plain folder with %j installed it picks a priced agent (%#)", async (programs, files, env, kind, model) => {
  const folder = scratch(files);
  await init(folder, hostWith(programs, env));
  const { config } = await loadProject(folder);
  expect(config).toMatchObject({ agent: { kind, model }, budget: { monthlyUsd: 12 * config.budget.usd } });
  // A first night's train tasks and three screens fit.
  expect(config.budget.usd).toBeGreaterThan(Math.max(49, 45 * (await typicalTrial(config, [])).usd));
  const keys = { ANTHROPIC_API_KEY: "key", OPENAI_API_KEY: "key", GEMINI_API_KEY: "key" };
  await expect(checkAccess([config.agent], { ...config, env: keys })).resolves.toBeUndefined();
});

test("odd names and links become targets, and what no run could read is left out", async () => {
  const odd = ["!a{1,2}", "b (c)", 'd"é #:', "e|f", "g*", "h\\i"].map((folder) => `${folder}/AGENTS.md`);
  const skill = "tools/[x] y/SKILL.md";
  const repo = repository({
    ...Object.fromEntries([...odd, "docs/rules.md"].map((path) => [path, "A rule.\n"])),
    [skill]: SKILL,
    "tools/[x] y/latin.md": Buffer.from([0xe9]),
  });
  symlinkSync("docs/rules.md", join(repo, "CLAUDE.md"));
  symlinkSync(join(scratch({ "own.md": "Mine.\n" }), "own.md"), join(repo, "GEMINI.md"));
  symlinkSync("nowhere", join(repo, "AGENTS.md"));

  const { found } = await init(repo, hostWith());
  expect(found.leftOut.map(({ path }) => path).sort()).toEqual(["GEMINI.md", "tools/[x] y/latin.md"]);
  expect(found.globs).toContain("docs/rules.md");
  const { targets } = await readIncumbent(await loadProject(repo));
  expect(Object.keys(targets).sort()).toEqual([...odd, skill, "CLAUDE.md", "docs/rules.md"].sort());
});

test("the JSON Schemas take what evolve takes, and refuse a misspelt key", async () => {
  const folder = scratch();
  await init(folder, hostWith());
  const takes = (name, value) =>
    z.fromJSONSchema(JSON.parse(readFileSync(join(folder, ".evolve", name), "utf8"))).safeParse(value).success;
  const config = { targets: ["AGENTS.md"], agent: { kind: "codex", model: "gpt-5.5" } };
  expect(takes("evolve.schema.json", config)).toBe(true);
  expect(takes("evolve.schema.json", { ...config, budget: { dollars: 5 } })).toBe(false);
  expect(
    takes("task.schema.json", { prompt: "Do.", checks: [{ run: "true" }, { answer: "42" }, { contains: ["a", "b"] }] }),
  ).toBe(true);
  expect(takes("task.schema.json", { prompt: "Do.", checks: [{ use: "own", with: { most: [1] } }] })).toBe(true);
  expect(takes("task.schema.json", { prompt: "Do.", checks: [{ rnu: "true" }] })).toBe(false);
});

test("it takes imported instructions, subagents and commands, and names what it cannot test", async () => {
  const repo = repository({
    "CLAUDE.md": "See @README.md @package.json @docs/style.md @docs/gone.md @~/own.md and `@docs/code.md`.\r\n",
    "README.md": "@docs/terms.md",
    "package.json": "{}",
    "docs/style.md": "~~~\n@code.md\n~~~\n- @deep/names.md and @../CLAUDE.md",
    ...Object.fromEntries(["deep/names", "terms", "code"].map((name) => [`docs/${name}.md`, "A rule.\n"])),
    ".claude/agents/tidier.md": "Tidy.\n",
    ".claude/commands/git/ship.md": "Ship.\n",
    "kit/.claude-plugin/plugin.json": "{}",
    "kit/agents/checker.md": "Check.\n",
    "src/commands/help.md": "No command of an agent.\n",
    ".cursor/rules/style.mdc": "A rule.\n",
    ".clinerules": "A rule.\n",
    ".github/copilot-instructions.md": "A rule.\n",
  });
  const { stdout } = await cliIn(repo)("init", "--agent", "codex");
  expect(Object.keys((await readIncumbent(await loadProject(repo))).targets)).toEqual([
    ".claude/agents/tidier.md",
    ".claude/commands/git/ship.md",
    "CLAUDE.md",
    "docs/deep/names.md",
    "docs/style.md",
    "docs/terms.md",
    "kit/agents/checker.md",
  ]);
  expect(stdout).toMatch(/README\.md is imported, but.*package\.json is imported, but/s);
  expect(stdout).toMatch(/Cursor.*style\.mdc.*\n.*Copilot.*copilot-instructions\.md.*\n.*Cline.*\.clinerules/);
  expect(stdout).toContain(
    "codex does not load .claude/agents/tidier.md, kit/agents/checker.md, .claude/commands/git/ship.md.",
  );
});

test("a skill's evals are no targets, though a skill may be named evals", async () => {
  const repo = repository({
    "skills/greet/SKILL.md": SKILL,
    "skills/greet/evals/one/graders/word.md": "shwmae",
    "skills/greet/evals/one/start/AGENTS.md": "A fixture.",
    "skills/evals/SKILL.md": SKILL,
  });
  const { found } = await init(repo, hostWith());
  expect(found.globs).toEqual(["skills/**/*.md", "!skills/greet/evals/**"]);
  expect(found).toMatchObject({ skills: ["skills/evals/SKILL.md", "skills/greet/SKILL.md"], instructions: [] });
});

test("the repository's own Biome passes over what evolve writes", async () => {
  const repo = repository({ "biome.json": '{"json": {"formatter": {"bracketSpacing": false}}}\n' });
  await init(repo, hostWith());
  const biome = join(import.meta.dirname, "../../node_modules/.bin/biome");
  const checked = execa(biome, ["check", "--error-on-warnings", "."], { cwd: repo });
  await expect(checked).resolves.toMatchObject({ exitCode: 0 });
});
