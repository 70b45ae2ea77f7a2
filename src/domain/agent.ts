import { resolve } from "node:path";
import { z } from "zod";
import { modelIdSchema, modelSchema } from "./model.ts";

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
export type AgentOption = keyof typeof optionsSchema.shape;
export const AGENT_OPTIONS = optionsSchema.keyof().options;

const engineSchema = modelSchema.extend({
  kind: z
    .string({
      error: ({ input }) => (input === undefined ? "is missing; expected claude-code or another agent" : undefined),
    })
    .describe("Such as claude-code, codex, gemini, opencode, builtin or command."),
  allowModels: z
    .array(z.union([modelIdSchema, modelSchema], { error: "expected a model id, or keys such as { model, baseUrl }" }))
    .optional()
    .describe("Further models that it may call, for subagents or fallbacks."),
  effort: optionsSchema.shape.effort,
});

const fieldsSchema = engineSchema.extend({
  ...optionsSchema.shape,
  engines: z.array(engineSchema).optional().describe("Other agent CLIs that it may run from its shell."),
});
/** An agent without steps: one run of one program. */
export type SingleAgent = z.infer<typeof fieldsSchema>;

const stepSchema = z.strictObject({
  prompt: z.string().describe("`{prompt}` stands for the task's prompt, and `{answer}` for the last step's answer."),
  agent: fieldsSchema.optional().describe("Default: the arm's own."),
});

/** The shape alone, so that a record can be read without its agent's module. See also `usableAgentSchema`. */
export const agentSchema = fieldsSchema.extend({
  steps: z.array(stepSchema).min(1).optional().describe("Several runs in one workspace."),
});
export type AgentSpec = z.infer<typeof agentSchema>;

/** What runs, in order. An agent without `steps` is one step with the task's prompt. */
export function stepsOf({ steps = [{ prompt: "{prompt}" }], ...own }: AgentSpec) {
  return steps.map(({ prompt, agent = own }) => ({ prompt, agent }));
}

/** Every program that an agent may run: those of its steps, and their engines. */
export const programsOf = (agent: AgentSpec): SingleAgent[] =>
  stepsOf(agent).flatMap(({ agent: { engines = [], ...own } }) => [own, ...engines]);

/** Makes the paths on this machine absolute. They were written relative to `home`. */
export function withAgentPaths(agent: AgentSpec, home: string): AgentSpec {
  return mapAgents(agent, (single) => mapPaths(single, (path) => resolve(home, path)));
}

/** Changes an agent and those of its steps and its engines alike. */
export function mapAgents({ steps, ...own }: AgentSpec, change: (agent: SingleAgent) => SingleAgent): AgentSpec {
  const changed = steps?.map((step) => (step.agent ? { ...step, agent: mapAgents(step.agent, change) } : step));
  const engines = own.engines?.map((engine) => change(engine));
  return { ...change(own), ...(engines && { engines }), ...(changed && { steps: changed }) };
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

/** Whether it answers in one turn, and so cannot open files. */
export const isOneTurn = ({ tools }: AgentSpec): boolean => tools === false;
