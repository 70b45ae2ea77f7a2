import { expect, test } from "vitest";
import { PRICE } from "../agents/harness.ts";
import { steps } from "../support/provider.ts";
import { CLIS, runCli } from "./clis.ts";

const [claude, codex] = [CLIS["claude-code"].agent, CLIS.codex.agent];
const tool = (name, input) => ({ tool: { name, input } });
const helper = (name, model, more = "") =>
  `---\nname: ${name}\ndescription: Helps.\nmodel: ${model}\n${more}---\nYou are HELPER-${name}.\n`;
const helperOf = ({ text }) => /HELPER-(\w+)/.exec(text)?.[1];

/** Has the agent call each helper, and gives the model that each ran on. */
async function delegate(agent, files, calls, reply = { text: "Helped." }) {
  const script = (request) => (helperOf(request) ? reply : steps(...calls, { text: "Done." })(request));
  const run = await runCli(agent, { files, script });
  const helped = run.requests.filter(helperOf).map((request) => [helperOf(request), request.model]);
  return { ...run, models: Object.fromEntries(helped) };
}

const HAIKU = "claude-haiku-4-5";

test.each([
  [undefined, claude.model],
  [[HAIKU], HAIKU],
])("with allowModels %j, Claude Code's subagents use an allowed model or the arm's", async (allowModels, small) => {
  const named = { exact: HAIKU, alias: "haiku", other: "claude-opus-4-8", family: "fable" };
  const files = Object.entries(named).map(([name, model]) => [`.claude/agents/${name}.md`, helper(name, model)]);
  const calls = Object.keys(named).map((subagent_type) =>
    tool("Agent", { subagent_type, description: "Help", prompt: "Help.", run_in_background: false }),
  );
  const run = await delegate(
    { ...claude, allowModels },
    { ...Object.fromEntries(files), ".claude/skills/big/SKILL.md": "---\nmodel: claude-opus-4-8\n---\nThink big.\n" },
    [...calls, tool("Skill", { skill: "big" })],
  );
  expect(run.models).toEqual({ exact: small, alias: small, other: claude.model, family: claude.model });
  expect(run.answer).toBe("Done.");
  expect(run.usage.tokens.input).toBe(100 * run.requests.length);
});

test.each([
  [undefined, ["claude-opus-5-5"]],
  [["claude-opus-4-8"], ["claude-opus-5-5", "claude-opus-4-8"]],
])("with allowModels %j, Claude Code falls back after a refusal only to those", async (allowModels, asked) => {
  const agent = { ...claude, model: "claude-opus-5-5", allowModels };
  const run = await runCli(agent, { script: ({ model }) => ({ refuses: model === agent.model }) });
  expect([...new Set(run.requests.map(({ model }) => model))]).toEqual(asked);
  expect(JSON.stringify(run.transcript)).not.toContain("evolve:");
});

test.each(["claude-sonnet-4-6[1m]", "acme/coder-4.6"])("Claude Code asks for a model named %s", async (model) => {
  const run = await runCli({ ...claude, model });
  expect(run.requests.map((request) => request.model)).toEqual([model.replace("[1m]", "")]);
});

test("Gemini CLI's subagents use an allowed model or the arm's", async () => {
  const { agent } = CLIS.gemini;
  const named = { allowed: "gemini-2.5-flash", other: "gemini-2.5-pro" };
  const files = Object.entries(named).map(([name, model]) => [`.gemini/agents/${name}.md`, helper(name, model)]);
  const calls = Object.keys(named).map((agent_name) => tool("invoke_agent", { agent_name, prompt: "Help." }));
  const done = tool("complete_task", { result: "Helped." });
  const run = await delegate({ ...agent, allowModels: [named.allowed] }, Object.fromEntries(files), calls, done);
  expect(run.models).toEqual({ allowed: named.allowed, other: agent.model });
});

test("OpenCode's subagents use an allowed model or the arm's", async () => {
  const named = { allowed: "openai/gpt-5.5", other: `anthropic/${HAIKU}`, routed: "openrouter/acme/coder" };
  const files = Object.entries(named).map(([name, model]) => [
    `.opencode/agents/${name}.md`,
    helper(name, model, "mode: subagent\n"),
  ]);
  const calls = Object.keys(named).map((subagent_type) =>
    tool("task", { subagent_type, description: "Help", prompt: "Help." }),
  );
  const agent = { kind: "opencode", model: claude.model, allowModels: ["gpt-5.5"] };
  const run = await delegate(agent, Object.fromEntries(files), calls);
  expect(run.models).toEqual({ allowed: "gpt-5.5", other: claude.model, routed: claude.model });
});

test("a role of Codex's runs on its model if that is allowed, and otherwise stops the run with the fix", async () => {
  const role = 'name = "small"\ndescription = "Helps."\nmodel = "gpt-5.5"\ndeveloper_instructions = "HELPER-small"\n';
  const files = { ".codex/agents/small.toml": role };
  const spawn = { task_name: "help", message: "Help.", agent_type: "small", fork_turns: "none" };
  const calls = [tool("spawn_agent", spawn), tool("wait_agent", {})].map(({ tool }) => ({
    tool: { ...tool, namespace: "collaboration" },
  }));
  const allowed = await delegate({ ...codex, allowModels: ["gpt-5.5"] }, files, calls);
  expect(allowed.models).toEqual({ small: "gpt-5.5" });
  expect((await delegate(codex, files, calls)).ending).toMatchObject({
    cause: "config",
    message: expect.stringMatching(/small\.toml names.*allowModels/),
  });
});

test.each([
  ["claude-code", "codex", "codex exec --skip-git-repo-check --sandbox read-only -c model_verbosity=low REVIEW"],
  ["codex", "claude-code", "claude -p REVIEW --dangerously-skip-permissions"],
  ["claude-code", "gemini", "gemini --yolo -p REVIEW"],
  ["claude-code", "opencode", "opencode run --title=review REVIEW"],
])("%s calls %s in mid-task, on one bill", async (kind, other, command) => {
  const engine = { ...CLIS[other].agent, ...(other === "codex" && { model: "gpt-5.5" }) };
  const run = await runCli(
    { ...CLIS[kind].agent, engines: [engine] },
    {
      files: { ".codex/config.toml": 'service_tier = "fast"\n' },
      prices: { [engine.model]: PRICE },
      script: (request) =>
        request.model === engine.model
          ? steps(
              { shell: "cat work.txt" },
              { text: `I read ${request.toolResults[0]?.match(/first draft/)}.` },
            )(request)
          : steps({ shell: `echo first draft >work.txt; ${command} </dev/null` }, { text: "Done." })(request),
    },
  );
  expect(run.events("tool_result")[0].text).toContain("I read first draft.");
  expect(run).toMatchObject({ answer: "Done.", usage: { turns: 4, tokens: { input: 400 } } });
});
