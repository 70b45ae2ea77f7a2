import { GATEWAY_URL } from "../../sandbox/sandbox.ts";
import { type Adapter, DUMMY_KEY } from "../adapter.ts";

/** Any program: the prompt is its stdin, and its stdout is its answer. */
export const command: Adapter = {
  skillFolders: [],
  instructionFiles: [],
  program: "command",
  launch: (agent, prompt) => ({
    argv: agent.command ?? [],
    stdin: prompt,
    env: {
      EVOLVE_MODEL: agent.model,
      ANTHROPIC_BASE_URL: GATEWAY_URL,
      ANTHROPIC_API_KEY: DUMMY_KEY,
      OPENAI_BASE_URL: `${GATEWAY_URL}/v1`,
      OPENAI_API_KEY: DUMMY_KEY,
      GOOGLE_GEMINI_BASE_URL: GATEWAY_URL,
      GEMINI_API_KEY: DUMMY_KEY,
    },
  }),
};
