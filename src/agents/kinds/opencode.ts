import { z } from "zod";
import type { SingleAgent } from "../../domain/agent.ts";
import type { Model } from "../../domain/model.ts";
import { apiOf, speaksResponses } from "../../gateway/providers.ts";
import { type Adapter, type AgentLaunch, type InSandbox, serversConnect } from "../adapter.ts";
import { message, note, on, readers, toolCall, toolResult } from "../events.ts";

export const opencode: Adapter = {
  options: ["effort", "system", "mcp", "block", "maxTokens", "temperature"],
  skillFolders: [".agents/skills", ".claude/skills", ".opencode/skills"],
  instructionFiles: ["AGENTS.md", "CLAUDE.md"],
  alsoReads: [".opencode/{agent,agents}/**"],
  settings: ["opencode.json{,c}", ".opencode"],
  namesModels: ["opencode.json{,c}", ".opencode/opencode.json{,c}", ".opencode/{agent,agents}/**/*.md"],
  // It cuts a tool's output at 50 KiB, tags included.
  skillBytes: 51_000,
  program: {
    bin: "opencode",
    npmPackage: "opencode-ai",
    native: `opencode-linux-${process.arch === "x64" ? "x64-baseline" : process.arch}/bin/opencode`,
    helpers: { rg: "ripgrep" },
    leftoverFile: ".opencode/.gitignore",
    // Its read tool adds those of the folders above the file.
    alwaysLoads: ["AGENTS.md", "CLAUDE.md"],
    userSetup: ["~/.agents", "~/.claude", "~/.opencode", "~/.config/opencode", "/etc/opencode"],
  },
  launch,
  conditions: serversConnect,
  events: () => readEvent,
};

/** OpenCode's own name for each provider, the client that it has built in for it, and that client's word for effort. */
const CLIENTS = {
  anthropic: { id: "anthropic", npm: "@ai-sdk/anthropic", path: "/v1", variant: (effort: string) => ({ effort }) },
  gemini: {
    id: "google",
    npm: "@ai-sdk/google",
    path: "/v1beta",
    variant: (thinkingLevel: string) => ({ thinkingConfig: { thinkingLevel } }),
  },
  openai: {
    id: "openai",
    npm: "@ai-sdk/openai",
    path: "/v1",
    variant: (reasoningEffort: string) => ({ reasoningEffort }),
  },
};
const COMPATIBLE = { ...CLIENTS.openai, id: "evolve", npm: "@ai-sdk/openai-compatible" };

function clientFor(agent: Model): typeof COMPATIBLE | (typeof CLIENTS)[keyof typeof CLIENTS] {
  const api = apiOf(agent);
  if (api === "anthropic" || api === "gemini") return CLIENTS[api];
  return speaksResponses(agent) ? CLIENTS.openai : COMPATIBLE;
}

function launch(agent: SingleAgent, prompt: string, sandbox: InSandbox): AgentLaunch {
  const { home, isProposer } = sandbox;
  const { model, effort, system, maxTokens, temperature, mcp = {} } = agent;
  const { id, variant } = clientFor(agent);
  // It drops a variant or a temperature that its catalogue does not list for the model, so the arm's are declared.
  const declared = {
    ...(effort && { variants: { [effort]: variant(effort) } }),
    ...(temperature !== undefined && { temperature: true }),
  };
  const servers = Object.entries(mcp).map(([name, { command, env }]) => [
    name,
    { type: "local", command, environment: env },
  ]);
  const config = {
    autoupdate: false,
    share: "disabled",
    snapshot: false,
    model: `${id}/${model}`,
    small_model: `${id}/${model}`,
    provider: providersFor(agent, declared, sandbox),
    agent: { build: { temperature } },
    permission: { webfetch: "deny", websearch: "deny" },
    instructions: system ? [`${home}/system.md`] : [],
    mcp: Object.fromEntries(servers),
  };
  return {
    argv: [
      ...["run", "--format=json", `--model=${id}/${model}`, "--auto", "--pure", "--title=trial"],
      ...(effort ? [`--variant=${effort}`] : []),
    ],
    stdin: prompt,
    homeFiles: system ? { "system.md": system } : {},
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      ...(isProposer && { OPENCODE_DISABLE_PROJECT_CONFIG: "1", OPENCODE_DISABLE_EXTERNAL_SKILLS: "1" }),
      ...(maxTokens && { OPENCODE_EXPERIMENTAL_OUTPUT_TOKEN_MAX: String(maxTokens) }),
    },
  };
}

type Provider = { npm: string; options: object; models: Record<string, object> };

/** Leads every model that the arm allows or the workspace names, as `provider/id`, to the gateway. */
function providersFor(agent: SingleAgent, declared: object, sandbox: InSandbox): Record<string, Provider> {
  const { gatewayUrl, apiKey, furtherModels, namedModels } = sandbox;
  const allowed = [agent, ...furtherModels];
  const providers = new Map<string, Provider>();
  const add = (name: string, id: string): void => {
    const wanted = allowed.find(({ model }) => model === id) ?? agent;
    // A built-in provider keeps its own API. If the arm's model has another, the gateway refuses and names the fix.
    const client = Object.values(CLIENTS).find((each) => each.id === name) ?? clientFor(wanted);
    const sent = client === clientFor(wanted) ? wanted.model : id;
    const models = { ...providers.get(name)?.models, [id]: sent === agent.model ? { id: sent, ...declared } : {} };
    providers.set(name, { npm: client.npm, options: { baseURL: gatewayUrl + client.path, apiKey }, models });
  };
  for (const each of allowed) add(clientFor(each).id, each.model);
  for (const [name = "", ...id] of namedModels.map((named) => named.split("/"))) if (id[0]) add(name, id.join("/"));
  return Object.fromEntries(providers);
}

const TOOLS = {
  bash: "run",
  read: "read",
  write: "edit",
  edit: "edit",
  apply_patch: "edit",
  glob: "search",
  grep: "search",
  list: "search",
  question: "ask",
  skill: "skill",
} as const;

const state = z.object({
  status: z.string(),
  input: z.unknown(),
  output: z.string().optional(),
  error: z.string().optional(),
  metadata: z.object({ exit: z.unknown().optional() }).optional(),
});
const error = z.object({ name: z.string(), data: z.object({ message: z.string().optional() }).optional() });

const patchSchema = z.object({ patchText: z.string() });

/** A patch counts as one edit for each file in it, as it does with Codex. */
function callsIn(input: unknown): unknown[] {
  const parts =
    patchSchema
      .safeParse(input)
      .data?.patchText.split(/^(?=\*\*\* \w+ File: )/m)
      .slice(1) ?? [];
  return parts.length > 0 ? parts.map((patch) => ({ path: / File: (.*)/.exec(patch)?.[1], patch })) : [input];
}

const readEvent = readers(
  on("text", { part: z.object({ text: z.string() }) }, ({ part }) => message(part.text)),
  on("tool_use", { part: z.object({ tool: z.string(), state }) }, ({ part: { tool, state } }) => [
    ...callsIn(state.input).flatMap((input) => toolCall(TOOLS, tool, input)),
    ...toolResult(state.output ?? state.error ?? "", state.status !== "completed" || Boolean(state.metadata?.exit)),
  ]),
  on("error", { error }, (event) => note(event.error.data?.message ?? event.error.name)),
);
