import { describe, expect, test } from "vitest";
import { ADAPTERS } from "../../src/agents/adapters.ts";
import { digestOfJson } from "../../src/domain/digest.ts";
import { steps } from "../support/provider.ts";
import { runAgent, SKILL } from "./harness.ts";

const tool = (name, input) => ({ tool: { name, input } });
const targets = { "skills/greet/SKILL.md": SKILL, "skills/greet/words.md": "Shwmae.\n", "CLAUDE.md": "Be brief.\n" };
const local = { kind: "builtin", model: "local-1" };

describe.each([
  ["chat", local, "5359ee135a6d"],
  ["anthropic", { kind: "builtin", model: "claude-sonnet-4-6" }, "cf8801c0de05"],
  ["responses", { kind: "builtin", model: "gpt-6.1-sol" }, "167e5aeb8bc6"],
])("over the %s API", (format, agent, requestsDigest) => {
  test("it loads a skill, uses each tool and answers", async () => {
    const script = steps(
      tool("load_skill", { name: "greet" }),
      tool("write_file", { path: "out/a.txt", content: "one two\n" }),
      tool("edit_file", { path: "out/a.txt", old_text: "two", new_text: "$& three" }),
      tool("read_file", { path: "out/a.txt" }),
      { shell: "echo no >&2; exit 4" },
      { text: "Greeted." },
    );
    const run = await runAgent(agent, { targets, script });

    expect(run).toMatchObject({ answer: "Greeted.", exitCode: 0, usage: { turns: 6 } });
    expect(run.requests[0]).toMatchObject({ format, stream: false });
    expect(run.requests[0].text).toContain("- greet: Use when asked for a greeting.");
    expect(run.requests[0].text).toContain("Be brief.");
    expect(run.requests[0].text).not.toContain("Welsh");
    expect(run.events("skill")).toEqual([{ type: "skill", name: "greet" }]);
    expect(run.events("tool_call").map(({ action }) => action)).toEqual(["other", "edit", "edit", "read", "run"]);
    expect(run.events("tool_result").slice(-2)).toMatchObject([
      { text: "one $& three\n", failed: false },
      { text: "no\n\n[exit code 4]", failed: true },
    ]);
    // When this fails, the agent behaves differently: raise its version along with the digest.
    const digest = digestOfJson(run.requests.map(({ body }) => body)).slice(0, 12);
    expect([ADAPTERS.builtin.program, digest]).toEqual(["builtin 1", requestsDigest]);
  });

  test("without tools it answers in one turn, from the targets' text alone", async () => {
    const run = await runAgent(
      { ...agent, tools: false, maxTokens: 64, temperature: 0, system: "Extra." },
      { targets },
    );
    const [{ body }] = run.requests;
    expect(run).toMatchObject({ answer: "done", usage: { turns: 1 } });
    expect([body.max_tokens ?? body.max_output_tokens, body.temperature]).toEqual([64, 0]);
    expect(body.tools).toBeUndefined();
    expect(body.system ?? body.instructions ?? body.messages[0].content).toBe(
      `Be brief.\n\n${SKILL}\nShwmae.\n\nExtra.`,
    );
  });

  test("it outlasts a rate limit and a cut answer", async () => {
    const run = await runAgent(agent, { script: ({ index }) => [{ status: 429 }, { cut: "midway" }][index] ?? {} });
    expect(run.ending).toBeUndefined();
    expect(run.answer).toBe("done");
  });
});

test("OpenAI's own models get tools and an effort together, which only Responses takes", async () => {
  const agent = { kind: "builtin", model: "gpt-5.6-sol", effort: "high" };
  const script = (request) =>
    request.format === "chat"
      ? {
          status: 400,
          error: { message: "Function tools with reasoning_effort are not supported in /v1/chat/completions." },
        }
      : steps({ shell: "echo hi" }, {})(request);
  const run = await runAgent(agent, { script });
  expect(run).toMatchObject({ answer: "done", exitCode: 0 });
  const { body } = run.requests[1];
  expect(body).toMatchObject({ reasoning: { effort: "high" }, store: false, include: ["reasoning.encrypted_content"] });
  expect(body.input.slice(1)).toMatchObject([{ call_id: "call_0" }, { call_id: "call_0", output: "hi\n" }]);

  const proxied = await runAgent({ ...agent, provider: "openai-chat" });
  expect(proxied.requests).toMatchObject([{ format: "chat", body: { reasoning_effort: "high" } }]);
});

test("a call that goes wrong is told to the model, and a background job does not hold it up", async () => {
  const script = steps(
    tool("teleport", {}),
    tool("bash", { cmd: "ls" }),
    tool("load_skill", { name: "../etc" }),
    { shell: "sleep 600 & echo started" },
    {},
  );
  const run = await runAgent(local, { script });
  expect(run.exitCode).toBe(0);
  expect(run.requests.at(-1).toolResults).toEqual([
    expect.stringContaining("There is no tool teleport"),
    expect.stringContaining("these strings: command"),
    expect.stringContaining("There is no skill ../etc"),
    "started\n",
  ]);
});

test("descriptions are read as people write them", async () => {
  const files = {
    ".claude/skills/a/SKILL.md":
      "\uFEFF---\r\nname: a\r\ndescription: >\r\n  Folded over\r\n  two lines.\r\n---\r\nBody",
    ".agents/skills/b/SKILL.md": "---\nname: b\ndescription: Use when: café\n---\nBody",
  };
  const run = await runAgent(local, { files });
  expect(run.requests[0].body.messages[0].content).toContain("- b: Use when: café\n- a: Folded over two lines.");
});

test("the turn cap ends a model that never stops", async () => {
  const run = await runAgent(local, { script: () => ({ shell: "true" }), caps: { turns: 3 } });
  expect(run).toMatchObject({ ending: { kind: "cap", cap: "turns" }, usage: { turns: 3 } });
});
