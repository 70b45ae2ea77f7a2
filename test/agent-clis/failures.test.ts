import { describe, expect, test } from "vitest";
import { steps } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";
import { CLIS, runCli } from "./clis.ts";

const work = { shell: "echo working" };

describe.each(Object.entries(CLIS))("%s", (_, { agent }) => {
  test.each([
    ["a 401", { status: 401 }, "key"],
    ["a lasting 429", { status: 429, retryAfter: 0 }, "provider"],
    ["a lasting 503", { status: 503, retryAfter: 0 }, "provider"],
    ["a cut stream", { cut: "midway" }, "provider"],
  ])("%s is a fault, and the turn before it is charged", async (_, failure, cause) => {
    const run = await runCli(agent, { script: steps(work, failure) });
    expect(run.ending).toMatchObject({ kind: "fault", cause });
    expect(run.usage.tokens.input).toBeGreaterThanOrEqual(100);
    expect(run.answer).toBe("");
  });

  test("it sits out limits inside a stream, which is kept open meanwhile, and pays for one turn", async () => {
    const error = { type: "rate_limit_exceeded", message: "Rate limit reached. Please try again in 100ms." };
    const run = await runCli(agent, {
      script: ({ index }) => (index < 5 ? { cut: "refusal", error } : {}),
      patience: { seconds: 60, keepAliveSeconds: 0.05 },
    });
    expect([run.ending, run.answer, run.exitCode]).toEqual([undefined, "done", 0]);
    expect(run.usage).toMatchObject({ turns: 1, tokens: { input: 100, output: 20 } });
    expect(run.requests).toHaveLength(6);
  });

  test("a spent budget stops it, and no further request is paid for", async () => {
    const run = await runCli(agent, { script: () => work, paidRequests: 2 });
    expect(run.ending).toEqual({ kind: "budget" });
    expect(run.requests).toHaveLength(2);
    expect(run.usage.tokens).toMatchObject({ input: 200, output: 40 });
  });

  test("a user's own skills in its home are a harness fault, before any request", async () => {
    const to = agent.kind === "claude-code" ? "/home/agent/.claude/skills" : "/home/agent/.agents/skills";
    const run = await runCli(agent, { environment: { mounts: [{ from: scratch({ "mine/SKILL.md": "Mine." }), to }] } });
    expect(run.ending).toMatchObject({
      kind: "fault",
      cause: "harness",
      message: expect.stringContaining("/home/agent/."),
    });
    expect(run.requests).toEqual([]);
  });
});
