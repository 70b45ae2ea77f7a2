import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LEARNER, project, shell } from "../support/project.ts";
import { git } from "../support/scratch.ts";

test("a chain of promotions is reported whole, and its summary holds nothing private", async () => {
  const proposer = shell(`echo "as train-0 shows"; ${LEARNER}`);
  const shape = { words: ["alpha", "beta"], train: 4, task: { tags: ["payroll"] }, config: { proposer } };
  const { home, json, read, readJson, evolve } = project(shape);
  const { generations } = await json("--generations", "2");
  expect(generations.map(({ decision }) => decision)).toEqual(["promote", "promote"]);
  expect(generations[1].report).toBe(join(home, "generations/0002/report.html"));

  const summary = read("generations/0002/summary.md");
  expect(summary).toMatch(/\*\*Promote: the candidate scores \d+ points higher/);
  expect(summary).toMatch(/```diff\n[^`]* # Rules\n(\+(alpha|beta)\n){2}```/);
  expect(summary).toMatch(/unapplied promotion of generation 0001[\s\S]*apply generations\/0002\/promotion.json/);
  expect(summary).toMatch(/held-out tasks \(95% interval\) \| \+\d+ points \(.*\n.*other work like them \|/);
  expect(summary).toMatch(/### Edits[^`]*```text\n0001 .*\n +It may gain .*\n0002 .*\n +It may gain/);
  expect(summary).toContain("have judged 2 candidates");
  expect(summary).toContain(readJson("generations/0001/promotion.json").expiresAt.slice(0, 10));
  expect(summary).not.toMatch(/holdout-|payroll|asked for/);

  const page = read("generations/0002/report.html");
  expect(page).toMatch(/holdout-\d[\s\S]*asked for (alpha|beta)[\s\S]*as train-0 shows/);
  expect(page + summary).not.toContain(home);

  // Once its ancestor is in the tree, the record writes its own part alone.
  await json("apply", "generations/0001");
  rmSync(join(home, "evidence/artifacts"), { recursive: true });
  expect(await json("report")).toMatchObject({ report: generations[1].report });
  expect(read("generations/0002/summary.md").match(/^\+\w+$/gm)).toHaveLength(1);
  expect(read("generations/0002/report.html")).toContain("No longer kept");
  expect(read("generations/index.html")).toMatch(
    /2 promotions in 2 generations[\s\S]*awaits review[\s\S]*been applied/,
  );

  await json("report", "1");
  expect(read("generations/0001/report.html")).not.toContain("evolve apply");
  const unknown = await evolve("report", "9");
  expect([unknown.exitCode, unknown.stderr]).toEqual([3, expect.stringMatching(/no generation 9.\nGive one of 0002/)]);
  git(home, "init", "-q");
  expect(git(home, "check-ignore", "generations/0002/report.html", "generations/0002/summary.md")).toMatch(/^\S+html$/);
});

test.each([
  ["had no candidate", { proposer: shell("echo Nothing to add.") }, /there was no candidate to test/],
  ["ran out before a candidate", { budget: { trials: 2 } }, /no candidate has been tested yet/],
  ["ran out in its test", { budget: { trials: 16 } }, /the budget ran out, about \d+ trials short/],
])("a generation that %s has both files", async (_, config, verdict) => {
  const { json, read } = project({ config });
  await json();
  for (const file of ["summary.md", "report.html"]) {
    expect(read(`generations/0001/${file}`)).toMatch(verdict);
    expect(read(`generations/0001/${file}`)).not.toMatch(/evolve apply|undefined|NaN/);
  }
});

test("a generation without a test shows its edit, and what the screen made of it", async () => {
  const words = ["alpha", "alpha", ...Array(14).fill("known")];
  const proposer = shell('echo alpha >> AGENTS.md; printf "Teach <b>alpha</b>\\nFixes: train-0, train-1"');
  const { json, read, write } = project({
    ...{ words, train: 16, config: { proposer } },
    files: { "AGENTS.md": "# Rules\nknown\n" },
  });
  await json("--scheduled");
  expect(read("generations/0001/summary.md")).toMatch(
    /\*\*Staged: .*```text\n0001 {2}Teach <b>alpha<\/b>\n +It may gain \d+ points.*```diff.*\+alpha/s,
  );
  expect(read("generations/0001/report.html")).toMatch(/Staged: .*Teach &#60;b&#62;alpha.*It may gain/s);

  write({
    "corpora/main/new/task.yaml": "prompt: beta\nsplit: train\nchecks: [{ run: test -f done }]\n",
  });
  await json("--scheduled");
  expect(read("generations/0002/summary.md")).toMatch(/\*\*Dropped: the edit showed no gain.*\(new 0%/s);
  await json("report");
  expect(read("generations/index.html")).toMatch(/>Dropped<.*showed no gain.*>Staged<.*It may gain/s);
});
