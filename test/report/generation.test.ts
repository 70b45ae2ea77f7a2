import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clockOffBy } from "../support/clock.ts";
import { LEARNER, project, projectAt, shell } from "../support/project.ts";
import { git, scratch } from "../support/scratch.ts";

test("a chain of promotions is reported whole, and its summary holds nothing private", async () => {
  const proposer = shell(`echo "as train-0 shows"; ${LEARNER}`);
  const shape = { words: ["alpha", "beta"], train: 4, task: { tags: ["payroll"] }, config: { proposer } };
  const { home, json, read, readJson, evolve } = project(shape);
  const { generations } = await json("--generations", "2");
  expect(generations.map(({ decision }) => decision)).toEqual(["promote", "promote"]);
  expect(generations[1].report).toBe(join(home, "generations/0002/report.html"));

  const summary = read("generations/0002/summary.md");
  const { tally, pairs } = generations[1].verdict;
  const proof = `The change is better, with 95% confidence: ${tally.wins} wins, 0 losses, ${tally.ties} tie`;
  expect(summary).toContain(`**Promoted. ${proof}`);
  expect(summary).toContain(`The test ran ${pairs} pairs`);
  for (const told of [summary, (await evolve("status")).stdout, (await evolve("apply", "2", "--dry-run")).stdout]) {
    expect([told.includes(proof), told.match(/.*points.*/)]).toEqual([true, null]);
  }
  expect(summary).toMatch(/```diff\n[^`]* # Rules\n(\+(alpha|beta)\n){2}```/);
  expect(summary).toMatch(/apply generations\/0002\/promotion.json[\s\S]*unapplied promotion of generation 0001/);
  expect(summary).toMatch(
    /### Edits[^`]*```text(\n+000[12] .*\n +Why: Teach \w+\n +Evidence: It addresses the train task [\s\S]*?\)\.){2}/,
  );
  expect(summary).toContain("have judged 2 candidates");
  expect(summary).toContain(readJson("generations/0001/promotion.json").expiresAt.slice(0, 10));
  expect(summary).not.toMatch(/holdout-|payroll|asked for/);

  const page = read("generations/0002/report.html");
  expect(page).toMatch(/holdout-\d[\s\S]*asked for (alpha|beta)[\s\S]*as train-0 shows/);
  expect(page.match(/class="mark (won|lost|tied)"/g)).toHaveLength(pairs);
  expect(page).toMatch(/href="..\/index.html#generation-0002".*builds on <a href="..\/0001\/report.html"/s);
  expect(page + summary).not.toContain(home);

  // Once its ancestor is in the tree, the record writes its own part alone.
  await json("apply", "generations/0001");
  rmSync(join(home, "evidence/artifacts"), { recursive: true });
  expect(read("generations/0002/summary.md").match(/^\+\w+$/gm)).toHaveLength(1);
  expect(await json("report")).toMatchObject({ report: generations[1].report });
  expect(read("generations/0002/report.html")).toContain("No longer kept");
  expect(read("generations/index.html")).toMatch(
    /2 promotions in 2 generations[\s\S]*awaits review[\s\S]*been applied/,
  );

  expect(read("generations/0001/report.html")).not.toContain("evolve apply");
  const unknown = await evolve("report", "9");
  expect([unknown.exitCode, unknown.stderr]).toEqual([3, expect.stringMatching(/no generation 9.\nGive one of 0002/)]);
  git(home, "init", "-q");
  const paths = ["0002/report.html", "0002/summary.md", "index.html", "0002/promotion.json"].map(
    (path) => `generations/${path}`,
  );
  expect(git(home, "check-ignore", ...paths).split("\n")).toEqual(paths.slice(0, 3));
});

test.each([
  [
    "had no candidate",
    { proposer: shell("echo Nothing to add.") },
    /No edit. The proposer gave no edit.*Run evolve again/s,
  ],
  [
    "found every task passed",
    { agent: shell("touch done"), proposer: shell("echo Fine."), gate: { costMetric: "time" } },
    /No edit.*passes nearly every train task.*checks or tasks that the agent fails/s,
  ],
  ["ran out before a candidate", { budget: { trials: 2 } }, /ran out before an edit.*same command again/s],
  [
    "ran out in its test",
    { budget: { trials: 16 } },
    /The budget ran out, about \d+ trials short.*same command again/s,
  ],
])("a generation that %s has both files", async (_, config, verdict) => {
  const { json, read } = project({ config });
  await json();
  for (const file of ["summary.md", "report.html"]) {
    expect(read(`generations/0001/${file}`)).toMatch(verdict);
    expect(read(`generations/0001/${file}`)).not.toMatch(/evolve apply|undefined|NaN/);
  }
});

test("a generation without a test shows its edit, and what the screen made of it", async () => {
  // Each missing word fails one train task in twelve, which is too little for a scheduled run to test.
  const words = ["alpha", "beta", "gamma", ...Array(9).fill("known")];
  const useless = 'echo "Be brief." >> AGENTS.md; echo "Be brief"';
  const proposer = shell(`if [ $(wc -l < AGENTS.md) = 2 ]; then echo "<b>Teach</b>"; ${LEARNER}; else ${useless}; fi`);
  const { json, read } = project({
    words,
    train: 12,
    config: { proposer },
    files: { "AGENTS.md": "# Rules\nknown\n" },
  });
  await json("--scheduled", "--generations", "2");
  expect(read("generations/0001/summary.md")).toMatch(
    /\*\*Staged\. .*Run evolve again.*```diff.*\n\+\w+.*```text\n0001 {2}<b>Teach<\/b>\n.*seemed to\s+help/s,
  );
  expect(read("generations/0001/report.html")).toMatch(/Staged\. .*&#60;b&#62;Teach.*seemed to help/s);
  expect(read("generations/0002/summary.md")).toMatch(/\*\*Dropped\. The edit showed no.*another proposal.*Be brief/s);
  expect(read("generations/index.html")).toMatch(/>Dropped<.*showed no gain.*>Staged<.*seemed to help/s);
  await json("drop", "1");
  expect(read("generations/0001/report.html")).toContain("This edit was taken out");
});

test("a promotion's page and summary offer apply only while apply accepts it", async () => {
  const { home, json, evolve, read, write } = project({ train: 0 });
  await json("--overlay", "overlays/good");
  const files = () => ["report.html", "summary.md"].map((file) => read(`generations/0001/${file}`));
  const expectState = (state, isOffered = false) => {
    for (const text of files())
      expect([text.includes(state), text.includes("evolve apply")]).toEqual([true, isOffered]);
    expect(read("generations/index.html")).toContain(state);
  };
  expectState("awaits review", true);
  expect(files()[0]).toMatch(/written on \d{4}-\d\d-\d\d at \d\d:\d\d UTC/);

  const task = "corpora/main/holdout-3/task.yaml";
  const original = read(task);
  write({ [task]: original.replace("alpha", "other") });
  await json("report");
  expect((await evolve("apply", "1")).exitCode).toBe(1);
  expectState("cannot be applied");
  expect(files().map((text) => text.includes("task holdout-3 changed"))).toEqual([true, false]);
  write({ [task]: original });

  await projectAt(home, clockOffBy(31)).json("report");
  expectState("has expired");
  await json("report");
  await json("apply", "1", "--for-review");
  expectState("awaits review", true);
  write({ "AGENTS.md": "# Rules\n" });
  await json("dismiss");
  expectState("was declined");
  await json("apply", "1");
  expectState("has been applied");
  await json("rollback");
  expectState("was declined or rolled back");
});

test("a promotion has a size only from a fixed sample of held-out tasks, also once it is applied", async () => {
  const { evolve, read, write } = project({ words: ["alpha", "alpha", "#"], train: 1, holdout: 6 });
  const { stdout } = await evolve("--overlay", "overlays/good", "--apply");
  expect(stdout).not.toMatch(/points/);
  const command = /^ {2}evolve (bench .*)$/m.exec(stdout)[1];
  expect(read("generations/0001/summary.md")).toContain(command);
  expect(read("generations/index.html")).toContain("None has been measured yet");

  const sample = async (...more) =>
    JSON.parse((await evolve(...command.split(" "), "--runs", "1", "--json", ...more)).stdout);
  expect((await sample("--split", "train")).size).toBeUndefined();
  expect((await sample("--task", "holdout-0")).size).toBeUndefined();
  const config = read("evolve.yaml");
  write({ "evolve.yaml": config.replace(/\bmodel"?: *"?/, "$&other-") });
  expect(await sample("--count", "1")).toSatisfy(({ record, size }) => record && !size);
  write({ "evolve.yaml": config });
  // Two of the six tasks pass with either text.
  expect((await sample()).size).toMatchObject({ tasks: 6, measures: [{ metric: "score", before: 2 / 6, after: 1 }] });
  for (const file of ["0001/summary.md", "0001/report.html", "index.html"]) {
    expect(read(`generations/${file}`)).toContain("33% before, 100% after");
  }
  expect(read("generations/0001/summary.md")).not.toMatch(/holdout-|evolve bench/);
  expect((await evolve("bench", "--generation", "7")).stderr).toMatch(/no generation 7/);
});

test("a promotion of the first release is told with its tally, and without the size that it stored", async () => {
  const home = scratch();
  cpSync(join(import.meta.dirname, "../fixtures/release-0.1.0"), home, { recursive: true });
  const { json, read } = projectAt(home);
  expect(read("generations/0002/promotion.json")).toContain("won 6, lost 0 and tied 3: a gain of +67 points");
  await json("report", "2");
  for (const file of ["summary.md", "report.html"]) {
    expect(read(`generations/0002/${file}`)).toContain("with 95% confidence: 6 wins, 0 losses, 3 ties.");
    expect(read(`generations/0002/${file}`)).not.toContain("+67 points");
  }
});
