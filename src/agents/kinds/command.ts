import type { Adapter } from "../adapter.ts";

/** Any program: the prompt is its stdin, and its stdout is its answer. */
export const command: Adapter = {
  options: ["command", "block"],
  problems: (agent) => ({ command: !agent.command && 'is missing; for example [sh, -c, "..."]' }),
  skillFolders: [],
  instructionFiles: [],
  program: "command",
  launch: (agent, prompt, { gatewayUrl, apiKey }) => ({
    argv: agent.command ?? [],
    stdin: prompt,
    env: {
      EVOLVE_MODEL: agent.model,
      ANTHROPIC_BASE_URL: gatewayUrl,
      ANTHROPIC_API_KEY: apiKey,
      OPENAI_BASE_URL: `${gatewayUrl}/v1`,
      OPENAI_API_KEY: apiKey,
      GOOGLE_GEMINI_BASE_URL: gatewayUrl,
      GEMINI_API_KEY: apiKey,
    },
  }),
};
