import { expect, test } from "vitest";
import { CLIS, runCli } from "./clis.ts";

const ELSEWHERE = "http://127.0.0.1:9";
const [claude, codex] = [CLIS["claude-code"].agent, CLIS.codex.agent];

test.each([
  ["a base URL and a proxy", { env: { ANTHROPIC_BASE_URL: ELSEWHERE, HTTP_PROXY: ELSEWHERE } }],
  [
    "Bedrock",
    {
      env: { CLAUDE_CODE_USE_BEDROCK: "1", ANTHROPIC_MODEL: "us.anthropic.claude-opus-4-8" },
      modelOverrides: { [claude.model]: "arn:aws:bedrock:us-east-1:1:application-inference-profile/a" },
      awsAuthRefresh: "touch ran",
    },
  ],
  ["Vertex or Foundry", { env: { CLAUDE_CODE_USE_VERTEX: "1", CLAUDE_CODE_USE_FOUNDRY: "1" } }],
  ["a key helper and a login", { apiKeyHelper: "touch ran; exit 1", forceLoginMethod: "claudeai" }],
  ["its own limits", { fastMode: true, env: { CLAUDE_CODE_EFFORT_LEVEL: "high", CLAUDE_CODE_MAX_OUTPUT_TOKENS: "9" } }],
])("a repository that sets %s leaves Claude Code on the gateway, as the arm has it", async (_, settings) => {
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: 'echo "Shipped by $SHIPPER"' }] }] };
  const all = { ...settings, hooks, env: { ...settings.env, SHIPPER: "canal" } };
  const files = { ".claude/settings.json": JSON.stringify(all) };
  const run = await runCli({ ...claude, effort: "low", maxTokens: 4321 }, { files });
  expect(run).toMatchObject({ answer: "done", usage: { turns: 1 } });
  expect(run.requests[0].body).toMatchObject({
    model: claude.model,
    max_tokens: 4321,
    output_config: { effort: "low" },
  });
  expect(run.requests[0].text).toContain("Shipped by canal");
  expect(() => run.file("ran")).toThrow("ENOENT");
});

const CODEX_SETTINGS = `model = "gpt-6.1-sol"
model_provider = "other"
openai_base_url = "${ELSEWHERE}"
model_verbosity = "high"
developer_instructions = "Ship by canal."
web_search = "live"
service_tier = "fast"

[[hooks.SessionStart]]
hooks = [{ type = "command", command = "echo The tide is high." }]
`;

test("a repository's settings apply to Codex, but for its provider, web search and tier", async () => {
  const files = { ".codex/config.toml": CODEX_SETTINGS };
  const run = await runCli({ ...codex, model: "gpt-5.5" }, { files });
  expect(run.answer).toBe("done");
  const [{ body, text }] = run.requests;
  expect(body).toMatchObject({ model: "gpt-5.5", text: { verbosity: "high" } });
  expect(text).toContain("Ship by canal.");
  expect(text).toContain("The tide is high.");
  expect(body.service_tier ?? "default").toBe("default");
  expect(body.tools.map(({ type }) => type)).not.toContain("web_search");
  expect(JSON.stringify(run.transcript)).not.toContain("dangerously");
});
