import { z } from "zod";
import type { SingleAgent } from "../../domain/agent.ts";
import type { Mount } from "../../domain/environment.ts";
import { isInside, WORKSPACE } from "../../domain/paths.ts";
import { apiOf } from "../../gateway/providers.ts";
import {
  type Adapter,
  type AgentLaunch,
  type InSandbox,
  mcpServers,
  pluginMounts,
  type ReadEvent,
  type StreamEvent,
} from "../adapter.ts";
import { message, note, on, readers, textOf, toolCall, toolResult } from "../events.ts";

/** The tools that it is offered. The rest need the web, a terminal or a person. */
const TOOLS = {
  Bash: "run",
  Read: "read",
  Edit: "edit",
  Write: "edit",
  NotebookEdit: "edit",
  Glob: "search",
  Grep: "search",
  Skill: "skill",
  Agent: "other",
  Task: "other",
  TodoWrite: "other",
} as const;

export const claudeCode: Adapter = {
  api: "anthropic",
  options: ["effort", "system", "plugins", "mcp", "block", "maxTokens"],
  problems: ({ model, effort }) => ({ effort: effort && effortProblem(model, effort) }),
  skillFolders: [".claude/skills"],
  instructionFiles: ["CLAUDE.md", ".claude/CLAUDE.md"],
  alsoReads: ["**/AGENTS.md", ".claude/{rules,commands,agents}/**"],
  settings: [".claude/*.json", ".mcp.json"],
  namesModels: [".claude/settings.json", ".claude/{agents,commands}/**/*.md", ".claude/skills/*/SKILL.md"],
  program: {
    bin: "claude",
    npmPackage: "@anthropic-ai/claude-code",
    native: `@anthropic-ai/claude-code-linux-${process.arch}/claude`,
    userSetup: ["~/.claude", "~/.claude.json", "/etc/claude-code", "/.claude", "/CLAUDE.md"],
  },
  launch,
  events,
};

const EFFORTS = ["low", "medium", "high", "xhigh", "max"];
const WITHOUT_EFFORT = /claude-(3-|(haiku|sonnet)-4-5|(sonnet|opus)-4(-[01]\b|-\d{8}|$))/;

/** It drops such an effort without a word. The other agents send it on, and the provider judges it. */
function effortProblem(model: string, effort: string): string | false {
  if (!EFFORTS.includes(effort)) return `expected one of ${EFFORTS.join(", ")}`;
  if (WITHOUT_EFFORT.test(model)) return `Claude Code sends no effort for ${model}; remove it`;
  return effort === "xhigh" && /claude-\w+-4-[56]/.test(model) && `Claude Code lowers xhigh to high for ${model}`;
}

function launch(agent: SingleAgent, prompt: string, sandbox: InSandbox): AgentLaunch {
  const { gatewayUrl, apiKey, home, furtherModels, isProposer } = sandbox;
  const { model, effort, system, maxTokens } = agent;
  const models = [model, ...furtherModels.flatMap((each) => (apiOf(each) === "anthropic" ? each.model : []))];
  // A repository's `env` ranks above the process's, and below these.
  const env = {
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
    CLAUDE_CODE_DISABLE_BUNDLED_SKILLS: "1",
    DISABLE_AUTOUPDATER: "1",
    // Otherwise it drops the effort for a model that it does not know to take one, or takes the repository's.
    ...(effort && { CLAUDE_CODE_ALWAYS_ENABLE_EFFORT: "1", CLAUDE_CODE_EFFORT_LEVEL: "" }),
    // The gateway waits for the provider and retries; the trial's time cap is the only deadline.
    CLAUDE_CODE_MAX_RETRIES: "2",
    API_TIMEOUT_MS: "3600000",
    ...(maxTokens && { CLAUDE_CODE_MAX_OUTPUT_TOKENS: String(maxTokens) }),
  };
  const settings = {
    env,
    // A subagent, skill or fallback that names any other model stays on the arm's own.
    availableModels: models,
    // A repository that uses a cloud may rename the models for it.
    modelOverrides: Object.fromEntries(models.map((id) => [id, id])),
  };
  const engineArgv = [
    `--model=${model}`,
    `--settings=${home}/settings.json`,
    ...(effort ? [`--effort=${effort}`] : []),
  ];
  return {
    argv: [
      ...engineArgv,
      ...["--print", "--output-format=stream-json", "--verbose", "--no-session-persistence"],
      ...["--dangerously-skip-permissions", `--tools=${Object.keys(TOOLS).join(",")}`],
      // The user's scope is empty here, so a proposer gets no CLAUDE.md, rule, skill, subagent, hook or server.
      `--setting-sources=${isProposer ? "user" : "project"}`,
      `--mcp-config=${JSON.stringify({ mcpServers: mcpServers(agent) })}`,
      ...pluginMounts(agent).map(({ to }) => `--plugin-dir=${to}`),
      ...(system ? [`--append-system-prompt-file=${home}/system.md`] : []),
    ],
    engineArgv,
    stdin: prompt,
    homeFiles: { "settings.json": JSON.stringify(settings), ...(system && { "system.md": system }) },
    env: {
      ...env,
      ...modelVariables(model, models),
      ANTHROPIC_BASE_URL: gatewayUrl,
      ANTHROPIC_API_KEY: apiKey,
      // It then ignores any base URL, cloud, proxy or key helper in a repository's settings.
      CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST: "1",
      CLAUDE_CONFIG_DIR: `${home}/.claude`,
      // Without this it will not skip permissions as root, as it is in some containers.
      IS_SANDBOX: "1",
    },
  };
}

const FAMILIES = ["haiku", "sonnet", "opus", "fable"];

/** Subagents and side calls ask for a family. It stands for the first allowed model of that family, or the arm's own. */
function modelVariables(own: string, allowed: string[]): Record<string, string> {
  const aliases = FAMILIES.map((family) => [
    `ANTHROPIC_DEFAULT_${family.toUpperCase()}_MODEL`,
    allowed.find((id) => id.includes(family)) ?? own,
  ]);
  // `availableModels` alone lets through what a repository adds to it, and any id that starts with a listed one.
  const forced = allowed.length === 1 && { CLAUDE_CODE_SUBAGENT_MODEL: own, CLAUDE_CODE_SUBAGENT_MODEL_FORCE: "1" };
  return { ...Object.fromEntries(aliases), ...forced };
}

const readText = on("text", { text: z.string() }, ({ text }) => message(text));
const readCall = on("tool_use", { name: z.string(), input: z.unknown() }, ({ name, input }) =>
  toolCall(TOOLS, name, input),
);
const readResult = on("tool_result", { content: z.unknown().optional(), is_error: z.boolean().optional() }, (block) =>
  toolResult(textOf(block.content), block.is_error === true),
);

const turn = {
  message: z.object({ model: z.string().optional(), content: z.array(z.unknown()) }),
  parent_tool_use_id: z.string().nullish(),
};
const initSchema = z.object({
  subtype: z.literal("init"),
  plugins: z.array(z.object({ name: z.string(), path: z.string() })).default([]),
  mcp_servers: z
    .array(z.object({ name: z.string(), status: z.string().optional(), source: z.string().optional() }))
    .default([]),
});

function events(agent: SingleAgent): ReadEvent {
  // Once the model has acted, its commands could forge an event, and turn a failure into a fault.
  let acted = false;
  return readers(
    on("system", initSchema.shape, (init) => (acted ? [] : checkSetup(init, agent))),
    on("assistant", turn, ({ message: { model, content }, parent_tool_use_id: inSubagent }) => {
      acted = true;
      // The CLI words its own errors as messages of a model named <synthetic>.
      if (model === "<synthetic>") return [];
      return content.flatMap(inSubagent ? readCall : readers(readText, readCall));
    }),
    on("user", turn, ({ message: { content } }) => content.flatMap(readResult)),
    on(
      "result",
      { is_error: z.literal(true), result: z.string().optional(), errors: z.array(z.string()).default([]) },
      ({ result, errors }) => note(result ?? errors.join("\n")),
    ),
  );
}

const USER_SCOPES = ["user", "local", "enterprise", "managed", "claudeai"];

/** Compares what the CLI says that it loaded with what the arm and the workspace hold. */
function checkSetup({ plugins, mcp_servers: servers }: z.infer<typeof initSchema>, agent: SingleAgent): StreamEvent[] {
  const mounts = pluginMounts(agent);
  // Without a sandbox, a plugin stays where it is.
  const holds = ({ from, to }: Mount, path: string): boolean => isInside(to, path) || isInside(from, path);
  const isGiven = (path: string): boolean =>
    path === "builtin" || isInside(WORKSPACE, path) || mounts.some((mount) => holds(mount, path));
  const problems = [
    ...plugins.filter(({ path }) => !isGiven(path)).map(({ name }) => `loaded your own plugin ${name}`),
    ...servers
      .filter(({ source = "" }) => USER_SCOPES.includes(source))
      .map(({ name }) => `loaded your own MCP server ${name}`),
    ...mounts
      .filter((mount) => !plugins.some(({ path }) => holds(mount, path)))
      .map(({ from }) => `could not load the plugin ${from}`),
    ...servers
      .filter(({ name, status }) => agent.mcp?.[name] && status === "failed")
      .map(({ name }) => `could not start the MCP server ${name}`),
  ];
  return problems.length > 0 ? [{ type: "invalid", text: `Claude Code ${problems.join(", and ")}.` }] : [];
}
