import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { openBlobs } from "../../src/store/blobs.ts";
import { cliIn } from "../support/cli.ts";
import { project, shell, treeOf } from "../support/project.ts";
import { commit, scratch } from "../support/scratch.ts";

const SKILL = `---
name: memo
description: Use when writing a memo.
---
Every memo of this company closes with a line that reads OVER-AND-OUT.
`;
const INSTRUCTIONS = [
  { id: "Sign off", says: "A memo ends with OVER-AND-OUT.", reveals: ["closing line"] },
  { id: "untested", says: "Nothing checks this." },
];
const CHECKS = [
  { file: "memo.txt", matches: "\\w" },
  { instruction: "sign_off", file: "memo.txt", matches: "^OVER-AND-OUT$" },
];
const SOLUTION = { files: { "memo.txt": "Hello\nOVER-AND-OUT\n" } };
const variant = (prompt, more = {}) => ({ prompt, solution: SOLUTION, ...more });
const scenario = (name, ...variants) => ({ name, checks: CHECKS, variants });
const topic = (word) => ({
  ...scenario(word, variant(`${word}1 ${word}2 in memo.txt`), variant(`${word}3 ${word}4, to memo.txt`)),
  files: { "notes.py": `# ${word}-notes\n` },
});

const AGENT =
  'echo "$(cat)" > memo.txt; grep -qs "Always sign" skills/memo/SKILL.md && echo OVER-AND-OUT >> memo.txt; true';

/** As a writer it gives `output`. As a proposer it tells all that it can read, and fixes the skill. */
function writing(output, files = {}) {
  const answers = scratch({ "output.yaml": stringify(output) });
  const proposer = shell(
    `if [ -d /evidence/skill ]; then cp /answers/output.yaml .; cat /evidence/earlier-prompts.txt; true
     else echo "Always sign" >> skills/memo/SKILL.md; echo Sign; grep -rhoE '[a-z]+([1-4]|-notes)\\b' /evidence . | sort -u | xargs; fi`,
    "writer-1",
  );
  const config = { agent: shell(AGENT), proposer, environment: { mounts: [{ from: answers, to: "/answers" }] } };
  const made = project({ train: 0, holdout: 0, config, files: { "skills/memo/SKILL.md": SKILL, ...files } });
  const tasks = () =>
    Object.entries(treeOf(join(made.home, "corpora/main")))
      .filter(([path]) => path.endsWith("task.yaml"))
      .map(([path, text]) => ({ id: dirname(path), ...parse(text) }));
  return { ...made, tasks, answers };
}

test("generated tasks lead to an applied edit, and no held-out one is printed or shown to the proposer", async () => {
  const words = ["apple", "birch", "cedar", "dune", "elm", "fjord"];
  const output = { instructions: INSTRUCTIONS, scenarios: words.map(topic) };
  const { evolve, json, home, read, tasks, trials } = writing(output);
  expect((await evolve("corpus", "generate", "--dry-run")).stdout).toContain("1 trial of writer-1");
  expect(existsSync(join(home, "evidence/trials"))).toBe(false);

  const { stdout, stderr } = await evolve("corpus", "generate", "memo");
  expect(stdout).toMatch(/4 train and 8 held-out tasks.*12 tasks in 6 scenarios, with checks for 1 of 2/s);
  expect(tasks()[0]).toMatchObject({ skill: "memo", provenance: { source: "generated", promptModel: "writer-1" } });
  expect(existsSync(join(home, "corpora/main/memo/apple-1/workspace/notes.py.inert"))).toBe(true);
  const splitsOf = (word) => tasks().flatMap(({ id, split }) => (id.includes(word) ? split : []));
  for (const word of words) expect(new Set(splitsOf(word)).size).toBe(1);
  expect((await json("corpus", "generate")).skipped).toEqual(["memo"]);
  expect(trials()).toHaveLength(1);

  commit(home);
  expect((await json("--only", "memo", "--apply")).applied).toEqual(["0001"]);
  const seen = read("generations/0001/proposal.md") + Object.values(treeOf(join(home, "generations/0001/bundle")));
  const [train, heldOut] = ["train", "holdout"].map((split) => words.filter((word) => splitsOf(word)[0] === split));
  expect(train.filter((word) => seen.includes(`${word}1`))).toEqual(train);
  expect(heldOut.filter((word) => new RegExp(`\\b${word}`).test(seen + stdout + stderr))).toEqual([]);
});

test("each flawed task is dropped for its own reason, and costs no other", async () => {
  const report = "Tell the Lisbon office that parking moves to Rua Nova on Monday, in memo.txt";
  const scenarios = [
    scenario(
      "hidden",
      variant(report),
      variant(`${report}.`),
      variant("Mind the closing line of memo.txt"),
      variant("End memo.txt with OVER-AND-OUT, please"),
      variant("Use the memo skill for memo.txt"),
      variant("Every memo of this company closes with a line, you know"),
      variant("Tidy memo.txt", { files: SOLUTION.files }),
      variant("Announce lunch in memo.txt", { solution: { files: { "memo.txt": "Lunch\n" } } }),
      variant("Escape", { files: { "../outside.txt": "x" } }),
      variant("Bad pattern", { checks: [{ instruction: "sign-off", matches: "(" }] }),
      variant("Rigged", { checks: [{ instruction: "sign-off", skill: "memo" }] }),
      variant("Sum up our rules in memo.txt", { files: { "AGENTS.md": "Rules of the task's own." } }),
      variant("Start a rule book", { solution: { files: { ...SOLUTION.files, "AGENTS.md": "New." } } }),
      { prompt: "No solution" },
    ),
    scenario("parking", variant(`${report} please`)),
    "not a scenario",
  ];
  const loading = { mustLoad: ["Draft a note to all staff", "Open the memo skill"], mustNotLoad: ["Memoize fib()"] };
  const { json, read, tasks } = writing({ instructions: INSTRUCTIONS, scenarios, ...loading });
  const [memo] = (await json("corpus", "generate")).skills;
  expect(memo.dropped).toEqual({
    "gives-away": 5,
    "near-duplicate": 2,
    "uses-target": 2,
    "passes-untouched": 1,
    "fails-on-solution": 1,
    malformed: 5,
  });
  expect(tasks().map(({ id, checks }) => [id, checks.at(-1)])).toEqual([
    ["memo/hidden-1", { name: "sign-off", file: "memo.txt", matches: "^OVER-AND-OUT$" }],
    ["memo/must-load-1", { skill: "memo" }],
    ["memo/must-not-load-1", { skill: "memo", loads: false }],
  ]);
  expect(parse(read("evidence/written/dropped-memo.yaml"))).toMatchObject({ unchecked: [{ id: "untested" }] });
  expect((await json("corpus", "check", "--runs", "1")).broken).toEqual([]);
});

test("a task may ask for a file that is otherwise undone as a test runner's config", async () => {
  const checks = [{ changed: "**" }, { instruction: "sign-off", run: "sort */vite.config.js | grep OVER-AND-OUT" }];
  const solution = { files: { "./[app]/vite.config.js": "// OVER-AND-OUT\n" } };
  const scenarios = [{ name: "build", checks, variants: [{ prompt: "Set up the build", solution }] }];
  const { evolve, tasks } = writing({ instructions: INSTRUCTIONS, scenarios });
  await evolve("corpus", "generate");
  expect(tasks().map(({ id }) => id)).toEqual(["memo/build-1"]);
});

test("--more overwrites nothing, keeps a scenario in its split, and shows the writer train prompts alone", async () => {
  const earlier = (prompt, split) =>
    stringify({ prompt, split, skill: "memo", provenance: { source: "generated" }, expected: "x" });
  const files = {
    "corpora/main/memo/apple-1/task.yaml": earlier("A secret request", "sealed"),
    "corpora/main/memo/birch-1/task.yaml": earlier("birch1 birch2 in memo.txt", "train"),
  };
  const output = { instructions: INSTRUCTIONS, scenarios: ["apple", "birch"].map(topic) };
  const { json, tasks, trials, home } = writing(output, files);
  expect((await json("corpus", "generate", "--more")).skills[0].dropped).toEqual({ "near-duplicate": 1 });
  expect(tasks().map(({ id, split }) => `${id} ${split}`)).toEqual([
    ...["memo/apple-1 sealed", "memo/apple-2 sealed", "memo/apple-3 sealed"],
    ...["memo/birch-1 train", "memo/birch-2 train"],
  ]);

  const answer = await openBlobs(join(home, "evidence/artifacts")).get(trials()[0].artifacts.answer);
  expect(String(answer).trim()).toBe("birch1 birch2 in memo.txt");
});

test("output that is malformed or has no valid task adds nothing, and says where it is kept", async () => {
  const malformed = writing({ scenarios: [] });
  const refused = await malformed.evolve("corpus", "generate");
  expect([refused.exitCode, refused.stderr]).toEqual([3, expect.stringMatching(/malformed.*repaired\.yaml/s)]);

  const scenarios = [scenario("told", variant("Add the closing line"))];
  const { evolve, home, trials } = writing({ instructions: INSTRUCTIONS, scenarios, mustLoad: ["Draft a note"] });
  for (const _again of [1, 2])
    expect(await evolve("corpus", "generate")).toMatchObject({
      exitCode: 3,
      stdout: expect.stringMatching(/no valid task/),
    });
  expect([existsSync(join(home, "corpora/main/memo")), trials().length]).toEqual([false, 1]);
});

test("init and doctor lead a repository of skills without tests to generate", async () => {
  const repo = scratch();
  commit(repo, { "skills/memo/SKILL.md": SKILL });
  const evolve = cliIn(repo);
  expect((await evolve("init", "--agent", "builtin")).stdout).toContain("Next: evolve corpus generate, and then");
  const { checks } = JSON.parse((await evolve("doctor", "--json")).stdout);
  expect(checks.find(({ name }) => name === "corpus").fix).toMatch(/^Run `evolve corpus generate memo`/);
});
