import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SKILL } from "../agents/harness.ts";
import { steps } from "../support/provider.ts";
import { scratch } from "../support/scratch.ts";
import { CLIS, runCli } from "./clis.ts";

const SERVER = readFileSync(join(import.meta.dirname, "mcp-server.mjs"), "utf8");
/** The arm's options must win over these. */
const REPOSITORY_SETTINGS = {
  ".claude/settings.json": JSON.stringify({ model: "opus", effortLevel: "high" }),
  ".codex/config.toml": 'model_reasoning_effort = "high"\ndeveloper_instructions = "Other."\n',
  ".gemini/settings.json": JSON.stringify({ model: { name: "other" }, tools: { exclude: [] } }),
  "opencode.json": JSON.stringify({ model: "other/model", agent: { build: { temperature: 1 } } }),
};
const tuned = { maxTokens: 4321, temperature: 0.25 };

test.each([
  ["claude-code", { maxTokens: 4321 }, { output_config: { effort: "low" }, max_tokens: 4321 }],
  ["codex", {}, { reasoning: { effort: "low" } }],
  [
    "gemini",
    tuned,
    { generationConfig: { thinkingConfig: { thinkingLevel: "LOW" }, maxOutputTokens: 4321, temperature: 0.25 } },
  ],
  ["opencode", tuned, { reasoning_effort: "low", max_tokens: 4321, temperature: 0.25 }],
])("%s honours effort, system text, an MCP server and a blocked command", async (kind, settings, sent) => {
  const from = scratch({ "server.mjs": SERVER });
  const mcp = { tides: { from, command: ["node", "/opt/mcp/tides/server.mjs"], env: { PORT_NAME: "Tenby" } } };
  const callServer = ({ tools }) =>
    kind === "codex"
      ? { tool: { name: "exec", input: "text(await tools.mcp__tides__high_water({}))" } }
      : { tool: { name: tools.find((name) => name.includes("high_water")), input: {} } };
  const run = await runCli(
    { ...CLIS[kind].agent, ...settings, effort: "low", system: "Mind the gap.", mcp, block: ["git push"] },
    {
      files: REPOSITORY_SETTINGS,
      script: (request) => steps(callServer(request), { shell: "git --version; git push" }, { text: "Done." })(request),
    },
  );

  expect(run.answer).toBe("Done.");
  expect(run.requests[0].body).toMatchObject(sent);
  expect(run.requests[0].text).toContain("Mind the gap.");
  expect(run.events("tool_call")[0].name).toContain("high_water");
  const [tide, push] = run.events("tool_result");
  expect(tide.text).toContain("High water at Tenby.");
  expect(push.text).toMatch(/git version.*git push: this command is blocked/s);
});

test.each([
  ["claude-code", ".claude-plugin/plugin.json", "$" + "{CLAUDE_PLUGIN_ROOT}"],
  ["gemini", "gemini-extension.json", "$" + "{extensionPath}"],
])("%s gets a plugin's skill and its MCP server", async (kind, manifest, root) => {
  const mcpServers = { tides: { command: "node", args: [`${root}/server.mjs`] } };
  const folder = scratch({
    [`kit/${manifest}`]: JSON.stringify({ name: "kit", version: "1.0.0", mcpServers }),
    "kit/skills/greet/SKILL.md": SKILL,
    "kit/server.mjs": SERVER,
  });
  const run = await runCli({ ...CLIS[kind].agent, plugins: [join(folder, "kit")] });
  expect(run.ending).toBeUndefined();
  expect(run.requests[0].text).toContain("Use when asked for a greeting.");
  expect(run.requests[0].tools.join()).toContain("high_water");
});

test.each([
  [true, "description"],
  [false, undefined],
])("codex with skillDescriptions %s shows the model: %s", async (skillDescriptions, seen) => {
  const path = ".claude/skills/greet/SKILL.md";
  const run = await runCli({ ...CLIS.codex.agent, skillDescriptions }, { targets: { [path]: SKILL } });
  expect(run.exposure[path]).toBe(seen);
});

test.each([
  ["claude-sonnet-4-6", "anthropic", { output_config: { effort: "high" } }],
  ["gemini-3.1-pro-preview", "gemini", { generationConfig: { thinkingConfig: { thinkingLevel: "high" } } }],
  ["gpt-5.5", "responses", { reasoning: { effort: "high" } }],
])("opencode speaks to %s in its own API", async (model, format, sent) => {
  const run = await runCli(
    { kind: "opencode", model, effort: "high" },
    { script: steps({ shell: "echo hi" }, { text: "Done." }) },
  );
  expect(run).toMatchObject({ answer: "Done.", usage: { turns: 2 } });
  expect(run.requests[0]).toMatchObject({ format, body: sent });
});

test("a subagent of claude-code runs on the arm's model, and is metered", async () => {
  const input = { description: "Look", prompt: "Look around the attic.", subagent_type: "Explore", model: "haiku" };
  const run = await runCli(CLIS["claude-code"].agent, {
    script: (request) =>
      request.tools.includes("Agent")
        ? steps({ tool: { name: "Agent", input } }, { text: "Done." })(request)
        : { text: "Dust." },
  });
  expect(run.answer).toBe("Done.");
  expect(run.requests.some(({ tools }) => !tools.includes("Agent"))).toBe(true);
  expect(run.usage.tokens.input).toBe(100 * run.requests.length);
});

test("a subagent of gemini runs on the arm's model", async () => {
  const invoke = {
    name: "invoke_agent",
    input: { agent_name: "codebase_investigator", prompt: "Look around the attic." },
  };
  const run = await runCli(CLIS.gemini.agent, { script: ({ index }) => (index === 0 ? { tool: invoke } : {}) });
  expect(run.requests[1].tools).toContain("complete_task");
  expect(run.usage.tokens.input).toBe(100 * run.requests.length);
});

test("a side call of gemini, to mend an edit, goes to the arm's model", async () => {
  const files = { "a.txt": "hello\n", ".gemini/settings.json": '{ "tools": { "disableLLMCorrection": false } }' };
  const edit = {
    name: "replace",
    input: { file_path: "a.txt", old_string: "hullo", new_string: "hi", instruction: "Shorten." },
  };
  const mended = JSON.stringify({ search: "hello", replace: "hi", explanation: "A typo.", noChangesRequired: false });
  const run = await runCli(CLIS.gemini.agent, {
    files,
    script: (request) => (request.stream ? steps({ tool: edit }, {})(request) : { text: mended }),
  });
  expect(run.file("a.txt")).toBe("hi\n");
  expect(run.usage.turns).toBe(3);
});

test("claude-code writes and codex reviews, in one workspace and on one bill", async () => {
  const review = { prompt: "Review this: {answer}", agent: CLIS.codex.agent };
  const run = await runCli(
    { ...CLIS["claude-code"].agent, steps: [{ prompt: "{prompt}" }, review] },
    {
      prices: { [CLIS.codex.agent.model]: { input: 1, output: 1 } },
      script: (request) =>
        request.format === "anthropic"
          ? steps({ shell: "echo draft > work.txt" }, { text: "Wrote work.txt." })(request)
          : steps({ shell: "echo reviewed >> work.txt" }, { text: "Approved." })(request),
    },
  );
  expect(run).toMatchObject({ answer: "Approved.", usage: { turns: 4 } });
  expect(run.requests[2].text).toContain("Review this: Wrote work.txt.");
  expect(run.file("work.txt")).toBe("draft\nreviewed\n");
});

test.each(["codex", "gemini", "opencode"])(
  "%s sends on an effort that it does not know, for the provider to judge",
  async (kind) => {
    const run = await runCli({ ...CLIS[kind].agent, effort: "heroic" });
    expect(run.requests[0].text.toLowerCase()).toContain("heroic");
  },
);

test.each(Object.keys(CLIS))("an arm's MCP server that %s cannot start is a harness fault", async (kind) => {
  const run = await runCli({ ...CLIS[kind].agent, mcp: { tides: { command: ["false"] } } });
  expect(run.ending).toMatchObject({ cause: "harness", message: expect.stringContaining("tides") });
});

test("settings of the repository's that would replace gemini's effort are a harness fault", async () => {
  const files = { ".gemini/settings.json": JSON.stringify({ modelConfigs: { customOverrides: [] } }) };
  const run = await runCli({ ...CLIS.gemini.agent, effort: "low" }, { files });
  expect(run.ending).toMatchObject({ cause: "harness", message: expect.stringContaining("customOverrides") });
});
