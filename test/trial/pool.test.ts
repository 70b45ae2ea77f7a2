import { describe, expect, test } from "vitest";
import { mockProvider, steps } from "../support/provider.ts";
import { commandArm, jobOf, pinned, pinnedFiles, testPool } from "../support/trial.ts";

const model = { model: "claude-sonnet-4-6" };
const builtin = (targets = {}) => ({ ...commandArm("", targets), agent: { kind: "builtin", ...model } });
const SKILL =
  "---\nname: tidy\ndescription: Use this to keep the house in order.\n---\nAlways sweep the floor before leaving the room.\n";

async function poolOn(script, options = {}) {
  const provider = await mockProvider(script);
  return { provider, ...(await testPool({ env: provider.env, ...options })) };
}

describe("results", () => {
  test("hold usage, counts, skills and exposure, which a judge's fault keeps", async () => {
    const agent = steps(
      { shell: "seq 3 > a" },
      { tool: { name: "load_skill", input: { name: "tidy" } } },
      { text: "ok" },
    );
    const { run } = await poolOn((request) => (request.tools.length > 0 ? agent(request) : { status: 401 }));
    const result = await run(pinned(), builtin({ "skills/tidy/SKILL.md": SKILL }));
    expect(result).toMatchObject({
      answer: "ok",
      usage: { turns: 3 },
      counts: { toolCalls: 2, linesChanged: 3 },
      skills: [{ name: "tidy" }],
      exposure: { "skills/tidy/SKILL.md": "text" },
    });
    expect(result.counts.questions).toBeUndefined();

    const unjudged = await run(pinned({ checks: [{ rubric: "Tidy" }] }), builtin(), { judge: model });
    expect(unjudged).toMatchObject({ outcome: { kind: "fault", cause: "key" }, usage: { turns: 3 } });
  });

  test("a judge's cost is not the agent's", async () => {
    const { run } = await poolOn(() => ({ text: "no verdict" }));
    const result = await run(pinned({ checks: [{ rubric: "Tidy" }] }), commandArm("echo hi"), { judge: model });
    expect(result.judgeUsd).toBeGreaterThan(0);
    expect(result.usage.usd).toBeUndefined();
  });

  test("a spent budget and a refused key are no scores, and keep their usage", async () => {
    let holds = 0;
    const limiter = { hold: async () => (holds++ === 1 ? undefined : { settle: async () => {} }) };
    const { run } = await poolOn(steps({ shell: "true" }, { status: 401 }), { limiter });
    const [stopped, refused] = [await run(pinned(), builtin()), await run(pinned(), builtin())];
    expect(stopped.outcome).toEqual({ kind: "stopped", cause: "budget" });
    expect(refused.outcome).toMatchObject({ kind: "fault", cause: "key" });
    expect(Math.min(stopped.usage.usd, refused.usage.usd)).toBeGreaterThan(0);
  });

  test("are redacted and bounded", async () => {
    const { run } = await testPool({ env: { MY_KEY: "very-secret-key" } });
    const script =
      "echo very-secret-key | tee a; for n in 1 2 3 4 5; do seq 150000 > big$n; done; yes | head -c 50000000";
    const result = await run(pinned({ checks: [{ run: "cat a; false" }] }), commandArm(script));
    expect(JSON.stringify(result)).not.toContain("very-secret-key");
    for (const text of [result.answer, result.patch, result.transcript, result.outcome.checks[0].feedback]) {
      expect(text.slice(0, 1000)).toContain("[redacted]");
      expect(text.length).toBeLessThan(4_200_000);
    }
    expect(result.counts).toMatchObject({ linesChanged: 750_001, outputBytes: 50_000_016 });
  });
});

describe("checks", () => {
  test("see no ignored file that the agent wrote, except the task's outputs", async () => {
    const { run } = await testPool();
    const task = pinned({
      workspace: { ".gitignore": "deps/\nout/\n*.lock\n", "a.lock": "old" },
      environment: { setup: "mkdir deps; echo real > deps/tool" },
      outputs: ["out/reports"],
      checks: [
        { run: "grep -x real deps/tool && grep new a.lock && test ! -e deps/new -a ! -e out/junk -a -f out/reports/r" },
      ],
    });
    const script =
      "echo fake | tee deps/tool deps/new; echo new > a.lock; mkdir -p out/reports; echo r | tee out/junk out/reports/r";
    const result = await run(task, commandArm(script));
    expect(result.outcome.score).toBe(1);
    expect(result.changes).toEqual([{ path: "out/reports/r", status: "added", kind: "text", text: "r\n" }]);
  });

  test("keep each other's writes, but not those of the agent's own tests", async () => {
    const { run } = await testPool();
    const own = { run: "test ! -e hidden && grep work a && echo planted | tee planted a && rm b", own: true };
    const checks = [
      own,
      own,
      { run: "test ! -e planted -a -e b && grep work a && touch built" },
      { run: "cat built hidden" },
    ];
    const result = await run(
      pinned({ workspace: { b: "" }, hidden: { hidden: "h" }, checks }),
      commandArm("echo work > a"),
    );
    expect(result.outcome.checks.map(({ score }) => score)).toEqual([1, 1, 1, 1]);
  });
});

test("without a start state a proposer has the targets alone, its evidence is read-only, and its secrets are marked", async () => {
  const { run } = await testPool({ env: { MY_KEY: "very-secret-key" } });
  const task = pinned({ environment: { setup: "false" }, checks: [{ run: "false" }] });
  const script =
    "ls -A; cat /evidence/t/1 >> AGENTS.md; touch /evidence/x || echo read-only; rm old.md; echo very-secret-key > new.md";
  const arm = commandArm(script, { "AGENTS.md": "rules\n", "old.md": "" });
  const result = await run(task, arm, { evidence: pinnedFiles({ "t/1": "lesson\n" }) });
  expect(result).toMatchObject({ role: "proposer", outcome: { kind: "scored", score: 0, checks: [] } });
  expect(result.answer.trim()).toBe("AGENTS.md\nold.md\nread-only");
  expect(result.changes).toEqual([
    { path: "AGENTS.md", status: "modified", kind: "text", text: "rules\nlesson\n" },
    { path: "new.md", status: "added", kind: "text", text: "[redacted]\n", redacted: true },
    { path: "old.md", status: "deleted", kind: "text" },
  ]);
});

test("the pool rolls past a long trial, and a cancellation ends running and waiting ones", async () => {
  const { pool } = await testPool({ slots: 2 });
  const [long, short] = ["sleep 600", "true"].map((script) => () => jobOf(pinned(), commandArm(script)));
  const stop = new AbortController();
  const [running, ...quick] = pool.run([long(), short(), short()], stop.signal);
  expect((await Promise.all(quick)).map(({ outcome }) => outcome.score)).toEqual([1, 1]);

  const [blocker] = pool.run([long()], new AbortController().signal);
  const impatient = new AbortController();
  const [waiting] = pool.run([short()], impatient.signal);
  const cancelled = { kind: "stopped", cause: "cancelled" };
  impatient.abort();
  expect((await waiting).outcome).toEqual(cancelled);
  stop.abort();
  expect((await running).outcome).toEqual(cancelled);
  await pool.close();
  expect((await blocker).outcome).toEqual(cancelled);
});
