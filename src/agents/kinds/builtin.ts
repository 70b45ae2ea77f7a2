import { z } from "zod";
import { apiOf, speaksResponses } from "../../gateway/providers.ts";
import type { BuiltinJob } from "../../guest/builtin/prompt.ts";
import { GUEST } from "../../sandbox/sandbox.ts";
import type { Adapter } from "../adapter.ts";
import { message, note, on, readers, toolCall, toolResult } from "../events.ts";

const skillFolders = [".agents/skills", ".claude/skills"];
const instructionFiles = ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md"];

const TOOLS = { bash: "run", read_file: "read", write_file: "edit", edit_file: "edit", load_skill: "skill" } as const;

/** evolve's own small tool loop, in src/guest. */
export const builtin: Adapter = {
  options: ["effort", "system", "block", "tools", "maxTokens", "temperature"],
  problems: (agent) => ({
    provider:
      apiOf(agent) === "gemini" &&
      "the builtin agent speaks to anthropic and openai endpoints; for Gemini, set `provider: openai` and the `baseUrl` of its compatible API",
  }),
  skillFolders,
  instructionFiles,
  // Raise this with any change to its requests or tools: older trials then stop counting as history.
  program: "builtin 1",
  launch(agent, prompt, { gatewayUrl, apiKey, node, isProposer }) {
    const { model, effort, system, tools = true, maxTokens, temperature } = agent;
    const api = apiOf(agent) === "anthropic" ? "anthropic" : speaksResponses(agent) ? "responses" : "openai";
    const settings = { model, effort, system, tools, maxTokens, temperature };
    const loads = isProposer ? { skillFolders: [], instructionFiles: [] } : { skillFolders, instructionFiles };
    const job: BuiltinJob = { ...settings, ...loads, prompt, url: gatewayUrl, key: apiKey };
    return { argv: [node, `${GUEST}/builtin-${api}.mjs`], stdin: JSON.stringify(job) };
  },
  events: () =>
    readers(
      on("message", { text: z.string() }, ({ text }) => message(text)),
      on("call", { name: z.string(), input: z.unknown() }, ({ name, input }) => toolCall(TOOLS, name, input)),
      on("result", { text: z.string(), failed: z.boolean() }, ({ text, failed }) => toolResult(text, failed)),
      on("cut", {}, () => [{ type: "cut" }, ...note("The reply was cut short by the limit on its tokens.")]),
      on("note", { text: z.string() }, ({ text }) => note(text)),
    ),
};
