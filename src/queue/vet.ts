import { existsSync, realpathSync } from "node:fs";
import { agentVersion, modelsOf } from "../agents/version.ts";
import { dependencyBinder } from "../corpus/pin.ts";
import { requireModules } from "../domain/check.ts";
import { digestOfJson } from "../domain/digest.ts";
import type { Environment } from "../domain/environment.ts";
import { UserError } from "../domain/errors.ts";
import type { Model } from "../domain/model.ts";
import { isInside } from "../domain/paths.ts";
import type { Host } from "../domain/project.ts";
import type { TrialJob } from "../domain/trial.ts";
import { shellWord } from "../domain/words.ts";
import { checkKey } from "../gateway/access.ts";
import { endpointOf, headerVariables, isUnderUrl } from "../gateway/endpoint.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { PackedAgent, PackedEnvironment, RunRequirements } from "./unpack.ts";
import { memo } from "./waiting.ts";

/** A worker's operator lets runs send the key in `variable` to `url`. */
export interface KeyGrant {
  variable: string;
  url: string;
}

/** These hold a worker's variables, and the files that its service is started with. */
const NEVER_MOUNTED = ["/proc", "/sys", "/dev", "/run", "/etc"];

/** Throws the reason why this worker would not measure what the driver would, or may not do as it is asked. */
export class Vet {
  readonly #environments = memo<void>();
  readonly #bindDependencies = dependencyBinder();

  constructor(
    private readonly host: Host,
    private readonly sandbox: Sandbox,
    private readonly grants: KeyGrant[],
  ) {}

  async run({ models, environments, agents, checks }: RunRequirements): Promise<void> {
    requireModules(checks);
    for (const model of models) this.#checkKeyDestination(model);
    for (const model of models) await checkKey(model, this.host.env);
    for (const packed of environments) await this.#environment(packed);
    for (const agent of agents) await this.#agent(agent, environments[0]?.environment);
  }

  /** Nothing binds a job to the run's requirements, and an agent can be upgraded during a run. */
  async job({ arm, judge, task }: TrialJob, packed: PackedEnvironment): Promise<void> {
    requireModules(task.checks);
    for (const model of [...modelsOf(arm.agent), ...(judge ? [judge] : [])]) this.#checkKeyDestination(model);
    await this.#environment(packed);
    await this.#agent(arm, packed.environment);
  }

  async #agent({ agent, agentVersion: wanted }: PackedAgent, environment?: Environment): Promise<void> {
    const own = await agentVersion(agent, { host: this.host, sandbox: this.sandbox, environment });
    if (own !== wanted) throw unfit(`Its agent is ${own}, and the run's is ${wanted}.`, "Install the same version.");
  }

  #environment(packed: PackedEnvironment): Promise<void> {
    const { environment, dependencies, sandbox } = packed;
    const { mounts = [], dockerfile } = environment;
    const remedy = dockerfile
      ? "Build the image once, push it to a registry, and name it with `image`."
      : "A mount does not travel: put the same files at the same path, or install them with `setup` or an `image`.";
    return this.#environments(digestOfJson(packed), async () => {
      const paths = [...mounts.map(({ from }) => from), ...(dockerfile ? [dockerfile] : [])];
      for (const path of paths) {
        if (!existsSync(path)) throw unfit(`It lacks ${path}.`, remedy);
        const real = realpathSync(path);
        const kept = NEVER_MOUNTED.find((folder) => isInside(folder, real) || isInside(real, folder));
        if (kept) throw unfit(`It mounts nothing of ${kept}, and the run asks for ${path}.`, "Move those files.");
      }
      if (paths.length > 0 && this.#bindDependencies(environment) !== dependencies) {
        throw unfit(`Its ${paths.join(" or ")} differs from the driver's.`, remedy);
      }
      const own = await this.sandbox.describe(environment);
      if (own === sandbox) return;
      const hint = dockerfile ? remedy : "Use the same engine and image, and --unsafe-no-sandbox on both or neither.";
      throw unfit(`Its sandbox is ${own}, and the run's is ${sandbox}.`, hint);
    });
  }

  /** Without a grant, a key or a header's variable goes only where this machine's own variables would send it. */
  #checkKeyDestination(model: Model): void {
    // At a proxy, a header can choose where the key goes next.
    const setsHeaders = model.headers || model.keyHeader;
    if (!(model.baseUrl || model.keyEnv || setsHeaders)) return;
    const { env } = this.host;
    const { base, key, keyEnv } = endpointOf(model, env);
    const allowed = [...this.grants, ...(setsHeaders ? [] : usualGrant(model, env))];
    for (const sent of [...(key && keyEnv ? [keyEnv] : []), ...headerVariables(model)]) {
      if (allowed.some(({ variable, url }) => variable === sent && isUnderUrl(new URL(url), base))) continue;
      throw unfit(
        `The run would have it send ${sent} to ${base.href}${setsHeaders ? ", with headers that the run chose" : ""}.`,
        `If that is right, start it with --allow-key ${shellWord(`${sent}=${base.href}`)}.`,
      );
    }
  }
}

function usualGrant({ model, provider }: Model, env: Host["env"]): KeyGrant[] {
  try {
    const { base, keyEnv = "" } = endpointOf({ model, provider }, env);
    return [{ variable: keyEnv, url: base.href }];
  } catch {
    return [];
  }
}

export const unfit = (message: string, hint: string): UserError => new UserError({ code: "unfit", message, hint });
