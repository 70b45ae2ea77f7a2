import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, projectAt, shell } from "../support/project.ts";
import { commit, git, scratch } from "../support/scratch.ts";

const OTHER = "skills/release/SKILL.md";
const other = (body) => `---\nname: release\ndescription: Cuts a release.\n---\n${body}\n`;
const rewrite = ({ read, write }, path, from, to) => write({ [path]: read(path).replace(from, to) });

test("an open test and its promotion outlive ordinary life, and a revert with git is final", async () => {
  const checks = [{ name: "tidy", run: "test ! -f litter", tags: ["tidy"] }];
  const first = project({
    config: { budget: { trials: 10 }, checks },
    task: { ref: "main", tags: ["tidy"] },
    files: { [OTHER]: other("Tag it."), ".gitignore": "generations\n" },
  });
  commit(first.home);
  expect((await first.json()).generations).toMatchObject([{ decision: "insufficient_evidence" }]);

  rewrite(first, "evolve.yaml", "trials: 10", "trials: 200");
  rewrite(first, "evolve.yaml", "checks:\n", "checks:\n  - { name: impossible, run: 'false' }\n");
  rewrite(first, "corpora/main/holdout-0/task.yaml", "split: holdout", "split: train");
  rewrite(first, "corpora/main/holdout-1/task.yaml", "tidy", "other");
  commit(first.home, {
    [OTHER]: other("Tag it, and push."),
    "corpora/main/new/task.yaml": "prompt: gamma\nsplit: holdout\nchecks: [{ run: 'false' }]\n",
  });
  const home = join(scratch(), "moved");
  renameSync(first.home, home);
  const { json, evolve, read, write, trials } = projectAt(home);
  expect(await json("status")).toMatchObject({ unfinished: ["0001"], blocked: [] });
  expect((await json()).generations).toMatchObject([{ id: "0001", decision: "promote" }]);
  expect(trials().filter(({ role }) => role === "proposer")).toHaveLength(1);
  const summary = read("generations/0001/summary.md");
  expect(summary).toMatch(/tidy: incumbent .*, candidate (\d+) of \1\n/);
  expect(summary).not.toContain("impossible");
  expect(read("generations/0001/report.html")).toMatch(/House rules by arm[\s\S]*tidy/);

  write({ "AGENTS.md": "# Mine\n" });
  expect((await evolve("status")).stdout).toMatch(/Blocked +0001.*\n +cannot be applied: AGENTS\.md changed/);
  commit(home, { "AGENTS.md": "# Rules\n" });
  expect(await json("status")).toMatchObject({ pending: [{ id: "0001" }], blocked: [] });
  expect((await evolve("apply", "1")).stdout).toMatch(
    /release\/SKILL\.md changed after the test[\s\S]*Applied to 1 file/,
  );
  expect(read(OTHER)).toContain("and push");

  commit(home);
  git(home, "revert", "--no-edit", "HEAD");
  commit(home, { "AGENTS.md": "# Rules\nBe kind.\n" });
  const tested = () => trials().filter(({ split }) => split === "holdout").length;
  const before = tested();
  expect(await json("--scheduled", "--apply")).toMatchObject({
    applied: [],
    generations: [{ reasons: [expect.stringMatching(/0001, which a reviewer declined/)] }],
  });
  expect([tested(), read("AGENTS.md")]).toEqual([before, "# Rules\nBe kind.\n"]);
});

test("a test is bound to the scripts of its own skill, and trials with other scripts are no history", async () => {
  const skill = (body) => `---\nname: work\ndescription: Does the work.\n---\n${body}\n`;
  const [OWN, OTHERS] = ["skills/work/do.sh", "skills/release/tag.sh"];
  const { json, write, trials } = project({
    config: { budget: { trials: 6 }, agent: shell(`grep -q alpha skills/work/SKILL.md && sh ${OWN}`) },
    files: {
      "skills/work/SKILL.md": skill("Work."),
      "overlays/work/skills/work/SKILL.md": skill("alpha"),
      [OWN]: "touch done\n",
      [OTHER]: other("Tag it."),
      [OTHERS]: "git tag a\n",
    },
  });
  const arms = () => new Set(trials().flatMap(({ arm, armDigest }) => (arm === "candidate" ? armDigest : [])));
  await json("--overlay", "overlays/work");
  write({ [OWN]: "true\n" });
  expect(JSON.stringify((await json("status")).blocked)).toContain(`${OWN} changed`);

  write({ [OWN]: "touch done\n", [OTHERS]: "git tag b\n" });
  expect((await json("--overlay", "overlays/work")).generations).toMatchObject([{ id: "0001" }]);
  expect(arms().size).toBe(2);
});
