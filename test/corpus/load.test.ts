import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadCorpus } from "../../src/corpus/load.ts";
import { writeTask } from "../../src/corpus/write.ts";
import { UserError } from "../../src/domain/errors.ts";
import { layoutOf } from "../../src/store/layout.ts";
import { writeFiles } from "../support/scratch.ts";
import { CHECKS, projectWith } from "./project.ts";

const load = async (files, settings?) => loadCorpus(await projectWith(files, settings));
const loadFile = (name, text) => load({ [name]: text }, `corpus: ${name}`);
const asWindows = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n`;

describe("a folder of tasks", () => {
  test("takes ids from folders, and finds the folders beside a task", async () => {
    const [first, second] = await load({
      "corpora/main/web/café au lait/task.yaml": `prompt: One\n${CHECKS}`,
      "corpora/main/web/café au lait/hidden/check.sh": "",
      "corpora/main/web/café au lait/workspace/task.yaml": "not a task",
      "corpora/main/api/task.yaml": `prompt: Two\nsplit: sealed\n${CHECKS}`,
      "corpora/main/.parked/task.yaml": "broken",
      "corpora/main/README.md": "",
    });
    expect(first).toMatchObject({ id: "api", split: "sealed", workspace: [], hidden: [], feedback: true });
    expect(second.id).toBe("web/café au lait");
    expect(second.hidden).toEqual([{ to: "", from: expect.stringMatching(/lait\/hidden$/) }]);
    expect(second.solution).toBeUndefined();
  });

  test.each(["4e21007", "0012345", "1234567", "1.10"])("keeps the ref %s as it was typed", async (ref) => {
    const [task] = await load({ "corpora/main/a/task.yaml": `prompt: x\nref: ${ref}\n${CHECKS}` });
    expect(task.commit.ref).toBe(ref);
  });

  test("reads a file saved on Windows like any other", async () => {
    const text = `prompt: |\n  One\n  two\nhidden:\n  check.sh: |\n    true\n    true\n${CHECKS}`;
    const [task] = await load({ "corpora/main/a/task.yaml": asWindows(text) });
    expect(task).toMatchObject({ prompt: "One\ntwo\n", hidden: [{ to: "check.sh", text: "true\ntrue\n" }] });
  });

  test("lays a task's caps and environment over the project's", async () => {
    const own = "caps: { turns: 5 }\nenvironment: { env: { B: task }, dockerfile: Dockerfile, path: [b] }";
    const [task] = await load(
      { "corpora/main/a/task.yaml": `prompt: x\n${CHECKS}${own}` },
      "caps: { turns: 9, usd: 2 }\nenvironment: { env: { A: project, B: project }, image: debian, path: [a] }",
    );
    expect(task.caps).toMatchObject({ turns: 5, usd: 2 });
    expect(task.environment).toEqual({
      env: { A: "project", B: "task" },
      path: ["b", "a"],
      dockerfile: expect.stringMatching(/corpora\/main\/a\/Dockerfile$/),
    });
  });

  test.each([
    [
      { "a/task.yaml": `prompt: x\n${CHECKS}spilt: train` },
      /a\/task.yaml:4: unknown key "spilt" \(did you mean "split"/,
    ],
    [{ "a/task.yaml": "prompt: x" }, /a\/task.yaml: checks: a task needs at least one check/],
    [{ "a/task.yaml": "" }, /a\/task.yaml: prompt: is missing/],
    [{ "a/task.yaml": `prompt: x\n${CHECKS}hidden: { ../out: x }` }, /task.yaml:4: .*expected a relative path/],
    [{ "a/task.yaml": `schemaVersion: 2\nprompt: x\n${CHECKS}` }, /newer evolve/],
    [{ "a/hidden/check.sh": "" }, /main\/a looks like a task, but has no task.yaml/],
    [
      { "a/task.yaml": `prompt: x\n${CHECKS}`, "b/task.yaml": `id: a\nprompt: y\n${CHECKS}` },
      /Two tasks have the id "a"/,
    ],
    [{ "README.md": "" }, /holds no tasks/],
    [{}, /does not exist/],
  ])("names the place and the cause: %j", async (files, message) => {
    const inCorpus = Object.entries(files).map(([path, text]) => [`corpora/main/${path}`, text]);
    await expect(load(Object.fromEntries(inCorpus))).rejects.toThrow(message);
  });

  test("a large corpus is cached, and an edit or a damaged cache changes nothing but time", async () => {
    const text = (word) => `prompt: ${word} ${"long ".repeat(50_000)}\n${CHECKS}`;
    const project = await projectWith({ "corpora/main/a/task.yaml": text("one") });
    const fresh = await loadCorpus(project);
    expect(existsSync(layoutOf(project.home).parsedCorpus)).toBe(true);
    expect(await loadCorpus(project)).toEqual(fresh);
    writeFiles(project.home, { "corpora/main/a/task.yaml": text("two") });
    expect((await loadCorpus(project))[0].prompt).toMatch(/^two/);
    writeFileSync(layoutOf(project.home).parsedCorpus, "{");
    expect((await loadCorpus(project))[0].prompt).toMatch(/^two/);
  });

  test("what writeTask writes is read back the same", async () => {
    const project = await projectWith({});
    const task = { prompt: "  yes: no\n# 1e3\n", ref: "0012e45", checks: [{ run: "true" }] };
    await writeTask(project.config.corpus, { id: "a/b", task, files: [{ path: "hidden/old", content: "" }] });
    await writeTask(project.config.corpus, { id: "a/b", task, files: [{ path: "solution/x", content: "" }] });
    expect(await loadCorpus(project)).toMatchObject([
      { id: "a/b", prompt: task.prompt, commit: { ref: task.ref }, hidden: [] },
    ]);
    await expect(writeTask(project.config.corpus, { id: "../out", task })).rejects.toThrow(/relative path/);
    expect(existsSync(join(project.home, "corpora/out"))).toBe(false);
  });
});

describe("one file", () => {
  const TASKS = [
    {
      id: "007",
      prompt: 'Spell "café", please;\nnow',
      checks: [{ answer: "1.50" }],
      tags: ["a", "b"],
      expensive: true,
    },
    { id: "sum", prompt: "Add", checks: [{ answer: "42" }], solution: { answer: "42" }, expensive: false },
  ];
  const YAML = `shared: &dear { expensive: true, tags: [a, b] }
tasks:
  - { <<: *dear, id: 007, prompt: "Spell \\"café\\", please;\\nnow", expected: 1.50 }

  - { id: sum, prompt: Add, expected: 42 }
`;
  const JSONL = `{"id":"007","prompt":"Spell \\"café\\", please;\\nnow","expected":"1.50","tags":["a","b"],"expensive":true}

{"id":"sum","prompt":"Add","expected":42,"tags":null}
`;
  const CSV = 'id,prompt,expected,tags,expensive\n007,"Spell ""café"", please;\nnow",1.50,"a, b",TRUE\nsum,Add,42,,\n';
  const SPREADSHEET =
    'Our tasks;;;;;\n;;;;;\n"ID";Question ;Answer;Tags;Expensive;\n007; "Spell ""café"", please;\nnow";1.50;a,b;yes;\n;;;;;\nsum;Add;42;;no;\n';

  test.each([
    ["tasks.yaml", YAML],
    ["tasks.jsonl", JSONL],
    ["tasks.csv", CSV],
    ["Mes tâches.CSV", SPREADSHEET],
  ])("%s gives the same tasks, also when saved on Windows", async (name, text) => {
    expect(await loadFile(name, text)).toMatchObject(TASKS);
    expect(await loadFile(name, asWindows(text))).toMatchObject(TASKS);
  });

  test("a row without an id keeps its id when rows are added", async () => {
    const [alone] = await loadFile("t.csv", "prompt,run\nOne,true\n");
    expect(alone.checks).toEqual([{ run: "true" }]);
    expect(await loadFile("t.csv", "prompt,run\nTwo,true\nOne,true\n")).toContainEqual({
      ...alone,
      file: expect.any(String),
    });
  });

  test.each([
    ["t.csv", 'prompt,expected\n"a\nb",c\nd,e,f', /t.csv:4: "f" is under no column/],
    ["t.csv", "prompt,expcted\na,b", /t.csv:1: unknown column "expcted" \(did you mean "expected"/],
    ["t.csv", 'prompt,expected\n"a,b', /t.csv:2: Quote Not Closed/],
    ["t.csv", "a,b\nc,d", /no header with a column "prompt"/],
    ["t.csv", Buffer.from("prompt,expected\ncafé,x", "latin1"), /t.csv is not UTF-8/],
    ["t.jsonl", '{"prompt":"a","expected":"b"}\n\n{"prompt":', /t.jsonl:3: /],
    ["t.jsonl", '{"prompt":"a","expected":"b","ref":1234567}', /t.jsonl:1: ref: /],
    ["t.yaml", "- prompt: a\n  expected: b\n- prompt: c\n  split: test\n  expected: d", /t.yaml:4: split: /],
    ["t.yaml", "prompt: a", /t.yaml holds no list of tasks/],
    ["t.txt", "", /t.txt is not a corpus file/],
  ])("%s: %s", async (name, text, message) => {
    await expect(loadFile(name, text)).rejects.toThrow(message);
  });

  test("any CSV gives tasks or a message", async () => {
    const project = await projectWith({}, "corpus: t.csv");
    const piece = fc.constantFrom('"', ",", ";", "\n", "\r", "a", " ", "[", "{", "*x", "é", "__proto__");
    const property = fc.asyncProperty(fc.array(piece, { maxLength: 20 }), async (pieces) => {
      writeFileSync(project.config.corpus, `prompt,expected,checks\n${pieces.join("")}`);
      await loadCorpus(project).catch((error) => expect(error).toBeInstanceOf(UserError));
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
