import { agentPaths } from "../../agents/layout.ts";
import { type AgentKind, abilitiesOf } from "../../domain/agent.ts";
import type { Host } from "../../domain/project.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { keyVariableOf } from "../../gateway/providers.ts";

export interface ChosenAgent {
  kind: AgentKind;
  model: string;
}

/** Each has a built-in price, so that the dollar cap can be kept. */
const MODELS = { anthropic: "claude-sonnet-4-6", openai: "gpt-5.5", gemini: "gemini-3.1-pro-preview" };

/** Of the installed agents, the one that the repository's files are written for, and then one that has its key. */
export function chooseAgent(kinds: AgentKind[], files: string[], env: Host["env"]): ChosenAgent {
  const hasKey = (model: string): number => Number(Boolean(env[keyVariableOf({ model }) ?? ""]?.trim()));
  const ranked = kinds.flatMap(choicesFor).map((agent) => {
    const reads = pathMatcher(agentPaths(agent));
    return { agent, files: files.filter((path) => reads(path)).length };
  });
  const [best] = ranked.sort((a, b) => b.files - a.files || hasKey(b.agent.model) - hasKey(a.agent.model));
  return best?.agent ?? chooseAgent(["builtin"], [], env);
}

function choicesFor(kind: AgentKind): ChosenAgent[] {
  const { api } = abilitiesOf(kind);
  const speaks = (provider: string): boolean => (api ? provider === api : kind !== "builtin" || provider !== "gemini");
  return Object.entries(MODELS).flatMap(([provider, model]) => (speaks(provider) ? [{ kind, model }] : []));
}
