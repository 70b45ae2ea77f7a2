import { expect, test } from "vitest";
import { stringify } from "yaml";
import { priceOf } from "../../src/gateway/prices.ts";
import { SKILL } from "../agents/harness.ts";
import { examine } from "../setup/support.ts";
import { projectAt } from "../support/project.ts";
import { mockProvider, steps } from "../support/provider.ts";
import { commit, git, scratch, writeFiles } from "../support/scratch.ts";
import { CLI_PATH, CLIS } from "./clis.ts";

const PATH = ".claude/skills/greet/SKILL.md";
const LESSON = "Save the greeting in greeting.txt.";
const NAMES = ["Alys", "Bryn", "Carys", "Dewi", "Eira", "Ffion", "Gwen"];

/** A git repository with a skill, and tasks that start from its first commit. */
function repository(provider, files = {}) {
  const repo = scratch(files);
  const ref = commit(repo, { [PATH]: SKILL, "AGENTS.md": "Never use a semicolon in prose.\n", "name.txt": "shop\n" });
  for (const [at, name] of NAMES.entries()) {
    const checks = [{ run: "grep -q shwmae greeting.txt && grep -q shop name.txt" }];
    const task = { prompt: `Greet ${name}.`, ref, split: at === 0 ? "train" : "holdout", checks };
    writeFiles(repo, { [`.evolve/corpora/main/${name}/task.yaml`]: stringify(task) });
  }
  commit(repo, { "name.txt": "later\n" });
  return projectAt(repo, { ...provider.env, PATH: CLI_PATH });
}

test("Claude Code, as agent and as proposer, takes a repository from init to an applied promotion", async () => {
  const { loadSkill, read, write } = CLIS["claude-code"];
  const propose = steps(
    read("/evidence/index.md"),
    read(`/workspace/${PATH}`),
    write(`/workspace/${PATH}`, `${SKILL}${LESSON}\n`),
    { text: "Say where the greeting goes." },
  );
  // The model writes the file only if the skill that it loaded says so.
  const work = (request) =>
    steps(
      loadSkill("greet"),
      ...(request.text.includes(LESSON) ? [write("/workspace/greeting.txt", "shwmae\n")] : []),
      { text: "Shwmae." },
    )(request);
  const provider = await mockProvider((request) => (request.text.includes("/evidence") ? propose : work)(request));
  const project = repository(provider);

  const { agent } = (await project.json("init", "--agent", "claude-code")).found;
  expect(agent.kind).toBe("claude-code");
  const price = await priceOf(agent, {});
  const { generations, spent } = await project.json("run", "--workers", "2");
  expect(generations).toMatchObject([{ decision: "promote", idea: "Say where the greeting goes." }]);
  expect(spent.usd).toBeCloseTo((provider.requests.length * (100 * price.input + 20 * price.output)) / 1e6, 6);
  expect(provider.requests.every(({ key }) => key === provider.key)).toBe(true);
  expect(project.read(PATH)).toBe(SKILL);

  await project.json("apply", generations[0].record);
  expect(project.read(PATH)).toBe(`${SKILL}${LESSON}\n`);
  expect(git(project.home, "diff", "--name-only")).toBe(PATH);
});

test.each(Object.keys(CLIS))("doctor passes with %s, and sends nothing", async (kind) => {
  const provider = await mockProvider();
  const project = repository(provider);
  await project.json("init", "--agent", kind);
  const found = await examine(project);
  expect(found).toMatchObject({ exitCode: 0, failed: [], skipped: [], reach: { status: "ok" } });
  expect(found.agent.message).toContain(CLIS[kind].version);
  expect(found.reach.message).toContain("holds the text of 1 target and lists 1 target to open");
  expect(provider.requests).toEqual([]);
});

test("a run stops for free when the repository's own CLAUDE.md hides the one target from Claude Code", async () => {
  const provider = await mockProvider();
  const project = repository(provider, { "CLAUDE.md": "Keep functions short.\n" });
  const config = { targets: ["AGENTS.md"], agent: CLIS["claude-code"].agent, budget: { usd: 1 } };
  project.write({ ".evolve/evolve.yaml": stringify(config) });
  const { exitCode, stderr } = await project.evolve();
  expect(exitCode).toBe(3);
  expect(stderr).toMatch(/holds nothing of AGENTS.md.*import this one there/s);
  expect(provider.requests).toEqual([]);
});
