import { homedir } from "node:os";
import { join } from "node:path";
import { type Logger, pino } from "pino";
import type { Host } from "../domain/host.ts";
import type { Project } from "../domain/project.ts";
import { redactor } from "../domain/redact.ts";
import { openScratch } from "../store/scratch.ts";

export interface HostRequest {
  env: Host["env"];
  log?: Logger;
  /** Its models may name further variables that hold keys. */
  project?: Project;
}

const SECRET_NAME = /(^|_)(API_?KEY|AUTH_TOKEN|OAUTH_TOKEN|SECRET_ACCESS_KEY)$/i;

export async function openHost({ env, log, project }: HostRequest): Promise<Host & { close(): Promise<void> }> {
  const { agent, proposer, judge } = project?.config ?? {};
  const steps = [agent, proposer].flatMap((spec) => spec?.steps?.map((step) => step.agent) ?? []);
  const named = [agent, proposer, judge, ...steps].map((model) => model?.keyEnv);
  const keys = Object.keys(env).filter((name) => SECRET_NAME.test(name) || named.includes(name));

  const cacheDir = join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), ".cache"), "evolve");
  const scratch = await openScratch(join(cacheDir, "scratch"));
  return {
    env,
    cacheDir,
    scratchDir: scratch.path,
    log: log ?? pino({ level: "silent" }),
    redact: redactor(keys.map((name) => env[name]?.trim() ?? "")),
    close: scratch.close,
  };
}
