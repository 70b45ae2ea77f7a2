import { basename } from "node:path";
import { z } from "zod";
import type { SingleAgent } from "../../domain/agent.ts";
import {
  type Adapter,
  type AgentLaunch,
  type Condition,
  type InSandbox,
  mcpServers,
  serversConnect,
} from "../adapter.ts";
import { note, on, readers, toolCall, toolResult } from "../events.ts";

export const gemini: Adapter = {
  api: "gemini",
  options: ["effort", "system", "plugins", "mcp", "block", "maxTokens", "temperature"],
  skillFolders: [".agents/skills", ".gemini/skills"],
  instructionFiles: ["GEMINI.md"],
  settings: [".gemini"],
  namesModels: [".gemini/settings.json", ".gemini/agents/*.md"],
  // It cuts a tool's output at 64 KiB, tags included.
  skillBytes: 65_000,
  program: {
    bin: "gemini",
    npmPackage: "@google/gemini-cli",
    pluginManifest: "gemini-extension.json",
    // `context.fileName` only adds names, and a repository's settings rank above ours.
    alwaysLoads: ["GEMINI.md", ".gemini/settings.json"],
    userSetup: ["~/.agents", "~/.gemini/skills", "~/.gemini/extensions", "~/.gemini/agents", "/etc/gemini-cli"],
  },
  launch,
  conditions: (agent) => [...keepsOptions(agent), ...serversConnect(agent)],
  events: () => readEvent,
};

function launch(agent: SingleAgent, prompt: string, sandbox: InSandbox): AgentLaunch {
  const { gatewayUrl, apiKey, home, readable, furtherModels, namedModels, isProposer } = sandbox;
  const { model, effort, system, maxTokens, temperature, plugins = [] } = agent;
  const thinkingConfig =
    effort && (/^\d+$/.test(effort) ? { thinkingBudget: Number(effort) } : { thinkingLevel: effort.toUpperCase() });
  const generateContentConfig = { thinkingConfig, temperature, maxOutputTokens: maxTokens };
  const allowed = furtherModels.map((each) => each.model);
  const routes = [...allowed, ...namedModels].map((id) => ({
    match: { model: id },
    modelConfig: { model: allowed.includes(id) ? id : model },
  }));
  const settings = {
    security: { auth: { selectedType: "gemini-api-key" } },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 2 },
    // Loop detection calls a second model; the gateway's turn cap does its job.
    model: { disableLoopDetection: true },
    // Its subagents and side calls, such as fixing an edit, name other models, which the gateway would refuse.
    agents: { overrides: { codebase_investigator: { modelConfig: { model } }, cli_help: { modelConfig: { model } } } },
    modelConfigs: {
      customOverrides: [
        { match: { overrideScope: "core" }, modelConfig: { model } },
        ...routes,
        { match: { model }, modelConfig: { generateContentConfig } },
      ],
    },
    tools: { exclude: ["google_web_search", "web_fetch"] },
    context: { includeDirectories: readable },
    mcpServers: mcpServers(agent),
    ...(isProposer && { skills: { enabled: false }, experimental: { enableAgents: false } }),
  };
  return {
    argv: ["--output-format=stream-json", `--model=${model}`, "--approval-mode=yolo"],
    // It passes over a repository's subagents until a person has confirmed each, but not over those in its home.
    prepare: isProposer ? undefined : `[ ! -d .gemini/agents ] || ln -s "$PWD/.gemini/agents" ${home}/.gemini/agents`,
    stdin: prompt,
    env: {
      GOOGLE_GEMINI_BASE_URL: gatewayUrl,
      GEMINI_API_KEY: apiKey,
      GEMINI_MODEL: model,
      GEMINI_CLI_HOME: home,
      GEMINI_CLI_TRUST_WORKSPACE: "true",
      GEMINI_CLI_NO_RELAUNCH: "true",
      // It would hang up after a minute, while the gateway waits for the provider.
      GEMINI_API_HEADERS_TIMEOUT_MS: "3600000",
    },
    homeFiles: { ".gemini/settings.json": JSON.stringify(settings), ...(system && { ".gemini/GEMINI.md": system }) },
    mounts: plugins.map((from) => ({ from, to: `${home}/.gemini/extensions/${basename(from)}` })),
  };
}

/** A repository's list of overrides takes the place of ours, and only a file of root's would rank above it. */
function keepsOptions({ effort, maxTokens, temperature }: SingleAgent): Condition[] {
  if ((effort ?? maxTokens ?? temperature) === undefined) return [];
  const otherwise =
    "modelConfigs.customOverrides in .gemini/settings.json would replace the arm's effort, maxTokens and temperature. Set them in one of the two places.";
  return [{ holds: `! grep -qs '"customOverrides"' .gemini/settings.json`, otherwise }];
}

const TOOLS = {
  run_shell_command: "run",
  read_file: "read",
  read_many_files: "read",
  write_file: "edit",
  replace: "edit",
  glob: "search",
  grep_search: "search",
  list_directory: "search",
  ask_user: "ask",
  activate_skill: "skill",
} as const;
const error = z.object({ message: z.string() });

const readEvent = readers(
  on("message", { role: z.literal("assistant"), content: z.string() }, ({ content }) => [
    { type: "fragment", text: content },
  ]),
  on("tool_use", { tool_name: z.string(), parameters: z.unknown() }, (call) =>
    toolCall(TOOLS, call.tool_name, call.parameters),
  ),
  on("tool_result", { status: z.string(), output: z.string().optional(), error: error.optional() }, (result) =>
    toolResult(result.output || result.error?.message || "", result.status !== "success"),
  ),
  on("error", error.shape, (event) => note(event.message)),
  on("result", { error }, (event) => note(event.error.message)),
);
