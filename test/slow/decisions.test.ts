import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clockOffBy } from "../support/clock.ts";
import { LEARNER, OBEDIENT, project, projectAt, shell } from "../support/project.ts";
import { commit, git } from "../support/scratch.ts";

const skill = (name, body, fields = "") => `---\nname: ${name}\ndescription: A skill.\n${fields}---\n${body}\n`;
const rewrite = ({ read, write }, path, from, to) => write({ [path]: read(path).replace(from, to) });
const READS_SKILLS = shell(OBEDIENT.replace("AGENTS.md", "AGENTS.md skills/*/SKILL.md"));

test("a promotion that is dismissed during a run is neither applied nor built on", async () => {
  const proposer = shell(`[ $(wc -l < AGENTS.md) = 1 ] || sleep 5; ${LEARNER}`);
  const { home, evolve, json, read } = project({ words: ["alpha", "beta"], train: 4, config: { proposer } });
  const running = evolve("--generations", "2", "--apply", "--json");
  await expect.poll(() => existsSync(join(home, "generations/0002/log.jsonl")), { timeout: 120_000 }).toBe(true);
  running.kill("SIGSTOP");
  await json("dismiss", "1").finally(() => running.kill("SIGCONT"));
  const { stdout, stderr } = await running;
  expect(stderr).toMatch(/0002 is left untested. It builds on generation 0001, which was declined/);
  expect(JSON.parse(stdout)).toMatchObject({ generations: [{ declined: true }, { id: "0003" }] });
  expect(read("AGENTS.md")).not.toContain(read("generations/0001/overlay/AGENTS.md").split("\n")[1]);
});

test("a chain over two skills applies whole after a third has changed, but not past a declined ancestor", async () => {
  const proposer = shell("echo beta >> skills/b/SKILL.md; echo Teach");
  const { home, json, evolve, read, write } = project({
    words: ["alpha", "beta"],
    config: { agent: READS_SKILLS, proposer },
    files: {
      ...Object.fromEntries(["a", "b", "c"].map((name) => [`skills/${name}/SKILL.md`, skill(name, "Old.")])),
      "overlays/a/skills/a/SKILL.md": skill("a", "alpha"),
    },
  });
  await json("--overlay", "overlays/a", "--generations", "2");
  write({ "skills/c/SKILL.md": skill("c", "New."), ".claude/skills/d/notes.md": "New.\n" });
  const both = {
    files: ["skills/a/SKILL.md", "skills/b/SKILL.md"],
    changedSince: expect.arrayContaining(["skills/c/SKILL.md"]),
  };
  expect(await json("apply", "2", "--dry-run")).toMatchObject(both);
  await json("report", "2");
  expect(read("generations/0002/summary.md").match(/^\+\w+/gm)).toEqual(["+alpha", "+beta"]);

  write({ "skills/b/more.md": "A new page.\n" });
  expect((await evolve("apply", "2")).stderr).toMatch(/skills\/b\/more\.md changed/);
  rmSync(join(home, "skills/b/more.md"));

  await json("dismiss", "1");
  const refused = await evolve("apply", "2");
  expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringMatching(/generation 0001, which was declined/)]);
  expect(await json("status")).toMatchObject({
    pending: [],
    blocked: [{ id: "0002", reason: expect.stringMatching(/declined/) }],
  });
  expect(await json("apply", "1")).toMatchObject({ declined: true });
  expect((await json("apply", "2")).files).toEqual(["skills/b/SKILL.md"]);
});

test("a chain that was rolled back as one can be applied as one", async () => {
  const { json } = project({ words: ["alpha", "beta"], train: 4 });
  await json("--generations", "2", "--apply");
  await json("rollback");
  expect((await json("apply", "2")).generations).toHaveLength(2);
});

test("a promotion that was merged elsewhere and reverted is declined, until it is offered by hand", async () => {
  const { home, json, read } = project({ files: { ".gitignore": "generations\n" } });
  commit(home);
  await json();
  commit(home, { "AGENTS.md": read("generations/0001/overlay/AGENTS.md") });
  git(home, "revert", "--no-edit", "HEAD");
  expect(await json("status")).toMatchObject({ pending: [], blocked: [] });
  expect(await json("--apply")).toMatchObject({ applied: [], generations: [{ trials: 0 }] });
  expect(read("generations/0002/bundle/notebook.md")).toContain("A reviewer declined it.");
  expect(await json("--overlay", "overlays/good", "--apply")).toMatchObject({
    applied: ["0001"],
    spent: { trials: 0 },
  });
});

test("a promotion on another branch awaits review, and is declined once that branch is deleted", async () => {
  const { home, json } = project({ files: { ".gitignore": "generations\nevidence\n" } });
  commit(home);
  await json();
  git(home, "switch", "--create", "review");
  await json("apply", "1");
  commit(home);
  git(home, "switch", "main");
  expect(await json("--scheduled")).toMatchObject({ waiting: expect.stringContaining("0001"), spent: { trials: 0 } });
  expect(await json("--apply")).toMatchObject({ applied: [], promotions: [{ id: "0001", inReview: true }] });
  git(home, "branch", "--delete", "--force", "review");
  expect(await json("status")).toMatchObject({ pending: [], blocked: [] });
});

test.each(["applied", "merged"])("a chain that was %s as one change and reverted is declined whole", async (how) => {
  const proposer = shell("sed -i 's/^alpha$/alpha first/' AGENTS.md; echo beta >> AGENTS.md; echo Teach");
  const files = { ".gitignore": "generations\nevidence\n", "overlays/a/AGENTS.md": "# Rules\nalpha\n" };
  const { home, json, read, write } = project({ words: ["alpha", "beta"], config: { proposer }, files });
  commit(home);
  await json("--overlay", "overlays/a", "--generations", "2");
  if (how === "applied") await json("apply", "2");
  else write({ "AGENTS.md": read("generations/0002/overlay/AGENTS.md") });
  commit(home);
  expect(await json("status")).toMatchObject({ pending: [], blocked: [] });
  git(home, "revert", "--no-edit", "HEAD");
  expect(await json("status")).toMatchObject({ pending: [], blocked: [] });
  expect(await json("apply", "1", "--dry-run")).toMatchObject({ declined: true });
});

test("a promotion that grants powers waits for a person", async () => {
  const files = { "overlays/good/skills/a/SKILL.md": skill("a", "Hi.", "allowed-tools: Bash\n") };
  const { evolve, json, read } = project({ files });
  const run = await evolve("--overlay", "overlays/good", "--apply");
  expect(run.stdout).toMatch(/sets allowed-tools to "Bash"[\s\S]*powers waits for a person/);
  expect(read("AGENTS.md")).toBe("# Rules\n");
  expect(read("generations/0001/summary.md")).toContain("allowed-tools to");
  expect((await json("apply", "1")).flags).toEqual([expect.stringMatching(/allowed-tools/)]);
});

test("a promotion names the tasks that it lost on or never ran, and its summary only counts them", async () => {
  const harmed = "prompt: alpha\nsplit: holdout\nchecks: [{ run: 'test ! -f done' }]\n";
  const { evolve, json, read } = project({ holdout: 30, files: { "corpora/main/harmed/task.yaml": harmed } });
  const run = await evolve("--overlay", "overlays/good");
  const [{ lostOn, neverRan }] = (await json("apply", "1", "--dry-run")).generations;
  expect([...lostOn, ...neverRan]).toContain("harmed");
  for (const id of [...lostOn, ...neverRan]) {
    for (const text of [run.stdout, read("generations/0001/report.html")]) expect(text).toContain(id);
  }
  const counts = read("generations/0001/summary.md").match(/(?<=(scored lower|not compared) on )\d+/g);
  expect(counts.map(Number)).toEqual([lostOn.length, neverRan.length].filter(Boolean));
  expect(read("generations/0001/summary.md")).not.toMatch(/harmed|holdout-/);
});

test("status names a task that no arm passes, and a test that cannot go on", async () => {
  const unfair = "prompt: alpha\nsplit: holdout\nchecks: [{ run: 'false' }]\n";
  const home = project({ config: { budget: { trials: 8 } }, files: { "corpora/main/unfair/task.yaml": unfair } });
  await home.json("--overlay", "overlays/good");
  rewrite(home, "corpora/main/holdout-0/task.yaml", "alpha", "beta");
  rewrite(home, "evolve.yaml", "trials: 8", "trials: 200");
  await home.evolve("bench", "--overlay", "overlays/good", "--task", "unfair");
  const { stdout } = await home.evolve("status");
  expect(stdout).toMatch(/cannot be resumed: The prompt of the task holdout-0 changed/);
  expect(stdout).toMatch(/Never passed.*[\s\S]*unfair {2}It has never passed/);
});

test("an open recheck goes on after another skill has changed", async () => {
  const home = project();
  await home.json("--overlay", "overlays/good", "--apply");
  rewrite(home, "evolve.yaml", /$/, "budget: { trials: 6 }\n");
  expect((await home.evolve("recheck")).exitCode).toBe(2);
  rewrite(home, "evolve.yaml", "trials: 6", "trials: 200");
  home.write({ "skills/a/SKILL.md": skill("a", "New.") });
  const { finding, verdicts, spent } = await home.json("recheck");
  expect([finding, spent.trials]).toEqual(["holds", verdicts[0].trials - 6]);
  expect(readdirSync(join(home.home, "evidence/rechecks"))).toHaveLength(1);
});

test("a run under a clock that is a year ahead costs no promotion and no evidence", async () => {
  const { home, json, read } = project({ words: ["alpha", "beta"], train: 4 });
  await json();
  const ahead = projectAt(home, clockOffBy(365));
  await ahead.json("--overlay", "overlays/useless");
  expect(existsSync(join(home, "generations/0001/bundle/trials"))).toBe(false);
  await json("apply", "1", "--dry-run");

  await json();
  expect(JSON.parse(read("generations/0003/bundle/trials.json")).trials.length).toBeGreaterThanOrEqual(4);
});

test.each([365, -365])("a promotion from a run whose clock was off by %i days applies", async (days) => {
  const { home, json } = project();
  await json("--overlay", "overlays/useless");
  await projectAt(home, clockOffBy(days)).json("--overlay", "overlays/good");
  expect(await json("status")).toMatchObject({ pending: [{ id: "0002" }] });
  expect(await json("apply", "2")).toMatchObject({ applied: true });
});

test("an edit that a reviewer took out of a pull request before a squashed merge is not staged again", async () => {
  const files = { ".gitignore": "generations\nevidence\n" };
  const { home, json, read, write } = project({ words: ["alpha", "beta", "gamma"], holdout: 9, files });
  commit(home);
  const { promotions } = await json("--generations", "2");
  await json("apply", promotions.at(-1).id, "--for-review");
  write({ "AGENTS.md": read("AGENTS.md").replace(/\w+\n$/, "") });
  commit(home);
  expect(await json("status")).toMatchObject({ staged: [], pending: [] });
});
