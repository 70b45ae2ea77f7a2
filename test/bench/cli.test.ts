import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";
import { commit, git } from "../support/scratch.ts";

test("a pull request that changes no target is free, and one with a planted regression exits 1", async () => {
  const { home, evolve, write, read, readJson, trials } = project({
    train: 2,
    holdout: 4,
    files: { "AGENTS.md": "alpha\n" },
  });
  git(home, "init", "-q", "-b", "main");
  commit(home);
  const guard = () =>
    evolve("bench", "--against", "main", "--runs", "1", "--markdown", "out/b.md", "--junit", "out/b.xml");

  write({ "README.md": "No target." });
  expect(await guard()).toMatchObject({ exitCode: 0, stdout: expect.stringContaining("no trial was run") });
  expect(read("out/b.xml")).toContain('failures="0"');
  expect(existsSync(join(home, "evidence"))).toBe(false);

  write({ "AGENTS.md": "beta\n" });
  expect(await guard()).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/^Regression\. incumbent is worse than main/),
  });
  expect(read("out/b.md")).toContain("-100 points");
  expect(read("out/b.xml")).toContain('failures="1"');
  expect(trials()).toHaveLength(12);
  const { cells, arms } = readJson("evidence/benches/0001/result.json");
  expect(cells[0]).toMatchObject({ metric: "score", decides: true, decision: "worse", pairs: 6, p: 2 / 64 });
  expect(arms[1].diff).toContain("-alpha\n+beta");
  expect(read("evidence/benches/0001/report.html")).toMatch(
    /href="#failure-1"[\s\S]*id="failure-1"[^>]*>[^<]*test -f done/,
  );
});

test("a bench records the commit that it ran on, and evolve's own results do not make the tree dirty", async () => {
  const { home, evolve, write } = project({ train: 0, holdout: 1, files: { "AGENTS.md": "alpha\n" } });
  const bench = async (...args) => JSON.parse((await evolve("bench", "--runs", "1", "--json", ...args)).stdout);
  git(home, "init", "-q", "-b", "topic");
  const first = commit(home);
  write({ "generations/index.html": "" });
  expect((await bench()).checkout).toEqual({ branch: "topic", commit: first, dirty: false });

  git(home, "checkout", "-q", "--detach");
  const second = commit(home);
  write({ "AGENTS.md": "beta\n" });
  const { checkout, arms } = await bench("--against", "topic");
  expect([checkout, arms[0].checkout.commit]).toEqual([{ commit: second, dirty: true }, first]);
  expect((await evolve("compare", "1", "2")).stdout).toContain(
    `0001:incumbent is from commit ${first.slice(0, 10)} of the branch topic.\n` +
      `0002:incumbent is from commit ${second.slice(0, 10)}, with uncommitted changes.`,
  );
});

test("an edit to a skill reaches the agent although an older copy of that skill is installed", async () => {
  const skill = (body) => `---\nname: notes\ndescription: Keeps notes.\n---\n${body}\n`;
  const { env } = await mockProvider(({ text }) => ({ text: text.includes("Edited") ? "yes" : "no" }));
  const { evolve, trials } = project({
    ...{ env, train: 0, holdout: 1, task: { checks: [{ answer: "yes" }] } },
    config: { agent: { kind: "builtin", model: "claude-sonnet-4-6", tools: false }, budget: { usd: 5 } },
    files: {
      ".claude/skills/notes/SKILL.md": skill("Installed"),
      "skills/notes/SKILL.md": skill("Source"),
      "overlays/edit/skills/notes/SKILL.md": skill("Edited"),
    },
  });
  await evolve("bench", "--overlay", "overlays/edit", "--runs", "1");
  expect(Object.fromEntries(trials().map(({ arm, outcome }) => [arm, outcome.score]))).toEqual({
    incumbent: 0,
    edit: 1,
  });
});

test("a task that only tests a skill's loading does not count against the arm without that skill", async () => {
  const files = {
    "skills/notes/SKILL.md": "---\nname: notes\ndescription: Keeps notes.\n---\n",
    "corpora/main/loads/task.yaml": "prompt: x\nchecks: [{ skill: notes }]",
  };
  const { json, evolve } = project({ train: 0, holdout: 1, files });
  expect((await evolve("bench", "--dry-run")).stdout).toMatch(/^1 task x 2 arms[\s\S]*Left out: 1 task/m);
  expect((await json("bench", "--dry-run", "--task", "*")).tasks).toHaveLength(2);
});

test("a dry run lists trials and no scores, and keeps sealed tasks out unless they are asked for", async () => {
  const files = { "corpora/main/kept/task.yaml": "prompt: x\nsplit: sealed\nchecks: [{ answer: x }]" };
  const { home, json } = project({ train: 1, holdout: 1, files });
  const quote = await json("bench", "--dry-run", "--control", "--runs", "2", "--task", "*");
  expect(quote.trials).toHaveLength(2 * 3 * 2);
  expect(JSON.stringify(quote)).not.toMatch(/score|kept/);
  expect((await json("bench", "--dry-run", "--split", "sealed")).tasks).toEqual([{ id: "kept", split: "sealed" }]);
  expect(existsSync(join(home, "evidence/trials"))).toBe(false);
});

test("a bench that the budget cuts short counts whole blocks, exits 2, and resumes", async () => {
  const { evolve, trials } = project({ train: 1, holdout: 2, config: { budget: { trials: 5 } } });
  const bench = async () => {
    const { exitCode, stdout } = await evolve("bench", "--overlay", "overlays/good", "--runs", "1", "--json");
    const result = JSON.parse(stdout);
    return { ...result, blocks: result.blocks.length, trials: result.spent.trials, exitCode };
  };
  expect(await bench()).toMatchObject({
    exitCode: 2,
    blocks: 2,
    trials: 4,
    stopped: expect.stringContaining("budget.trials"),
  });
  const whole = await bench();
  expect([whole.id, whole.blocks, whole.stopped, trials().length]).toEqual(["0001", 3, undefined, 6]);
});

test.each([
  [["bench", "--limit", "toolcalls=3"], "is no metric"],
  [["bench", "--runs", "9000"], "at most 100,000 trials"],
  [["ablate", "--write", "corpora"], "not an empty folder"],
  [["compare", "1", "2"], "is no finished bench"],
])("%s is refused", async (args, message) => {
  const { evolve } = project({ files: { "AGENTS.md": "# Rules\nalpha\n" } });
  expect(await evolve(...args)).toMatchObject({ exitCode: 3, stderr: expect.stringContaining(message) });
});
