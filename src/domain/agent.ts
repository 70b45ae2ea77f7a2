import { z } from "zod";
import { modelSchema } from "./model.ts";

export const AGENT_KINDS = ["claude-code", "codex", "gemini", "opencode", "builtin", "command"] as const;
export type AgentKind = (typeof AGENT_KINDS)[number];

const singleAgentSchema = modelSchema.extend({
  kind: z.enum(AGENT_KINDS),
  command: z.array(z.string()).min(1).optional().describe("For `command`: the program and its arguments."),
  effort: z.string().optional().describe("Reasoning effort, in the agent's own words."),
  system: z.string().optional().describe("Text added to the system prompt."),
  tools: z.boolean().optional().describe("For `builtin`: false answers in one turn, without tools."),
});

const stepSchema = z.strictObject({
  prompt: z.string().describe("`{prompt}` stands for the task's prompt, and `{answer}` for the last step's answer."),
  agent: singleAgentSchema.optional().describe("Default: the arm's own."),
});

export const agentSchema = singleAgentSchema.extend({
  steps: z.array(stepSchema).min(1).optional().describe("Several runs in one workspace."),
});
export type AgentSpec = z.infer<typeof agentSchema>;
