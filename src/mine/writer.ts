import { UserError } from "../domain/errors.ts";
import type { Model } from "../domain/model.ts";
import type { Host, Project } from "../domain/project.ts";
import { askModel } from "../gateway/ask.ts";
import { providerOf } from "../gateway/providers.ts";
import { type TrialOptions, withServices } from "../runner/services.ts";
import { protectEvidence } from "../store/layout.ts";
import { tryLock } from "../store/lock.ts";

/** The model that writes prompts. */
export interface Writer {
  model: string;
  ask(request: string): Promise<string>;
}

/** Opens the model of the proposer, the judge or the agent, under the project's budget. A missing key or budget is refused before any mining. */
export async function withWriter<T>(
  project: Project,
  host: Host,
  options: TrialOptions & { signal: AbortSignal },
  work: (writer: Writer) => Promise<T>,
): Promise<T> {
  const { judge, proposer, agent } = project.config;
  const named = proposer ?? judge ?? agent;
  const model: Model = {
    model: named.model,
    provider: providerOf(named),
    baseUrl: named.baseUrl,
    keyEnv: named.keyEnv,
  };
  const run = `mine-${Date.now()}`;
  const release = await tryLock(project.home, 1);
  if (!release) {
    const message = `A run holds ${project.home}, and with it the budget.`;
    throw new UserError({ code: "busy", message, hint: "Wait until it ends, or mine without `--prompts model`." });
  }
  await protectEvidence(project.home);
  return withServices(project, host, { ...options, run, agents: [], tasks: [], models: [model] }, ({ gateway }) =>
    work({
      model: model.model,
      async ask(request) {
        const session = await gateway.open({ trial: run, models: [model], caps: {}, targets: {}, allowHosts: [] });
        return askModel(session, model, request, options.signal).finally(() => session.close());
      },
    }),
  ).finally(release);
}
