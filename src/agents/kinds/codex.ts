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
  namesModels: [".codex/config.toml", ".codex/agents/**/*.toml"],
  // At `project_doc_max_bytes`, which is 32,768 unless the repository sets it.
  cutsInstructions: true,
  program: {
    bin: "codex",
    npmPackage: "@openai/codex",
    alwaysLoads: [".codex/config.toml"],
    userSetup: ["~/.agents", "~/.codex/skills", "~/.codex/plugins", "~/.codex/AGENTS.md", "/etc/codex"],
  },
  launch,
  events: () => readEvent,
};

/** It reads a repository's settings only in a folder that is trusted by its real path, which an image may choose. */
const TRUST = `printf '\\n[projects."%s"]\\ntrust_level = "trusted"\\n' "$(git rev-parse --show-toplevel 2>/dev/null || pwd -P)"`;

/** Otherwise a repository's hooks wait for a person's review. Codex warns of this flag in every run. */
const RUN_HOOKS = "--dangerously-bypass-hook-trust";

function launch(agent: SingleAgent, prompt: string, { gatewayUrl, apiKey, home, isProposer }: InSandbox): AgentLaunch {
  const { model, effort, system, skillDescriptions } = agent;
  // A repository's settings rank above config.toml, and below the command line.
  const pinned = {
    model,
    model_reasoning_effort: effort,
    developer_instructions: system,
    // A login shell would take PATH from an image's /etc/profile, without the arm's folders.
    allow_login_shell: false,
    // The gateway refuses both, and sets the tier itself.
    web_search: "disabled",
    service_tier: "default",
    "features.plugins": false,
    "features.apps": false,
    "features.unbounded_connection_retries": false,
    "features.omit_skill_descriptions": skillDescriptions === undefined ? undefined : !skillDescriptions,
  };
  const config = {
    model_provider: "evolve",
    check_for_update_on_startup: false,
    analytics: { enabled: false },
    feedback: { enabled: false },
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
  const pins = Object.entries(pinned).flatMap(([key, value]) =>
    value === undefined ? [] : `--config=${key}=${JSON.stringify(value)}`,
  );
  // Its own sandbox cannot start inside evolve's.
  const engineArgv = [...pins, "--dangerously-bypass-approvals-and-sandbox"];
  const hooks = isProposer ? [] : [RUN_HOOKS];
  return {
    argv: [...engineArgv, "exec", "--json", "--ephemeral", "--skip-git-repo-check", ...hooks, "-"],
    engineArgv,
    prepare: isProposer ? undefined : `${TRUST} >> ${home}/.codex/config.toml`,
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
  on("error", error.shape, (item) => (item.message.includes(RUN_HOOKS) ? [] : note(item.message))),
);

const readEvent = readers(
  on("item.started", { item: z.unknown() }, ({ item }) => readStart(item)),
  on("item.completed", { item: z.unknown() }, ({ item }) => readEnd(item)),
  on("turn.failed", { error }, (event) => note(event.error.message)),
);
