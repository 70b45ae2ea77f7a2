import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { Writer } from "../../src/write/writer.ts";
import { project, shell } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";
import { commit, git } from "../support/scratch.ts";

const AGENTS = "# Rules\n- Never call `print`.\n- Leave no TODO.\n- Use no eval.\n- Be kind.\n";
const adding = (text) => [{ after: { "a.py": text } }];
const draft = (name, text, neverAdds, breaks) => ({
  ...{ name, source: "AGENTS.md", text, check: { when: "*.py", neverAdds } },
  ...{ breaks: adding(breaks), keeps: adding("x = 1\n") },
});
const noPrint = draft("no-print", "Never call print.", String.raw`\bprint\(`, "print(1)\n");
const solved = (split, text, provenance) =>
  stringify({
    prompt: "Write a.py.",
    split,
    provenance,
    checks: [{ file: "a.py" }],
    solution: { files: { "a.py": text } },
  });
const TASKS = {
  "corpora/main/shown/task.yaml": solved("train", "blueprint(1)\n"),
  "corpora/main/secret/task.yaml": solved("holdout", "# TODO: HELD-OUT\n"),
};

/** A project whose writer, without tools, gives these answers in turn. */
async function withWriter(answers, { files = TASKS, config = {} } = {}) {
  const provider = await mockProvider(() => {
    const answer = answers.shift();
    return { text: typeof answer === "string" ? answer : `Here:\n\`\`\`yaml\n${stringify({ rules: answer })}\`\`\`\n` };
  });
  const model = { model: "writer-1", provider: "openai", baseUrl: `${provider.url}/v1`, keyEnv: "MOCK_KEY" };
  const made = project({
    ...{ train: 0, holdout: 0, env: { MOCK_KEY: "a-key-for-the-mock" }, files: { "AGENTS.md": AGENTS, ...files } },
    config: {
      ...{ proposer: { kind: "builtin", tools: false, ...model }, budget: { usd: 5 } },
      ...{ prices: { "writer-1": { input: 1, output: 1 } }, ...(config.judge ? { judge: model } : config) },
    },
  });
  return { ...made, asked: () => provider.requests.map(({ body }) => JSON.stringify(body)) };
}

const fates = ({ rules }) => Object.fromEntries(rules.map(({ name, off }) => [name, off ?? "valid"]));

test("checks are revised on train solutions, dropped on held-out ones, and outlive their text", async () => {
  const first = [
    { ...noPrint, check: { when: "*.py", neverAdds: String.raw`print\(` } },
    draft("no-todo", "Leave no TODO.", "TODO", "# TODO\n"),
    draft("no-eval", "Use no eval.", "exec", "eval(x)\n"),
    draft("invented", "Use no tabs.", "\t", "\tx\n"),
    draft("malformed", "Use no eval.", "(", "eval(x)\n"),
    { name: "kind", source: "AGENTS.md", text: "Be kind.", off: "A matter of taste." },
  ];
  const agent = shell('if grep -q print AGENTS.md; then echo "x = 1"; else echo "print(1)"; fi > a.py');
  const { json, evolve, read, write, asked } = await withWriter([first, [noPrint], []], { config: { agent } });
  expect((await json("corpus", "rules", "--dry-run")).quote.usd).toBeGreaterThan(0);
  expect(asked()).toEqual([]);

  expect(fates(await json("corpus", "rules"))).toEqual({
    "no-print": "valid",
    "no-todo": expect.stringContaining("solution of secret: a.py:1"),
    "no-eval": "It passes on example 1 of `breaks`.",
    invented: expect.stringContaining("not found in AGENTS.md"),
    malformed: expect.stringContaining("Invalid regular expression"),
    kind: "A matter of taste.",
  });
  expect(asked()[1]).toContain("solution of shown: a.py:1");
  const written = read("evolve.rules.yaml");
  expect(parse(written).rules[0]).toMatchObject({ writtenBy: "writer-1", check: noPrint.check });
  expect((await json("corpus", "rules")).sources).toEqual([]);

  const bench = JSON.parse((await evolve("bench", "--runs", "1", "--json")).stdout);
  expect(bench.rules).toMatchObject([{ name: "no-print", with: { kept: 2 }, without: { applied: 2, kept: 0 } }]);

  const reviewed = written.replace("  - name: no-print", "  # Reviewed.\n  - name: no-print");
  write({ "AGENTS.md": "# Rules\n", "evolve.rules.yaml": reviewed });
  expect((await json("corpus", "rules")).unstated).toEqual(["no-print"]);
  expect(read("evolve.rules.yaml").split("\nread:")[0]).toBe(reviewed.split("\nread:")[0]);
  expect(asked()).toHaveLength(3);
  expect(asked().join()).not.toMatch(/HELD-OUT|secret/);

  expect((await evolve("corpus", "rules", "--check")).exitCode).toBe(0);
  write({ "evolve.rules.yaml": reviewed.replace(String.raw`\bprint`, "print") });
  expect(await evolve("corpus", "rules", "--check")).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("blueprint(1)"),
  });
});

test("malformed output is repaired once, kept, and not paid for again", async () => {
  const { home, evolve, json, write, read, asked } = await withWriter(["rules: [{ name: a }]", "rules:\n  - name: b"]);
  const refused = { exitCode: 3, stderr: expect.stringMatching(/repaired\.yaml:2: rules\[0\]\.source: is missing/) };
  expect(await evolve("corpus", "rules")).toMatchObject(refused);
  expect(await evolve("corpus", "rules")).toMatchObject(refused);
  expect(asked()[1]).toContain("refused.yaml:1: rules[0].source: is missing");

  const folder = join("evidence/written", readdirSync(join(home, "evidence/written"))[0]);
  expect(read(`${folder}/output.yaml`)).toContain("name: a");
  write({ [`${folder}/repaired.yaml`]: stringify({ rules: [noPrint] }) });
  expect(fates(await json("corpus", "rules"))).toEqual({ "no-print": "valid" });
  expect(asked()).toHaveLength(2);
});

test("a writer with tools reads /evidence, a crash is not kept, and a command is validated by running it", async () => {
  const rule = { ...noPrint, check: { when: "*.py", run: "! grep -w print {files}" } };
  const script = `grep -q blueprint /evidence/solutions/shown.diff && cat > output.yaml <<'END'\n${stringify({ rules: [rule] })}END`;
  const { evolve, json, write, trials } = project({
    ...{ train: 0, holdout: 0, config: { proposer: shell(script) } },
    files: { "AGENTS.md": AGENTS },
  });
  for (const count of [1, 2]) {
    expect(await evolve("corpus", "rules")).toMatchObject({
      exitCode: 3,
      stderr: expect.stringMatching(/exited with code 2.*shown\.diff: No such file/s),
    });
    expect(trials()).toHaveLength(count);
  }
  // A model's solution is no accepted work, so it may break the rule.
  write({ ...TASKS, "corpora/main/made/task.yaml": solved("train", "print(1)\n", { source: "generated" }) });
  expect((await json("corpus", "rules")).rules).toMatchObject([
    { validated: "2 examples and 2 solutions, of which it applied to 2." },
  ]);
});

test("long instructions are read over several runs, the root's first, each with a quote for its length", async () => {
  const files = { "AGENTS.md": AGENTS.repeat(200), "api/AGENTS.md": AGENTS.repeat(200) };
  const config = { targets: ["**/AGENTS.md"] };
  const { json, asked } = await withWriter([[], []], { files, config });
  // Five times 13,400 characters are written, at $1 for a million tokens.
  expect((await json("corpus", "rules", "--dry-run")).quote.usd).toBeGreaterThan(0.02);
  expect(await json("corpus", "rules")).toMatchObject({ sources: ["AGENTS.md"], unread: ["api/AGENTS.md"] });
  expect(await json("corpus", "rules")).toMatchObject({ sources: ["api/AGENTS.md"], unread: [] });
  expect(asked().map((body) => body.includes("holds for that folder"))).toEqual([false, true]);
});

test("the builtin writer may give a longer reply than the builtin agent", () => {
  const limitOf = (more) => {
    const config = { agent: { kind: "builtin", model: "claude-sonnet-4-6", ...more } };
    return new Writer({ config }).agent.maxTokens;
  };
  expect([limitOf(), limitOf({ maxTokens: 4000 }), limitOf({ provider: "openai" })]).toEqual([32_000, 4000, undefined]);
});

test("a rubric is validated by the judge", async () => {
  const rule = { ...noPrint, check: { when: "*.py", rubric: "It prints nothing." } };
  const ruling = (met) => JSON.stringify({ criteria: [{ id: 1, reason: "So it is.", met }] });
  const answers = [[rule], ...[true, false, true, true].map(ruling)];
  const { json, asked } = await withWriter(answers, { config: { judge: true } });
  expect(fates(await json("corpus", "rules"))).toEqual({ "no-print": "valid" });
  expect(asked().map((body) => body.includes("+print(1)"))).toEqual([false, false, true, false, false]);
});

test("commits stand in for solutions, and one may break a rule only if it is older than the rule", async () => {
  const { home, json } = await withWriter([[noPrint, draft("no-eval", "Use no eval.", "eval", "eval(x)\n")]], {
    files: {},
  });
  git(home, "init", "-q", "-b", "main");
  commit(home, { "AGENTS.md": "- Use no eval.\n" });
  commit(home, { "old.py": "print(1)\neval(x)\n" });
  for (let at = 0; at < 9; at++) commit(home, { "AGENTS.md": AGENTS, [`${at}.py`]: "x = 1\n" });
  expect((await json("corpus", "rules")).rules).toMatchObject([
    {
      name: "no-print",
      validated: expect.stringContaining("10 solutions, of which it applied to 10. Work from before"),
    },
    { name: "no-eval", off: expect.stringMatching(/^It fails on the commit \w+: old\.py:2/) },
  ]);
});
