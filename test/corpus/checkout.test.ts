import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/project.ts";
import { git, scratch, writeFiles } from "../support/scratch.ts";

const TASK = {
  prompt: "Finish it.",
  workspace: { "old.txt": "x", ".gitignore": "deps\n" },
  hidden: { "check.sh": "test -f done && test ! -e old.txt && grep -q installed deps/tool" },
  environment: { setup: "mkdir deps && echo installed >deps/tool", env: { WORD: "shwmae" } },
  checks: [{ name: "done", run: "sh check.sh" }],
  tags: ["noted"],
};
const RULES = [
  { name: "note", tags: "noted", changed: "NOTES.md" },
  { name: "tidy", onlyChanged: ["done", "old.txt", "NOTES.md"] },
  { name: "elsewhere", tags: ["other"], run: "false" },
];
const open = () => ({
  ...project({ train: 1, holdout: 0, task: TASK, config: { checks: RULES } }),
  folder: join(scratch(), "new/work"),
});

test("a checkout holds what an agent would find, and grade scores the work in it with the house rules", async () => {
  const { evolve, json, folder } = open();
  expect(await json("corpus", "checkout", "train-0", folder)).toMatchObject({ prompt: "Finish it." });
  expect(readFileSync(join(folder, "EVOLVE_TASK.md"), "utf8")).toBe("Finish it.");
  expect(["AGENTS.md", "deps/tool", "check.sh"].map((path) => existsSync(join(folder, path)))).toEqual([
    true,
    true,
    false,
  ]);
  expect(git(folder, "status", "--porcelain")).toBe("");

  const grade = async () => {
    const { exitCode, stdout } = await evolve("corpus", "grade", "train-0", folder, "--json");
    const { score, passed, checks } = JSON.parse(stdout);
    return [exitCode, score, passed, ...checks.flatMap(({ rule }) => rule ?? [])];
  };
  expect(await grade()).toEqual([1, 0, false, "no-occasion", "no-occasion"]);
  const ran = await evolve(
    "corpus",
    "exec",
    "train-0",
    folder,
    "--",
    "sh",
    "-c",
    "echo $WORD | tee done; rm old.txt; exit 4",
  );
  expect(ran).toMatchObject({ exitCode: 4, stdout: "shwmae" });
  expect(await grade()).toEqual([1, 0.5, true, "broken", "kept"]);
  writeFiles(folder, { "NOTES.md": "Done.", "deps/tool": "edited", ".DS_Store": "" });
  expect(await grade()).toEqual([0, 1, true, "kept", "kept"]);
  expect(existsSync(join(folder, "check.sh"))).toBe(false);
});

test.each([".", "inner"])("grade sees a commit in the repository at %s", async (place) => {
  const task = { checks: [{ run: `git --git-dir=${place}/.git log --format=%s | grep -x Finish` }] };
  const { json, evolve } = project({ train: 1, holdout: 0, task });
  const folder = join(scratch(), "work");
  await json("corpus", "checkout", "train-0", folder);
  expect((await evolve("corpus", "grade", "train-0", folder)).exitCode).toBe(1);
  git(folder, "init", "-q", place);
  git(join(folder, place), "commit", "-q", "--allow-empty", "-m", "Finish");
  expect(await json("corpus", "grade", "train-0", folder)).toMatchObject({ score: 1 });
});

test("without the targets, their absence is no change", async () => {
  const { json, folder } = open();
  await json("corpus", "checkout", "train-0", folder, "--no-targets");
  expect(existsSync(join(folder, "AGENTS.md"))).toBe(false);
  writeFiles(folder, { done: "", "NOTES.md": "" });
  rmSync(join(folder, "old.txt"));
  expect(await json("corpus", "grade", "train-0", folder)).toMatchObject({ score: 1 });
});

test.each([
  [["checkout", "trian-0", "work"], 'did you mean "train-0"'],
  [["checkout", "train-0", "corpora"], "is not empty"],
  [["grade", "train-0", "work"], "evolve corpus checkout"],
])("%j is refused", async (args, said) => {
  expect(await open().evolve("corpus", ...args)).toMatchObject({ exitCode: 3, stderr: expect.stringContaining(said) });
});

test("corpus check names a rule that a solution breaks, and a task that no arm has passed", async () => {
  const task = { solution: { run: "touch done" } };
  const { evolve, json } = project({
    train: 1,
    holdout: 0,
    task,
    config: { checks: [{ name: "note", changed: "NOTES.md" }] },
  });
  await evolve("bench", "--runs", "2", "--split", "train");
  const { findings, broken } = await json("corpus", "check", "--runs", "1");
  expect(findings.map(({ kind }) => kind).sort()).toEqual(["breaks-rule", "never-passed", "too-small"]);
  expect(broken).toEqual([]);
});
