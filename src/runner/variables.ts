import { modelsOf } from "../agents/version.ts";
import { type AgentSpec, programsOf } from "../domain/agent.ts";
import type { Config } from "../domain/config.ts";
import { type Called, mayCallNone } from "../gateway/access.ts";
import { commandVariable, headerVariables } from "../gateway/endpoint.ts";
import { keyVariableOf, PROVIDERS, providerOf } from "../gateway/providers.ts";

export interface ModelVariable {
  name: string;
  secret: boolean;
  /** A header's variable, or the usual one for a key. Another variable may stand in for the latter. */
  required: boolean;
}

type Models = Pick<Config, "agent" | "proposer" | "judge">;

/** Every environment variable that a project's models can read. A scheduler must carry them. Empty counts as unset. */
export function modelVariables(config: Models): ModelVariable[] {
  const all = projectModels(config).flatMap((model) => (mayCallNone(model) ? [] : variablesOf(model)));
  const isRequired = (name: string): boolean => all.some((each) => each.name === name && each.required);
  return [...new Map(all.map((each) => [each.name, { ...each, required: isRequired(each.name) }])).values()];
}

export const projectModels = ({ agent, proposer = agent, judge }: Models): Called[] => [
  ...[agent, proposer].flatMap(modelsWithKinds),
  ...(judge ? [judge] : []),
];

/** `checkAccess` asks less of a `command`, which may call no model at all. */
export const modelsWithKinds = (agent: AgentSpec): Called[] =>
  programsOf(agent).flatMap((each) => modelsOf(each).map((model) => ({ ...model, kind: each.kind })));

function variablesOf(model: Called): ModelVariable[] {
  const { keyEnvs = {}, urlEnv, headersEnv, serve } = PROVIDERS.get(providerOf(model));
  if (serve) return [];
  const keys = model.keyEnv ? [model.keyEnv] : Object.keys(keyEnvs);
  const required = [keyVariableOf(model), ...headerVariables(model)];
  const secrets = [...keys.flatMap((key) => [key, commandVariable(key)]), ...headerVariables(model), headersEnv];
  return [...secrets, urlEnv].flatMap((name) =>
    name ? [{ name, secret: name !== urlEnv, required: required.includes(name) }] : [],
  );
}
