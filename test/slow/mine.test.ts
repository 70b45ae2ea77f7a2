import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { execa, execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { repository } from "../corpus/mining.ts";
import { CLI } from "../support/cli.ts";
import { mockProvider } from "../support/provider.ts";
import { git, scratch } from "../support/scratch.ts";

const SHELL = ["--command", "sh {files}", "--runs", "2"];
const greeting = (word) => ({
  [`${word}.sh`]: `echo ${word}`,
  [`test/${word}.sh`]: `test "$(sh ${word}.sh)" = ${word}`,
});
const reasonsOf = ({ dropped }) => Object.fromEntries(dropped.map(({ commit, reason }) => [commit, reason]));

test("says why each commit was dropped", async () => {
  const { repo, commit, mine } = repository({ "a.sh": "" });
  const expected = {
    [git(repo, "rev-parse", "HEAD")]: "no-parent",
    [commit({ "a.sh": "echo" }, "Print a line")]: "no-tests",
    [commit({ "test/a.sh": "true", "README.md": "x" }, "Cover printing")]: "no-source",
    [commit({ "a.sh": "echo 1", "test/b.sh": "sh a.sh" }, "Print one")]: "passes-before",
    [commit({ "a.sh": "echo 2", "test/c.sh": "false" }, "Print two")]: "fails-after",
    [commit({ "a.sh": "echo 3", "test/copy.sh": "false" }, "Print three")]: "tests-visible",
    [commit({ "a.sh": "1\n2\n3\n4", "test/d.sh": "exit 4" }, "Count")]: "too-large",
    [commit(greeting("hi"), "wip")]: "vague-message",
  };
  expect(reasonsOf(await mine(...SHELL, "--max-lines", "3"))).toEqual(expected);
  expect(await mine(...SHELL, "--max-lines", "3")).toMatchObject({ examined: 0 });
});

// The runs go: with the change, without, without, with.
test.each([
  ["ynny", undefined],
  ["ynyy", "flaky"],
  ["ynnn", "flaky"],
])("tests that pass as in %s give %s", async (results, reason) => {
  const pipe = join(scratch(), "results");
  execaSync("mkfifo", [pipe]);
  const handle = await open(pipe, "r+");
  onTestFinished(() => handle.close());
  await handle.write(results);
  const settings = `environment: { mounts: [{ from: ${dirname(pipe)}, to: /given }] }`;
  const { commit, mine } = repository({ "a.sh": "" }, { settings });
  const id = commit({ "a.sh": "echo", "test/a.sh": "test $(dd bs=1 count=1 if=/given/results) = y" }, "Print a line");
  const result = await mine(...SHELL);
  expect([reasonsOf(result)[id], result.added.length]).toEqual([reason, reason ? 0 : 1]);
});

test("later runs add new commits, and retire old tasks to train but never the reverse", async () => {
  const { commit, mine, taskOf, folderOf } = repository({ "a.sh": "" });
  const [oldest] = ["one", "two", "three", "four"].map((word) => commit(greeting(word), `Say ${word}`));
  const first = await mine(...SHELL, "--count", "3");
  const idOf = (word) => first.added.find(({ id }) => taskOf(id).prompt.includes(word)).id;
  const [two, three, four] = ["two", "three", "four"].map(idOf);
  expect([two, three, four].map((id) => taskOf(id).split)).toEqual(["train", "holdout", "holdout"]);

  appendFileSync(join(folderOf(three), "task.yaml"), "# my note\n");
  rmSync(folderOf(four), { recursive: true });
  const fresh = ["five", "six", "seven"].map((word) => commit(greeting(word), `Say ${word}`));
  const second = await mine(...SHELL, "--count", "3");
  expect(second.added.map(({ commit }) => commit).sort()).toEqual(fresh.sort());
  expect(second).toMatchObject({ retired: [three], splits: { train: 2, holdout: 3 } });
  expect(readFileSync(join(folderOf(three), "task.yaml"), "utf8")).toMatch(/split: train[\s\S]*# my note/);

  expect(await mine(...SHELL)).toMatchObject({ added: [{ commit: oldest, split: "train" }], retired: [] });
});

test("a merged branch is one task, with its commits' messages", async () => {
  const { repo, commit, mine, taskOf } = repository({ "a.sh": "" });
  git(repo, "switch", "-qc", "topic");
  commit({ "test/hi.sh": greeting("hi")["test/hi.sh"] }, "Expect a greeting");
  commit(greeting("hi"), "Greet people");
  git(repo, "switch", "-q", "main");
  git(repo, "merge", "--no-ff", "topic", "-m", "Merge pull request #1 from a/topic\n\nBe polite");
  const { added } = await mine(...SHELL);
  expect(added.map(({ id }) => taskOf(id).prompt)).toEqual([
    expect.stringContaining(":\n\nBe polite\n\nExpect a greeting\n\nGreet people\n"),
  ]);
});

test("a model writes prompts on request, only for sound commits, and they are marked", async () => {
  const provider = await mockProvider(() => ({ text: "Running hi.sh should print a greeting." }));
  const settings = "judge: { model: claude-sonnet-4-6 }\nbudget: { usd: 5 }";
  const { commit, mine, taskOf } = repository({ "a.sh": "" }, { settings, env: provider.env });
  commit(greeting("hi"), "wip");
  commit({ "a.sh": "echo", "test/a.sh": "true" }, "Print a line");
  const { added } = await mine(...SHELL, "--prompts", "model");
  expect(added.map(({ id }) => taskOf(id))).toMatchObject([
    {
      prompt: expect.stringMatching(/^Running hi.sh should print a greeting/),
      provenance: { promptModel: "claude-sonnet-4-6" },
    },
  ]);
  expect(provider.requests).toHaveLength(1);
});

test("a failed setup is reported with its output, and tried again", async () => {
  const { commit, mine } = repository({ "a.sh": "" });
  commit(greeting("hi"), "Greet people");
  const failing = [...SHELL, "--setup", "echo no registry; false"];
  await mine(...failing);
  expect((await mine(...failing)).dropped).toMatchObject([
    { reason: "setup-failed", detail: expect.stringContaining("no registry") },
  ]);
});

test("a broken environment stops mining with its cause, and no commit is given up", async () => {
  const { commit, evolve } = repository({ "a.sh": "" });
  for (const word of "abcdefgh") commit(greeting(`say${word}`), `Say ${word}`);
  for (const _ of ["first", "again"]) {
    const { exitCode, stdout, stderr } = await evolve("corpus", "mine", "--command", "no-such-runner {files}");
    expect(exitCode).toBe(3);
    expect(stdout).toMatch(/no test could pass on 6 commits in a row.*\n.*no-such-runner: not found/);
    expect(stderr).toMatch(/^6\/9 .* dropped: .*not found\)$(?![\s\S]*7\/9)/m);
  }
});

test("Ctrl-C leaves a corpus with its splits, and a summary", async () => {
  const { repo, commit, evolve, mine } = repository({ "a.sh": "" });
  for (const word of "abcdefghijkl") commit(greeting(`say${word}`), `Say ${word}`);
  const options = { cwd: repo, env: evolve.env, extendEnv: false, reject: false };
  const running = execa("node", [CLI, "corpus", "mine", ...SHELL, "--workers", "1", "--json"], options);
  running.stderr.on("data", (chunk) => String(chunk).includes("(3 of 45)") && running.kill("SIGINT"));
  const { exitCode, stdout } = await running;
  const { stopped, added, splits } = JSON.parse(stdout);
  expect([exitCode, stopped, splits.train > 0]).toEqual([3, "interrupt", true]);
  expect((await mine(...SHELL)).added).toHaveLength(12 - added.length);
});

test("a house rule holds only where the solution keeps it, and stays away once it is deleted", async () => {
  const { repo, commit, mine, taskOf } = repository({ Makefile: "lint:\n\t! grep -s rude *.sh\n" });
  const config = join(repo, ".evolve/evolve.yaml");
  const before = readFileSync(config, "utf8");
  const polite = commit(greeting("hi"), "Greet people");
  commit(greeting("rude"), "Scold people");
  const { added, rules } = await mine(...SHELL);
  expect(added.filter(({ id }) => taskOf(id).tags.includes("rule:lint"))).toMatchObject([{ commit: polite }]);
  expect(rules).toEqual([{ name: "lint", tasks: 1 }]);
  expect(parse(readFileSync(config, "utf8")).checks).toEqual([{ name: "lint", tags: "rule:lint", run: "make lint" }]);

  writeFileSync(config, before);
  rmSync(join(repo, "rude.sh"));
  commit(greeting("bye"), "Part with people");
  expect((await mine(...SHELL)).added).toHaveLength(1);
  expect(readFileSync(config, "utf8")).toBe(before);
});

test("a folder without history is refused", async () => {
  const { repo, evolve } = repository({});
  rmSync(join(repo, ".git"), { recursive: true });
  expect(await evolve("corpus", "mine")).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining("needs a git repository"),
  });
});
