import { AGENT_OPTIONS, agentSchema, type SingleAgent } from "../domain/agent.ts";
import type { Model } from "../domain/model.ts";
import { registry } from "../domain/modules.ts";
import { apiOf, PROVIDERS, providerOf } from "../gateway/providers.ts";
import type { Adapter } from "./adapter.ts";
import { builtin } from "./kinds/builtin.ts";
import { claudeCode } from "./kinds/claude-code.ts";
import { codex } from "./kinds/codex.ts";
import { command } from "./kinds/command.ts";
import { gemini } from "./kinds/gemini.ts";
import { opencode } from "./kinds/opencode.ts";

/** The built-in agents, by `kind`. */
export const ADAPTERS = { "claude-code": claudeCode, codex, gemini, opencode, builtin, command };
export const AGENTS = registry<Adapter>("agents", ADAPTERS);
export const adapterOf = AGENTS.get;

export const INSTRUCTION_FILES = new Set(Object.values(ADAPTERS).flatMap(({ instructionFiles }) => instructionFiles));

/** An agent that this process can run as it is written. */
export const usableAgentSchema = agentSchema.superRefine(({ steps = [], ...own }, context) => {
  const report = (problems: Problems, path: PropertyKey[]): void => {
    for (const [key, message] of Object.entries(problems)) {
      if (message) context.addIssue({ code: "custom", path: [...path, key], message });
    }
  };
  const check = (agent: SingleAgent, path: PropertyKey[]): void => {
    report(problemsOf(agent), path);
    for (const [at, model] of (agent.allowModels ?? []).entries()) {
      if (typeof model !== "string") report({ provider: unknownProvider(model) }, [...path, "allowModels", at]);
    }
    for (const [at, engine] of (agent.engines ?? []).entries()) {
      const kind = engineProblem(engine, agent.engines?.slice(0, at) ?? []);
      if (kind) report({ kind }, [...path, "engines", at]);
      else check(engine, [...path, "engines", at]);
    }
  };
  check(own, []);
  for (const [at, { agent }] of steps.entries()) if (agent) check(agent, ["steps", at, "agent"]);
});

/** Whether an agent speaks the API of a model's own provider. */
export const canCall = (kind: string, model: string): boolean =>
  !problemsOf({ kind, model, provider: providerOf({ model }) }).provider;

type Problems = Record<string, string | false | undefined>;

const unknownProvider = ({ provider }: Model): string | false =>
  provider !== undefined && !PROVIDERS.all().has(provider) && PROVIDERS.whyUnknown(provider);

function engineProblem({ kind }: SingleAgent, earlier: SingleAgent[]): string | false {
  const clis = [...AGENTS.all()].flatMap(([name, { program }]) => (typeof program === "string" ? [] : [name]));
  if (!clis.includes(kind)) return `expected an agent CLI: ${clis.join(", ")}`;
  return earlier.some((other) => other.kind === kind) && `${kind} is listed twice; put its other models in allowModels`;
}

function problemsOf(agent: SingleAgent): Problems {
  const { kind, provider } = agent;
  if (!AGENTS.all().has(kind)) return { kind: AGENTS.whyUnknown(kind) };
  if (unknownProvider(agent)) return { provider: unknownProvider(agent) };
  const adapter = adapterOf(kind);
  const { api, options } = adapter;
  const problems = { ...adapter.problems?.(agent) };
  if (api && provider && apiOf(agent) !== api) problems.provider = `the ${kind} agent speaks only to ${api} endpoints`;
  for (const option of AGENT_OPTIONS.filter((each) => agent[each] !== undefined && !options.includes(each))) {
    const able = [...AGENTS.all()].flatMap(([name, other]) => (other.options.includes(option) ? [name] : []));
    problems[option] =
      `the ${kind} agent cannot honour "${option}"; remove it, or use one that can: ${able.join(", ")}`;
  }
  return problems;
}
