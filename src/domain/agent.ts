import { resolve } from "node:path";
import { z } from "zod";
import { modelSchema, type Provider } from "./model.ts";

/** Each kind of agent, the options that it can honour, and the one API that it speaks, if it speaks only one. */
const KINDS = {
  "claude-code": { api: "anthropic", options: ["effort", "system", "plugins", "mcp", "block", "maxTokens"] },
  codex: { api: "openai", options: ["effort", "system", "mcp", "block", "skillDescriptions"] },
  gemini: { api: "gemini", options: ["effort", "system", "plugins", "mcp", "block", "maxTokens", "temperature"] },
  opencode: { options: ["effort", "system", "mcp", "block", "maxTokens", "temperature"] },
  builtin: { options: ["effort", "system", "block", "tools", "maxTokens", "temperature"] },
  command: { options: ["command", "block"] },
} satisfies Record<string, Abilities>;

interface Abilities {
  api?: Provider;
  options: Option[];
}

export type AgentKind = keyof typeof KINDS;
export const AGENT_KINDS = Object.keys(KINDS) as [AgentKind, ...AgentKind[]];
export const abilitiesOf = (kind: AgentKind): Abilities => KINDS[kind];

const argvSchema = z
  .array(z.string(), {
    error: ({ input }) => (input === undefined ? undefined : 'expected a list, such as [sh, -c, "..."]'),
  })
  .min(1);

const mcpServerSchema = z.strictObject({
  command: argvSchema.describe("The server's program and its arguments, inside the sandbox."),
  from: z.string().optional().describe("A folder on this machine, mounted read-only at /opt/mcp/<name>."),
  env: z.record(z.string(), z.string()).optional(),
});

const optionsSchema = z.object({
  command: argvSchema.optional().describe("For `command`: the program and its arguments."),
  effort: z
    .string()
    .regex(/^\w+$/, "expected one word, such as low or high")
    .optional()
    .describe("Reasoning effort, in the agent's own words."),
  system: z.string().optional().describe("Text added to the system prompt."),
  plugins: z.array(z.string()).optional().describe("Folders of Claude Code plugins or Gemini CLI extensions."),
  mcp: z
    .record(z.string().regex(/^[a-z][\w-]*$/i), mcpServerSchema)
    .optional()
    .describe("MCP servers that speak over stdio, by name."),
  block: z
    .array(z.string().regex(/^\w[\w.+-]*( \S+)*$/, 'expected a program\'s name, such as "curl" or "git push"'))
    .optional()
    .describe("Commands that the agent is refused, such as `curl` or `git push`."),
  tools: z.boolean().optional().describe("For `builtin`: false answers in one turn, without tools."),
  maxTokens: z.int().positive().optional().describe("The most tokens in one reply."),
  temperature: z.number().min(0).max(2).optional(),
  skillDescriptions: z
    .boolean()
    .optional()
    .describe("For `codex`: list skills with their descriptions, or by name and path alone. Default: as Codex does."),
});
type Option = keyof typeof optionsSchema.shape;

const fieldsSchema = modelSchema.extend({ kind: z.enum(AGENT_KINDS), ...optionsSchema.shape });
/** An agent without steps: one run of one program. */
export type SingleAgent = z.infer<typeof fieldsSchema>;

const stepSchema = z.strictObject({
  prompt: z.string().describe("`{prompt}` stands for the task's prompt, and `{answer}` for the last step's answer."),
  agent: fieldsSchema.superRefine(checkOptions).optional().describe("Default: the arm's own."),
});

export const agentSchema = fieldsSchema
  .extend({ steps: z.array(stepSchema).min(1).optional().describe("Several runs in one workspace.") })
  .superRefine(checkOptions);
export type AgentSpec = z.infer<typeof agentSchema>;

function checkOptions(agent: SingleAgent, context: z.RefinementCtx): void {
  for (const [key, message] of [...unhonoured(agent), ...misfits(agent)]) {
    context.addIssue({ code: "custom", path: [key], message });
  }
}

type OptionProblem = [key: keyof SingleAgent, message: string];

function* unhonoured(agent: SingleAgent): Generator<OptionProblem> {
  for (const option of optionsSchema.keyof().options) {
    const able = AGENT_KINDS.filter((kind) => abilitiesOf(kind).options.includes(option));
    if (agent[option] === undefined || able.includes(agent.kind)) continue;
    yield [
      option,
      `the ${agent.kind} agent cannot honour "${option}"; remove it, or use one that can: ${able.join(", ")}`,
    ];
  }
}

// Claude Code drops any other effort without a word. The other agents send it on, and the provider judges it.
const CLAUDE_EFFORTS = ["low", "medium", "high", "xhigh", "max"];
const CLAUDE_WITHOUT_EFFORT = /claude-(3-|(haiku|sonnet)-4-5|(sonnet|opus)-4(-[01]\b|-\d{8}|$))/;

function* misfits({ kind, model, provider, effort, command }: SingleAgent): Generator<OptionProblem> {
  const { api } = abilitiesOf(kind);
  if (api && provider && provider !== api) yield ["provider", `the ${kind} agent speaks only to ${api} endpoints`];
  if (kind === "builtin" && (provider ? provider === "gemini" : model.startsWith("gemini-"))) {
    yield [
      "provider",
      "the builtin agent speaks to anthropic and openai endpoints; for Gemini, set `provider: openai` and the `baseUrl` of its compatible API",
    ];
  }
  if (kind === "command" && !command) yield ["command", 'is missing; for example [sh, -c, "..."]'];
  if (kind !== "claude-code" || !effort) return;
  if (!CLAUDE_EFFORTS.includes(effort)) yield ["effort", `expected one of ${CLAUDE_EFFORTS.join(", ")}`];
  if (CLAUDE_WITHOUT_EFFORT.test(model)) yield ["effort", `Claude Code sends no effort for ${model}; remove it`];
  if (effort === "xhigh" && /claude-\w+-4-[56]/.test(model))
    yield ["effort", `Claude Code lowers xhigh to high for ${model}`];
}

/** What runs, in order. An agent without `steps` is one step with the task's prompt. */
export function stepsOf({ steps = [{ prompt: "{prompt}" }], ...own }: AgentSpec): AgentStep[] {
  return steps.map(({ prompt, agent = own }) => ({ prompt, agent }));
}

interface AgentStep {
  prompt: string;
  agent: SingleAgent;
}

/** Makes the paths on this machine absolute. They were written relative to `home`. */
export function withAgentPaths(agent: AgentSpec, home: string): AgentSpec {
  return mapAgents(agent, (single) => mapPaths(single, (path) => resolve(home, path)));
}

/** Changes an agent and those of its steps alike. */
export function mapAgents({ steps, ...own }: AgentSpec, change: (agent: SingleAgent) => SingleAgent): AgentSpec {
  const changed = steps?.map((step) => (step.agent ? { ...step, agent: change(step.agent) } : step));
  return { ...change(own), ...(changed && { steps: changed }) };
}

export function mapPaths(agent: SingleAgent, change: (path: string) => string): SingleAgent {
  const servers = Object.entries(agent.mcp ?? {}).map(([name, server]) => [
    name,
    server.from === undefined ? server : { ...server, from: change(server.from) },
  ]);
  return {
    ...agent,
    ...(agent.plugins && { plugins: agent.plugins.map(change) }),
    ...(agent.mcp && { mcp: Object.fromEntries(servers) }),
  };
}
