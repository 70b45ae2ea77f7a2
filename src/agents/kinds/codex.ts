import { stringify } from "smol-toml";
import { z } from "zod";
import type { SingleAgent } from "../../domain/agent.ts";
import { type Adapter, type AgentLaunch, type InSandbox, mcpServers } from "../adapter.ts";
import { message, note, on, readers, textOf, toolCall, toolResult } from "../events.ts";

export const codex: Adapter = {
  api: "openai",
  options: ["effort", "system", "mcp", "block", "skillDescriptions"],
  skillFolders: [".agents/skills", ".codex/skills"],
  instructionFiles: ["AGENTS.md", "AGENTS.override.md"],
  settings: [".codex"],
  program: {
    bin: "codex",
    npmPackage: "@openai/codex",
    alwaysLoads: [".codex/config.toml"],
    userSetup: ["~/.agents", "~/.codex/skills", "~/.codex/plugins", "~/.codex/AGENTS.md", "/etc/codex"],
  },
  launch,
  events: () => readEvent,
};

function launch(agent: SingleAgent, prompt: string, { gatewayUrl, apiKey, home, isProposer }: InSandbox): AgentLaunch {
  const { model, effort, system, skillDescriptions } = agent;
  const config = {
    model_provider: "evolve",
    model_reasoning_effort: effort,
    developer_instructions: system,
    // A login shell would take PATH from an image's /etc/profile, without the arm's folders.
    allow_login_shell: false,
    web_search: "disabled",
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
    features: {
      plugins: false,
      apps: false,
      unbounded_connection_retries: false,
      ...(skillDescriptions !== undefined && { omit_skill_descriptions: !skillDescriptions }),
    },
    skills: { bundled: { enabled: false }, ...(isProposer && { include_instructions: false }) },
    ...(isProposer && { project_doc_max_bytes: 0 }),
    mcp_servers: mcpServers(agent, { required: true }),
    model_providers: {
      evolve: {
        name: "evolve",
        base_url: `${gatewayUrl}/v1`,
        env_key: "EVOLVE_KEY",
        wire_api: "responses",
        request_max_retries: 2,
        stream_max_retries: 2,
        stream_idle_timeout_ms: 3_600_000,
      },
    },
  };
  return {
    argv: [
      ...["exec", "--json", `--model=${model}`, "--ephemeral", "--skip-git-repo-check"],
      ...["--dangerously-bypass-approvals-and-sandbox", "-"],
    ],
    stdin: prompt,
    env: { EVOLVE_KEY: apiKey, CODEX_HOME: `${home}/.codex` },
    homeFiles: { ".codex/config.toml": stringify(config) },
  };
}

const TOOLS = { exec_command: "run", apply_patch: "edit" } as const;
const status = z.string();
const error = z.object({ message: z.string() });
const mcpCall = { server: z.string(), tool: z.string(), arguments: z.unknown() };

/** Codex reports a command inside the shell that ran it. */
function withoutShell(command: string): string {
  const word = /^\S*\/(?:ba|z)?sh -l?c (.*)$/s.exec(command)?.[1];
  if (word === undefined) return command;
  return word.replace(
    /'([^']*)'|"((?:[^"\\]|\\.)*)"/gs,
    (_, single?: string, double = "") => single ?? double.replace(/\\([$`"\\])/g, "$1"),
  );
}

// A call is read when it starts, so that one which never returns is in the transcript too.
const readStart = readers(
  on("command_execution", { command: z.string() }, ({ command }) =>
    toolCall(TOOLS, "exec_command", { command: withoutShell(command) }),
  ),
  on("mcp_tool_call", mcpCall, (call) => toolCall(TOOLS, `mcp__${call.server}__${call.tool}`, call.arguments)),
);

const readEnd = readers(
  on("agent_message", { text: z.string() }, ({ text }) => message(text)),
  on("command_execution", { aggregated_output: z.string(), status }, (item) =>
    toolResult(item.aggregated_output, item.status !== "completed"),
  ),
  on("file_change", { changes: z.array(z.object({ path: z.string(), kind: z.unknown() })), status }, (item) =>
    item.changes.flatMap((change) => [
      ...toolCall(TOOLS, "apply_patch", change),
      ...toolResult(item.status, item.status !== "completed"),
    ]),
  ),
  on(
    "mcp_tool_call",
    { result: z.object({ content: z.unknown() }).nullish(), error: error.nullish(), status },
    (item) => toolResult(item.error?.message ?? textOf(item.result?.content), item.status !== "completed"),
  ),
  on("error", error.shape, (item) => note(item.message)),
);

const readEvent = readers(
  on("item.started", { item: z.unknown() }, ({ item }) => readStart(item)),
  on("item.completed", { item: z.unknown() }, ({ item }) => readEnd(item)),
  on("turn.failed", { error }, (event) => note(event.error.message)),
);
