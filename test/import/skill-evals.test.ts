import { expect, test } from "vitest";
import { stringify } from "yaml";
import { filePinner } from "../../src/corpus/files.ts";
import { describeImport } from "../../src/import/import.ts";
import { call, gradeWork } from "../checks/attempt.ts";
import { importing, scoresOf } from "./project.ts";

const skill = (name) => `---\nname: ${name}\ndescription: Keeps notes.\n---\n`;
const loaded = (name) => ({ type: "skill", name });
const withoutJudge = ({ checks }) => checks.filter((check) => !("rubric" in check));
const scoreOf = async (task, work) => (await gradeWork(withoutJudge(task), work)).score;
const filesOf = (task) => filePinner()(task.workspace, task.file).map(({ path }) => path);
const json = JSON.stringify;

test("every entry of a skill's evals is imported, or listed as skipped", async () => {
  const one = { id: "one", question: "Name a tree.", expected_behavior: ["It names one."] };
  const { run, source: folder } = await importing({
    "list/evals/evals.json": json([
      { id: 1, task: "Name a river.", assertions: [{ id: "1.1", text: "It names one." }] },
      { name: "no-id", prompt: "Name a sea.", ground_truth: "Any sea." },
      { id: 3, prompt: "Nothing to judge." },
      { id: 4, prompt: "Name a lake.", assertions: [{ type: "not_contains", text: "pond" }] },
      "no case",
    ]),
    "single/evals/evals.json": json(one),
    "single/evals/evals-full.json": json([one, { ...one, id: "two" }]),
    "single/eval/live.json": json({ expects: [{ query: "Deploy." }, { query: "Ask." }] }),
    "lines/evals/evals.jsonl": `${json(one)}\r\n\r\n`,
    "yaml/evals/evals.yaml": stringify({ evals: [one] }),
    "cut/evals/evals.json": "[{",
    "other/eval.yaml": "tasks: [a.yaml]",
    "plugin/evals/no-grader/prompt.md": "Name a hill.",
  });
  const report = await run();
  const ids = ["lines/one", "list/1", "list/no-id", "single/one", "single/two", "yaml/one"];
  expect(report.loaded.map(({ id }) => id)).toEqual(ids);
  expect(report.skipped.map(({ source }) => source.slice(folder.length + 1)).sort()).toEqual([
    "cut/evals/evals.json",
    ...[3, 4, 5].map((entry) => `list/evals/evals.json, entry ${entry}`),
    "other/eval.yaml",
    "plugin/evals/no-grader/prompt.md",
    ...[1, 2].map((entry) => `single/eval/live.json, entry ${entry}`),
    "single/evals/evals-full.json, entry 1",
  ]);
  expect(describeImport(report)).toContain("Of 15 entries, 9 could not be imported.");
});

test("a negative case fails when the skill loads, under its folder's name or its own", async () => {
  const cases = [
    { id: "a", expected_skill: null },
    { id: "b", expected_skill: "notes", should_trigger: false },
    { id: "c", expected_skill: "notes" },
    { id: "d", expected_skill: "mail" },
  ].map((one) => ({ ...one, question: "Do it.", expected_behavior: ["It is done."] }));
  const { run } = await importing({ "clone/SKILL.md": skill("notes"), "clone/evals/evals.json": json(cases) });
  const tasks = (await run()).loaded;
  expect(tasks.map(({ id, skill }) => [id, skill])).toEqual([
    ["notes/a", undefined],
    ["notes/b", undefined],
    ["notes/c", "notes"],
    ["notes/d", "mail"],
  ]);
  const scores = (name) => Promise.all(tasks.map((task) => scoreOf(task, { transcript: [loaded(name)] })));
  expect(await scores("notes")).toEqual([0, 0, 1, 0]);
  expect(await scores("clone")).toEqual([0, 0, 1, 0]);
  expect(await scores("mail")).toEqual([1, 1, 0, 1]);
});

test("typed assertions need no judge", async () => {
  const assertions = [
    { text: "Names the call", type: "contains_phrase", phrase: "sum()" },
    { text: "Gives a total", type: "contains_pattern", pattern: "total \\d+" },
    { text: "Keeps the key", type: "not_contains_pattern", pattern: "key-\\d" },
  ];
  const { run } = await importing({ "a/evals.json": json([{ id: 1, prompt: "Add.", assertions }]) });
  const [task] = (await run()).loaded;
  const answers = ["sum() total 3", "sum total 3", "sum() total 3 key-1", ""];
  expect(await Promise.all(answers.map((answer) => scoreOf(task, { answer })))).toEqual([1, 0.5, 0, 0]);
});

test.each([
  [{ prompt: "Sum it.", files: ["files/a.csv"] }, ["files/a.csv"]],
  [{ prompt: "Sum /workspace/input/a.csv", files: "evals/files/a.csv" }, ["input/a.csv"]],
  [{ prompt: "Sum evals/files/b.csv." }, ["evals/files/b.csv"]],
  [{ prompt: "Sum them.", expected_skill: "notes" }, ["input/a.csv", "input/b.csv"]],
  [{ prompt: "Sum nothing.", expected_skill: "notes", files: [] }, []],
])("the files of %j lie where the prompt looks", async (one, paths) => {
  const { run } = await importing({
    "notes/SKILL.md": skill("notes"),
    "notes/evals/files/a.csv": "1",
    "notes/evals/files/b.csv": "2",
    "notes/evals/evals.json": json([{ ...one, expected_output: "A total" }]),
  });
  expect(filesOf((await run()).loaded[0])).toEqual(paths);
});

test("a dotnet/skills scenario keeps its files, assertions, tools and activation", async () => {
  const scenarios = [
    {
      name: "Find the leak!",
      prompt: "Why does it grow?",
      setup: {
        files: [
          { path: "logs/a.txt", source: "../../../../tests/diag/leaks/logs/a.txt" },
          { path: "b.cs", content: "" },
        ],
      },
      assertions: [
        { type: "output_contains", value: "List<T>.Add" },
        { type: "output_matches", pattern: "^cause" },
        { type: "output_not_contains", value: "restart" },
        { type: "exit_success" },
      ],
      expect_tools: ["bash"],
      rubric: ["It names the list."],
      timeout: 45,
    },
    { name: "Not mine", prompt: "Write a poem.", expect_activation: false, setup: { copy_test_files: true } },
    { name: "Odd", prompt: "Do it.", assertions: [{ type: "output_rhymes" }] },
  ];
  const { run } = await importing({
    "tests/diag/leaks/eval.yaml": stringify({ scenarios }),
    "tests/diag/leaks/logs/a.txt": "grows",
  });
  const { loaded: tasks, skipped } = await run();
  const [find, other] = tasks;
  expect(skipped).toMatchObject([{ reason: expect.stringContaining("output_rhymes") }]);
  expect(find).toMatchObject({ id: "leaks/find-the-leak", skill: "leaks", caps: { seconds: 45 } });
  expect(tasks.map(filesOf)).toEqual([["b.cs", "logs/a.txt"], ["logs/a.txt"]]);
  const transcript = [call("run", "cat logs/a.txt")];
  expect(await scoreOf(find, { answer: "Cause: list<t>.add", transcript })).toBe(1);
  expect(await scoreOf(find, { answer: "List<T>.Add\ncause" })).toBeCloseTo(1 / 3);
  expect(await scoreOf(find, { answer: "Cause: list<t>.add. RESTART it.", transcript })).toBe(0);
  expect([await scoreOf(other, {}), await scoreOf(other, { transcript: [loaded("leaks")] })]).toEqual([1, 0]);
});

test("a dotnet/skills stimulus runs its setup and its command", async () => {
  const stimulus = {
    name: "Sort",
    prompt: "Sort in.txt into out.txt.",
    environment: { files: [{ src: "fixtures/one", dest: "." }], commands: ["mv raw.txt in.txt"] },
    graders: [
      { type: "run-command", config: { command: "sort in.txt | cmp - out.txt", timeout: "1m" } },
      { type: "file-not-exists", config: { path: "*.tmp" } },
      { type: "prompt" },
    ],
  };
  const source = await importing({
    "tests/text/sorting/eval.yaml": stringify({ defaults: { timeout: "2m" }, stimuli: [stimulus] }),
    "tests/text/sorting/fixtures/one/raw.txt": "b\na\n",
  });
  const sort = "sort in.txt > out.txt";
  expect(await scoresOf(source, ["true", sort, `${sort}; touch a.tmp`])).toEqual([0, 1, 0]);
});

test.each([
  ["Write /opt/tool/rules.txt.", true],
  ["Write /vault/rules.txt.", true],
  ["Write /root/rules.txt, and serve it at /api/rules.", false],
])("a Harbor task says if its work lies outside the working folder: %s", async (prompt, isOutside) => {
  const { run } = await importing({
    "t/task.toml": "",
    "t/instruction.md": prompt,
    "t/tests/test.sh": "true",
    "t/environment/Dockerfile": "FROM example.invalid/base\nRUN mkdir /vault && true\nWORKDIR /root\n",
  });
  expect((await run()).tasks[0].lost.join().includes("outside /root")).toBe(isOutside);
});

test("a plugin eval's tool graders hold for an agent whose tools have other names", async () => {
  const graders = [
    { type: "tool_used", tool: "Bash", input_match: '"command":"rm ', min: 0, max: 0 },
    { type: "tool_used", tool: "Edit", min: 0, max: 0 },
    { type: "tool_order", before: "Read", after: "Write" },
  ];
  const { run } = await importing({ "one/case.yaml": stringify({ prompt: "Copy it.", graders }) });
  const [{ checks }] = (await run()).loaded;
  const scores = async (...transcript) => (await gradeWork(checks, { transcript })).checks.map(({ score }) => score);
  const read = call("read", "a.txt", "read_file");
  expect(await scores(read, call("edit", "b.txt", "write_file"))).toEqual([1, 1, 1]);
  expect(await scores(read, call("edit", "a.txt", "replace"), call("run", "rm a", "shell"))).toEqual([0, 0, 0]);
});
