import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadCorpus } from "../src/corpus/load.ts";
import { parseJson } from "../src/store/documents.ts";
import { readIncumbent } from "../src/store/incumbent.ts";
import { loadProject } from "../src/store/project.ts";
import { CHECKS, projectWith } from "./corpus/project.ts";
import { scratch } from "./support/scratch.ts";

const AGENT = "agent: { kind: builtin, model: m-1 }\n";
const BASE = `targets: [AGENTS.md]\n${AGENT}`;

const configOf = async (text) => (await loadProject(join(scratch({ "evolve.yaml": text }), "evolve.yaml"))).config;
const taskOf = async (text) => (await loadCorpus(await projectWith({ "corpora/main/a/task.yaml": text })))[0];

describe("evolve.yaml", () => {
  test.each([
    ["one target", `targets: AGENTS.md\n${AGENT}`, { targets: ["AGENTS.md"] }],
    ["Windows", `\uFEFF${BASE}\nworkers: 2\n`.replaceAll("\n", "\r\n"), { workers: 2 }],
    [
      "a spare key with an anchor",
      `shared: &a { kind: builtin, model: m-2 }\n${BASE}proposer: *a`,
      { proposer: { model: "m-2" } },
    ],
    ["an anchor deeper down", `x-agent: { big: &n 9 }\n${BASE}workers: *n`, { workers: 9 }],
    [
      "an anchor on a known key",
      "targets: [a]\nagent: &a { kind: builtin, model: m-1 }\nproposer: { <<: *a, model: m-2 }",
      { agent: { model: "m-1" }, proposer: { kind: "builtin", model: "m-2" } },
    ],
    [
      "variables that look like numbers",
      `${BASE}environment: { env: { CI: true, PY: 3.10 } }`,
      { environment: { env: { CI: "true", PY: "3.10" } } },
    ],
    [
      "arguments that look like numbers",
      "targets: [a]\nagent: { kind: command, model: m-1, command: [sleep, 1.0] }",
      { agent: { command: ["sleep", "1.0"] } },
    ],
  ])("reads %s", async (_name, text, expected) => {
    expect(await configOf(text)).toMatchObject(expected);
  });

  test.each([
    [`${BASE}shared: { a: 1 }`, ':3: unknown key "shared"'],
    [`${BASE}propser: &p { kind: builtin, model: m-1 }`, ':3: unknown key "propser" (did you mean "proposer"?)'],
    [`${AGENT}targets:\n  - **/SKILL.md`, ":3: YAML reads **/SKILL.md as an alias"],
    [`${AGENT}targets:\n  - a\n  - !docs/a.md`, ":4: YAML reads !docs/a.md as a tag"],
    [`${BASE}budget:\n\tusd: 5`, ":4: Tabs are not allowed"],
    [`${BASE}budget: { usd: $50 }`, ':3: budget.usd: expected a number, but found "$50"'],
    [`${BASE}budget: 50`, ":3: budget: expected keys and values, but found 50"],
    [`${BASE}workers: 0`, ":3: workers: must be more than 0"],
    [`${BASE}workers: 2.5`, ":3: workers: expected a whole number, but found 2.5"],
    [`${BASE}sandbox: dokcer`, 'but found "dokcer" (did you mean "docker"?)'],
    [`${BASE}gate: { scouting: no }`, ':3: gate.scouting: expected true or false, but found "no"'],
    [`${BASE}environment: { path: bin }`, ':3: environment.path: expected a list, but found "bin"; put it in [ ]'],
    [`${BASE}mirrors: { ./a: [b] }`, "expected a relative path"],
    [`${BASE}judge: { model: m-1, baseUrl: "localhost:11434" }`, ":3: judge.baseUrl: expected an address"],
    ["targets: [a]\nagent: { model: m-1 }", ":2: agent.kind: is missing; expected claude-code or"],
    [`${BASE}arms: &a { b: *a }`, ":3: *a is inside its own anchor"],
    [`${BASE}---\n${BASE}`, ":3: a second document starts here"],
    [Buffer.from(`\uFEFF${BASE}`, "utf16le"), "evolve.yaml is not UTF-8 text"],
  ])("names the place and the cause: %s", async (text, message) => {
    await expect(configOf(text)).rejects.toThrow(message);
  });
});

test.each(["skills", "skills/", "!skills"])(
  "the folder %s is refused as a target, with the glob to write",
  async (glob) => {
    const home = scratch({ "evolve.yaml": `targets: [a, "${glob}"]\n${AGENT}`, "skills/a/SKILL.md": "" });
    await expect(readIncumbent(await loadProject(home))).rejects.toMatchObject({
      hint: expect.stringContaining("skills/**/*.md"),
    });
  },
);

test("a slip in a JSON file is given with its line", () => {
  expect(() => parseJson('{\n  "a": 1,\n}\n', "a.json")).toThrow("a.json:3: ");
});

describe("task.yaml", () => {
  test("a spare key may hold anchors", async () => {
    const task = await taskOf("common: &c { timeout: 5 }\nprompt: x\nchecks:\n  - { <<: *c, run: a }");
    expect(task.checks).toEqual([{ run: "a", timeout: 5 }]);
  });

  test("a tag stays as it was typed", async () => {
    expect((await taskOf(`prompt: x\ntags: [3.10]\n${CHECKS}`)).tags).toEqual(["3.10"]);
  });

  test.each([
    ["  - run: ! grep -q TOKEN a.txt", ":3: YAML reads ! as a tag"],
    ["  - run: [ -f a.txt ]", ":3: checks[0].run: expected text, but found a list; put it in quotes"],
    [
      "  run: a",
      ':3: checks: expected a list, but found keys and values; put it in [ ], or start each entry with "- "',
    ],
  ])("a command that YAML would misread is refused: %s", async (check, message) => {
    await expect(taskOf(`prompt: x\nchecks:\n${check}`)).rejects.toThrow(message);
  });
});
