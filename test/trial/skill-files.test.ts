import { chmodSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { layoutFor } from "../../src/agents/layout.ts";
import { readTasks } from "../../src/corpus/load.ts";
import { pinTasks } from "../../src/corpus/pin.ts";
import { withoutNamesakes } from "../../src/domain/skills.ts";
import { importTasks } from "../../src/import/import.ts";
import { readIncumbent } from "../../src/store/incumbent.ts";
import { concealedPaths } from "../../src/store/layout.ts";
import { loadProject } from "../../src/store/project.ts";
import { skillFilesOf } from "../../src/trial/skill-files.ts";
import { Workspaces } from "../../src/workspace/workspaces.ts";
import { runAgent, SKILL } from "../agents/harness.ts";
import { treeOf } from "../support/project.ts";
import { steps } from "../support/provider.ts";
import { commit, git, scratch, testHost, writeFiles } from "../support/scratch.ts";
import { testPool } from "../support/trial.ts";

const AGENT = { kind: "claude-code", model: "m-1" };
const config = (...targets) => ({ ".evolve/evolve.yaml": JSON.stringify({ targets, agent: AGENT }) });
const task = (start = "") => ({ ".evolve/corpora/main/t/task.yaml": `prompt: Do it.\nexpected: Done\n${start}` });

/** The files that Claude Code would start the task `t` with. */
async function startOf(repo, look = (_folder) => {}) {
  const { host, sandbox } = await testPool();
  const project = await loadProject(repo);
  const { targets } = await readIncumbent(project);
  const [task] = await pinTasks(
    (await readTasks(project)).filter(({ id }) => id === "t"),
    host,
  );
  const arm = { agent: AGENT, targets, skillFiles: await skillFilesOf(project, host, targets) };
  const request = { task, targetGlobs: project.config.targets, conceal: concealedPaths(project) };
  const workspaces = new Workspaces(host, sandbox, 1);
  const read = async ({ slot }) => {
    look(slot.path);
    return Object.fromEntries(Object.entries(treeOf(slot.path)).filter(([path]) => !path.startsWith(".git/")));
  };
  return workspaces.withStart(request, arm, new AbortController().signal, read).finally(() => workspaces.close());
}

test("a skill's scripts go with it into a commit that is older than they are, and its secrets and evals do not", async () => {
  const repo = scratch();
  const old = commit(repo, { ".gitignore": "key.txt\n", "skills/greet/old.sh": "then" });
  writeFiles(repo, {
    ...config("skills/**/*.md"),
    ...task(`ref: "${old}"`),
    "shared/words.txt": "shwmae",
    ...Object.fromEntries(
      ["SKILL.md", "old.sh", "scripts/new.sh", ".env", "key.txt", "evals/files/a.txt", "bench/evals.json"].map(
        (path) => [`skills/greet/${path}`, SKILL],
      ),
    ),
  });
  chmodSync(join(repo, "skills/greet/scripts/new.sh"), 0o755);
  symlinkSync("../../shared/words.txt", join(repo, "skills/greet/words.txt"));
  const files = await startOf(repo, (folder) => {
    expect(git(folder, "status", "--porcelain")).toBe("");
    expect(statSync(join(folder, ".claude/skills/greet/scripts/new.sh")).mode & 0o100).not.toBe(0);
  });
  const inFolder = (at) => ({
    [`${at}/SKILL.md`]: SKILL,
    [`${at}/old.sh`]: "then",
    [`${at}/scripts/new.sh`]: SKILL,
    [`${at}/words.txt`]: "shwmae",
  });
  expect(files).toEqual({
    ".gitignore": "key.txt\n",
    ...inFolder("skills/greet"),
    ...inFolder(".claude/skills/greet"),
  });
});

test("a repository that is one skill gives it the usual folders and the files that it names", async () => {
  const others = Object.fromEntries(["scripts/a.py", "tools/b.py", "src/c.py"].map((path) => [path, ""]));
  const repo = scratch({ ...config("SKILL.md"), ...task(), ...others, "SKILL.md": `${SKILL}Run tools/b.py.` });
  expect(Object.keys(await startOf(repo)).sort()).toEqual([
    ...["SKILL.md", "scripts/a.py", "tools/b.py"].map((path) => `.claude/skills/greet/${path}`),
    "SKILL.md",
  ]);
});

test.each(["ref: HEAD", "workspace: ../../../.."])(
  "graders are no targets, and no part of a start from %s",
  async (start) => {
    const repo = scratch();
    const grader = "---\ntype: regex\npattern: SECRET\n---\n";
    commit(repo, {
      ...config("**/*.md"),
      ...task(start),
      "skills/greet/SKILL.md": SKILL,
      "skills/greet/evals/notes.md": "SECRET",
      "cases/unread/prompt.md": "SECRET",
      "cases/unread/graders/word.md": grader,
      "bench/evals.json": '[{ "prompt": "Greet.", "assertions": ["SECRET"] }]',
      "bench/one/task.toml": "",
      "bench/one/instruction.md": "SECRET",
      "bench/one/tests/test.sh": "SECRET",
    });
    const context = { host: testHost(), signal: new AbortController().signal, say() {} };
    await importTasks({ ...context, project: await loadProject(repo), source: join(repo, "bench") });
    expect(Object.keys((await readIncumbent(await loadProject(repo))).targets)).toEqual(["skills/greet/SKILL.md"]);
    expect(Object.keys(await startOf(repo)).sort()).toEqual([".claude/skills/greet/SKILL.md", "skills/greet/SKILL.md"]);
  },
);

test.each([".claude/skills/a", "plugins/one/skills/a", "plugins/two/skills/a"])(
  "of several skills with one name, both arms get the one that is edited: %s",
  (folder) => {
    const folders = [".claude/skills/a", "plugins/one/skills/a", "plugins/two/skills/a", "skills/b"];
    const targets = Object.fromEntries(folders.map((each) => [`${each}/SKILL.md`, each]));
    const arms = withoutNamesakes([{ targets }, { targets: { ...targets, [`${folder}/ref.md`]: "new" } }]);
    const [before, after] = arms.map((arm) => layoutFor(AGENT, arm.targets));
    expect(before).toMatchObject({ ".claude/skills/a/SKILL.md": folder, ".claude/skills/b/SKILL.md": "skills/b" });
    expect(after).toMatchObject({ ...before, ".claude/skills/a/ref.md": "new" });
  },
);

test("the builtin agent is shown what CLAUDE.md imports, each file once", async () => {
  const targets = { "CLAUDE.md": "@AGENTS.md @docs/a.md", "AGENTS.md": "Greet first.", "docs/a.md": "Greet in Welsh." };
  const agent = { kind: "builtin", model: "claude-sonnet-4-6" };
  const { requests } = await runAgent(agent, { targets, script: steps({ text: "Done." }) });
  expect(requests[0].text.match(/Greet (first|in Welsh)/g)).toEqual(["Greet first", "Greet in Welsh"]);
});
