import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { describe, expect, test, vi } from "vitest";
import { mockProvider, steps } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";
import { commandArm, jobOf, pinned, testPool } from "../support/trial.ts";

const MODEL = "claude-sonnet-4-6";
const armOf = (agent) => ({ ...commandArm(""), agent });
const TOO_LONG = { status: 400, error: { message: "prompt is too long" } };

describe("a crashed agent", () => {
  const untouched = [{ run: "test -f a" }];
  const worked = [...untouched, { run: "test -f b" }];

  test.each([
    ["exit 1", untouched, 0],
    ["echo more > b; kill -SEGV $$", untouched, 0],
    ["true", untouched, 1],
    ["echo more > b; exit 1", worked, 1],
    ["echo more > b; exit 2", [...worked, { skill: "house", loads: false }], 0],
  ])("is scored only for what doing nothing would not earn: %s", async (script, checks, score) => {
    const { run } = await testPool();
    const { outcome } = await run(pinned({ workspace: { a: "" }, checks }), commandArm(script));
    expect(outcome).toMatchObject({ kind: "scored", score });
  });
});

describe("a failure is no fault", () => {
  const nested = `${"[".repeat(3000)}${"]".repeat(3000)}`;

  test("a deeply nested tool call is stored", async () => {
    const { env } = await mockProvider(steps({ tool: { name: "bash", input: { x: JSON.parse(nested) } } }, {}));
    const { run } = await testPool({ env });
    const result = await run(pinned(), armOf({ kind: "builtin", model: "gpt-5.5" }));
    expect(result.outcome, result.outcome.message).toMatchObject({ kind: "scored" });
    expect(result.transcript).toContain("[[[");
  });

  test("an answer that is too long for the next step", async () => {
    const { env } = await mockProvider(({ index }) => (index === 0 ? { text: "a plan" } : TOO_LONG));
    const { run } = await testPool({ env });
    const agent = { kind: "builtin", model: MODEL };
    const arm = armOf({ ...agent, steps: ["{prompt}", "{answer}"].map((prompt) => ({ agent, prompt })) });
    expect((await run(pinned(), arm)).outcome).toMatchObject({ kind: "scored", score: 0, exitCode: 1 });
  });

  test.each([
    [TOO_LONG, { kind: "scored", score: 0 }],
    [{ status: 401 }, { kind: "fault", cause: "key" }],
  ])("a judge that answers %j", async (reply, outcome) => {
    const { run } = await testPool({ env: (await mockProvider(() => reply)).env });
    const task = pinned({ checks: [{ rubric: "It is polite." }] });
    const result = await run(task, commandArm("echo hello"), { judge: { model: MODEL } });
    expect(result.outcome).toMatchObject(outcome);
    expect(result.outcome.beforeAgent).toBeUndefined();
  });
});

describe("a fault is no score", () => {
  test("one that came before any work says so", async () => {
    const { run } = await testPool();
    const { outcome } = await run(pinned({ environment: { setup: "false" } }), commandArm("true"));
    expect(outcome).toMatchObject({ kind: "fault", beforeAgent: true });
  });

  test("a trial whose driver was suspended past its time cap", async () => {
    const home = scratch();
    const job = jobOf(pinned({ caps: { seconds: 3 } }), commandArm("touch started; sleep 600"));
    const driver = execa(process.execPath, ["--import=tsx", join(import.meta.dirname, "promises.script.ts")], {
      env: { PATH: process.env.PATH, HOME: home },
      extendEnv: false,
      input: JSON.stringify([job]),
    });
    const hasStarted = async () => (await execa("find", [home, "-name", "started"], { reject: false })).stdout;
    await vi.waitUntil(hasStarted, { timeout: 50_000, interval: 100 });
    process.kill(driver.pid, "SIGSTOP");
    await sleep(3200);
    process.kill(driver.pid, "SIGCONT");
    const [{ outcome }] = JSON.parse((await driver).stdout);
    expect(outcome).toMatchObject({ kind: "fault", message: expect.stringContaining("suspended") });
  });
});
