import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, gradeWork } from "../checks/attempt.ts";
import { importing } from "./project.ts";

const scoreOf = async (task, work) => (await gradeWork(task.checks, work)).score;

test("skill-creator evals, BenchFlow cases and trigger sets", async () => {
  const evals = [
    {
      id: 1,
      prompt: "Sum it",
      expected_output: "A total",
      files: ["evals/files/a.csv"],
      assertions: [{ text: "It is 3" }],
    },
    { id: 2, prompt: "Chart it", expected_output: "A chart" },
  ];
  const { run, corpus } = await importing({
    "sheets/SKILL.md": "",
    "sheets/evals/files/a.csv": "1,2",
    "sheets/evals/evals.json": `\uFEFF${JSON.stringify({ skill_name: "sheets", evals })}`,
    "sheets/evals/triggers.json": '[{"query":"Write a poem","should_trigger":false}]',
    "other/evals.json": '{"cases":[{"id":"q","question":"Why?","expected_behavior":["Says why"]}]}',
  });
  expect((await run()).loaded).toMatchObject([
    { id: "other/q", prompt: "Why?", checks: [{ rubric: ["Says why"] }] },
    { id: "sheets/1", skill: "sheets", checks: [{ rubric: ["It is 3"], reference: "A total" }] },
    { id: "sheets/2", checks: [{ rubric: [expect.stringContaining("A chart")] }] },
    { prompt: "Write a poem", checks: [{ skill: "sheets", loads: false }] },
  ]);
  expect(readFileSync(join(corpus, "sheets/1/workspace/evals/files/a.csv.inert"), "utf8")).toBe("1,2");
});

test("a claude plugin eval case in both of its files", async () => {
  const { run, corpus } = await importing({
    "evals/log/case.yaml": `schema_version: "1.1"
name: log
context: { scaffold_script: make.sh }
graders:
  - { name: first, type: tool_order, before: Read, after: { tool: Edit, input_match: LOG } }
  - { name: old, type: baseline, baseline_file: gold.jsonl }`,
    "evals/log/make.sh": "touch LOG.md",
    "evals/log/prompt.md": "---\r\nmax_turns: 4\r\nruns: 5\r\n---\r\n\r\nAdd an entry.\r\n",
    "evals/log/graders/README.md": "Notes.",
    "evals/log/graders/says.md": "---\ntype: regex\nflags: i\nweight: 2\n---\n^done",
    "evals/log/graders/one.md":
      "---\ntype: regex\npattern: '^- '\nflags: m\nmatch: count:1\ntarget: { source: file, path: LOG.md }\n---",
    "evals/log/graders/used.md": "---\ntype: tool_used\ntool: Skill\n---",
  });
  const { loaded, tasks } = await run();
  expect(loaded).toMatchObject([{ id: "log", prompt: "Add an entry.", caps: { turns: 4, seconds: 300 } }]);
  expect(tasks[0].lost).toEqual(expect.arrayContaining(["`baseline` graders are left out.", "`runs` is left out."]));
  expect(existsSync(join(corpus, "log/workspace/.scaffold/graders"))).toBe(false);

  const work = {
    edits: { "LOG.md": "# Log\n- a\n" },
    transcript: [call("read", "LOG.md", "Read"), call("edit", "LOG.md", "Edit")],
  };
  expect(await scoreOf(loaded[0], { ...work, answer: "Done." })).toBe(1);
  expect(await scoreOf(loaded[0], { ...work, answer: "Not\ndone." })).toBe(0.5);
});

test("an agent-config task passes only if all its criteria hold", async () => {
  const { run, corpus } = await importing({
    "ab/fixture/a.ts": "export const keep = 1;\n",
    "corpora/ab-trackb.yaml": `tasks:
  - id: fix
    prompt: Fix it.
    success_criteria:
      target_file_modified: a.ts
      regex_in_target: 'FIXED\\('
      preserves_public_api: [keep]
      one_of_files_modified: [a.ts, b.ts]
      new_test_file_exists: a.test.ts
      min_test_count: 2
      transcript_contains_one_of: [state.audit, looked]`,
  });
  const [task] = (await run("corpora/ab-trackb.yaml")).loaded;
  expect(existsSync(join(corpus, "fix/workspace/a.ts.inert"))).toBe(true);
  const edits = { "a.ts": "keep; fixed();\n", "a.test.ts": "test(); it();\n" };
  expect(await scoreOf(task, { edits, answer: "I Looked." })).toBe(1);
  expect(await scoreOf(task, { edits: { ...edits, "a.test.ts": "test();\n" }, answer: "I looked." })).toBe(0);
  expect(await scoreOf(task, { edits, answer: "state audit" })).toBe(0);
});

test("GitNexus anchors, folded strings, ~ and review labels", async () => {
  const files = {
    "oracles/l.json": '{"findings":[{"path":"a.ts","line_start":3,"line_end":4}]}',
    "oracles/t.js": "",
    "tasks.yaml": `tasks:
  - &base
    id: fix
    repo: ~/code
    ref: 1234567
    expensive: true
    sandbox_dependencies: [{ source: node_modules, target: node_modules }]
    prompt: >
      Fix
      it.
    oracle: { command: "true", files: [{ source: t.js, target: t.js }] }
  - <<: *base
    id: review
    oracle: { command: "true", files: [{ source: l.json, target: review-labels.json }] }`,
  };
  const [fix, review] = (await (await importing(files, { HOME: "/home/me" })).run()).loaded;
  expect(fix).toMatchObject({
    prompt: "Fix it.",
    expensive: true,
    commit: { repo: "/home/me/code", ref: "1234567" },
    environment: { mounts: [{ from: "/home/me/code/node_modules", to: "node_modules" }] },
  });
  expect(await scoreOf(review, { answer: '[{"file":"a.ts","line":4}]' })).toBe(1);
});

test("a Harbor task that builds an image keeps it, and says what it loses", async () => {
  const { run, corpus } = await importing({
    "t/task.toml":
      '[agent]\ntimeout_sec = 90.0\n[environment]\nmemory_mb = 512\ngpus = 1\nenv = { KEY = "$\u007bKEY}" }',
    "t/instruction.md": "Write /root/out.txt, not /rootless or ./root/x.",
    "t/environment/Dockerfile": "FROM debian\nRUN apt-get update\nCOPY skills /root/.claude/skills\n",
    "t/environment/skills/pdf/SKILL.md": "",
    "t/tests/test.sh": "pip install pytest\n. /root/.local/env\npytest /tests/t.py $DIR/tests >/logs/verifier/out",
  });
  const { loaded, tasks } = await run();
  expect(loaded[0]).toMatchObject({
    prompt: "Write /root/out.txt, not /rootless or ./root/x.",
    skill: "pdf",
    caps: { seconds: 90 },
    environment: { dockerfile: join(corpus, "t/environment/Dockerfile"), limits: { memoryMb: 512 }, env: {} },
  });
  expect(readFileSync(join(corpus, "t/hidden/.verifier/test.sh.inert"), "utf8")).toContain(
    ". /root/.local/env\npytest /workspace/.verifier/t.py $DIR/tests >/tmp/logs/verifier/out",
  );
  expect(tasks[0].lost.join("\n")).toMatch(/installs packages[\s\S]*skills[\s\S]*Variables[\s\S]*environment\.gpus/);
  expect(readFileSync(join(corpus, "t/environment/Dockerfile"), "utf8")).toBe(
    "FROM debian\nRUN apt-get update\nWORKDIR /root\n",
  );

  const [plain] = (await run("", { images: false, force: true })).loaded;
  expect(plain.prompt).toBe("Write /workspace/out.txt, not /rootless or ./root/x.");
  expect(plain.environment.dockerfile).toBeUndefined();
});
