import { readdirSync, readFileSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TreeCache } from "../../src/workspace/start/cache.ts";
import { commit, git, scratch, testHost, writeFiles } from "../support/scratch.ts";
import { commandArm, pinned, testPool } from "../support/trial.ts";

const LIST = "find . -name .git -prune -o ! -type d -print | cut -c3- | LC_ALL=C sort | paste -sd' '";
const at = (repo, id, rest = {}) => pinned({ commit: { repo, id }, ...rest });

describe("from a commit", () => {
  test("holds the commit's files alone, with the task's on top", async () => {
    const repo = scratch();
    const id = commit(repo, {
      "a.txt": "a",
      "kept.txt": "kept",
      "run.bat": "one\n",
      ".gitattributes": "kept.txt export-ignore\n*.bat text eol=crlf\n",
      "corpora/t/check.sh": "answer",
      "AGENTS.md": "old",
      ".claude/skills/gone/SKILL.md": "old",
    });
    commit(repo, { "later.txt": "later" });
    writeFiles(repo, { "dirty.txt": "dirty", "kept.txt": "edited" });
    const { run } = await testPool();
    const script = `${LIST}; cat a.txt kept.txt run.bat; git status --porcelain; git rev-list --all --count`;
    const result = await run(at(repo, id, { workspace: { "a.txt": "mine" } }), commandArm(script), {
      conceal: ["corpora"],
    });
    expect(result.answer.trim()).toBe(".gitattributes a.txt kept.txt run.bat\nminekeptone\r\n1");
  });

  test("a subfolder of a repository gives that subfolder", async () => {
    const repo = scratch();
    const id = commit(repo, { "top.txt": "", "pkg/src/in.txt": "", "pkg/evolve.yaml": "" });
    const { run } = await testPool();
    const result = await run(at(join(repo, "pkg"), id), commandArm(LIST), { conceal: ["evolve.yaml"] });
    expect(result.answer.trim()).toBe("src/in.txt");
  });

  test("a submodule becomes plain files, or is refused by name", async () => {
    const [repo, library] = [scratch(), scratch()];
    commit(library, { "lib.txt": "lib" });
    commit(repo, { "a.txt": "" });
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor/lib");
    const task = at(repo, commit(repo));
    expect((await (await testPool()).run(task, commandArm(LIST))).answer).toContain("vendor/lib/lib.txt");

    git(repo, "submodule", "deinit", "-f", "vendor/lib");
    const { outcome } = await (await testPool()).run(task, commandArm(LIST));
    expect(outcome).toMatchObject({ kind: "fault", message: expect.stringContaining("submodule vendor/lib") });
  });

  test("a folder can be moved with git, and the move committed", async () => {
    const { run } = await testPool();
    const task = pinned({ workspace: { "old/é a.txt": "a\n" }, checks: [{ run: "test -f 'new/é a.txt'" }] });
    const result = await run(task, commandArm("git mv old new && git commit -qm move && git fsck"));
    expect(result.outcome).toMatchObject({ score: 1, exitCode: 0 });
  });
});

describe("targets", () => {
  test("git looks the same to every arm, and shows no target as a change", async () => {
    const repo = scratch();
    const task = at(repo, commit(repo, { "a.txt": "a", "AGENTS.md": "committed" }));
    const { run } = await testPool({ slots: 1 });
    const script = "git status --porcelain; git diff HEAD; git log --all --format=%H; echo; cat AGENTS.md";
    const one = await run(task, commandArm(script, { "AGENTS.md": "one" }));
    const two = await run(task, commandArm(script, { "AGENTS.md": "two", ".claude/skills/a [b]/SKILL.md": "new" }));
    expect(one.answer).toMatch(/^[0-9a-f]{40}\n\none/);
    expect(two.answer).toBe(one.answer.replace("one", "two"));
    expect([one.patch, two.patch]).toEqual(["", ""]);
  });

  test("are no change to git even where .gitignore lets them in by name", async () => {
    const { run } = await testPool();
    const task = pinned({ workspace: { ".gitignore": "*.md\n!AGENTS.md\n" } });
    const result = await run(
      task,
      commandArm("git status --porcelain; git rev-list --all --count; cat AGENTS.md", { "AGENTS.md": "one" }),
    );
    expect([result.answer, result.patch]).toEqual(["1\none", ""]);
  });

  test("are never laid through a link", async () => {
    const [repo, outside] = [scratch(), scratch({ "AGENTS.md": "mine" })];
    symlinkSync(outside, join(repo, ".claude"));
    symlinkSync(join(outside, "AGENTS.md"), join(repo, "AGENTS.md"));
    const { run } = await testPool();
    const targets = { "AGENTS.md": "rules", ".claude/skills/a/SKILL.md": "skill" };
    const script = "git status --porcelain; cat AGENTS.md .claude/skills/a/SKILL.md";
    expect((await run(at(repo, commit(repo)), commandArm(script, targets))).answer).toBe("rulesskill");
    expect(readdirSync(outside)).toEqual(["AGENTS.md"]);
    expect(readFileSync(join(outside, "AGENTS.md"), "utf8")).toBe("mine");
  });
});

describe("setup", () => {
  const setup = "mkdir deps; cat /proc/sys/kernel/random/uuid > deps/stamp; env > deps/env";
  const installing = (rest = {}) => pinned({ workspace: { ".gitignore": "deps/\n" }, environment: { setup }, ...rest });
  const stamp = commandArm("cat deps/stamp");

  test("runs once for concurrent trials and pools, without a key", async () => {
    const host = testHost({ ANTHROPIC_API_KEY: "the-real-key-1234" });
    const pools = [await testPool({ host }), await testPool({ host: { ...host, scratchDir: scratch() } })];
    const tasks = [installing(), installing({ hidden: { "check.sh": "true" } })];
    const results = await Promise.all(pools.flatMap(({ run }) => tasks.map((task) => run(task, stamp))));
    expect(results[0].answer).toMatch(/^[0-9a-f-]{36}/);
    expect(new Set(results.map(({ answer }) => answer)).size).toBe(1);
    expect((await pools[0].run(tasks[0], commandArm("cut -d= -f1 deps/env"))).answer).not.toContain("API_KEY");
  });

  test("what it deletes is in no commit, and what it writes is no change", async () => {
    const { run } = await testPool();
    const task = pinned({
      workspace: { oracle: "42", a: "1" },
      environment: { setup: "rm oracle; echo 2 >a; touch b" },
    });
    const result = await run(task, commandArm("git status --porcelain; git ls-tree -r --name-only HEAD; git fsck"));
    expect([result.answer.trim(), result.patch]).toEqual(["a\nb", ""]);
  });

  test("start states with equal inputs share one run", async () => {
    const { run } = await testPool();
    const environment = { setup: `ls > seen; ${setup}`, setupInputs: ["lock"] };
    const answerFor = async (workspace) =>
      (await run(pinned({ workspace, environment }), commandArm("cat deps/stamp seen code"))).answer.split("\n");
    const [first, second] = [await answerFor({ lock: "1", code: "x" }), await answerFor({ lock: "1", code: "y" })];
    expect(second).toEqual([first[0], "lock", "seen", "y"]);
    expect((await answerFor({ lock: "2", code: "x" }))[0]).not.toBe(first[0]);
  });

  test("a failure is a harness fault with its output, and is not cached", async () => {
    const { run } = await testPool();
    const task = pinned({ environment: { setup: "echo no such package $(date +%N) >&2; exit 7" } });
    const [first, second] = [await run(task, stamp), await run(task, stamp)];
    expect(first.outcome).toMatchObject({ kind: "fault", cause: "harness" });
    expect(first.outcome.message).toMatch(/exited with code 7:\nno such package/);
    expect(second.outcome.message).not.toBe(first.outcome.message);
  });

  test("a damaged or deleted cache is built again", async () => {
    const host = testHost();
    const task = installing({ workspace: { a: "content" } });
    const answer = async () => (await (await testPool({ host })).run(task, commandArm("cat a deps/stamp"))).answer;
    const { contents } = new TreeCache(host);
    await answer();
    for (const name of readdirSync(contents.folder)) {
      if (!readFileSync(contents.pathOf(name), "utf8").startsWith("{")) truncateSync(contents.pathOf(name));
    }
    expect(await answer()).toMatch(/^content[0-9a-f-]{36}/);
    const { run } = await testPool({ host, slots: 1 });
    await run(task, stamp);
    rmSync(host.cacheDir, { recursive: true });
    expect((await run(task, stamp)).answer).toMatch(/^[0-9a-f-]{36}/);
  });
});
