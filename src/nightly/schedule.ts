import { modelsOf } from "../agents/version.ts";
import { stepsOf } from "../domain/agent.ts";
import { UserError } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { keyVariableOf, knownProvider } from "../gateway/providers.ts";
import { githubWorkflow } from "./github.ts";
import { crontab, systemdUnit } from "./machine.ts";
import { cronOf } from "./serve.ts";

export interface ScheduleRequest {
  cron: string;
  generations: number;
  /** How this evolve was started: Node, then its script. */
  program: string[];
  version: string;
}

/** What a scheduler's file is made from. */
export interface Nightly extends ScheduleRequest {
  project: Project;
  host: Host;
  /** The variables that must hold keys. */
  keys: string[];
}

const SCHEDULERS = { github: githubWorkflow, systemd: systemdUnit, cron: crontab };
export type Scheduler = keyof typeof SCHEDULERS;

/** A file that makes a scheduler run this project. It holds no key. */
export async function schedule(
  scheduler: Scheduler,
  project: Project,
  host: Host,
  request: ScheduleRequest,
): Promise<string> {
  const cron = request.cron.trim().split(/\s+/);
  cronOf(request.cron).stop();
  if (cron.length !== 5 || !cron.every((field) => /^[\w*,/-]+$/.test(field))) {
    throw new UserError({
      code: "bad-cron",
      message: `"${request.cron}" is not a plain schedule of five fields.`,
      hint: "Give minute, hour, day, month and weekday, as in --cron '0 2 * * *'.",
    });
  }
  const { agent, proposer = agent, judge } = project.config;
  const steps = [agent, proposer].flatMap(stepsOf).map((step) => step.agent);
  const keyed = steps.filter((step) => step.kind !== "command" || knownProvider(step) || step.keyEnv);
  const keys = [...keyed.flatMap(modelsOf), ...(judge ? [judge] : [])].flatMap((model) => keyVariableOf(model) ?? []);
  const nightly = { ...request, cron: cron.join(" "), project, host, keys: [...new Set(keys)] };
  const awkward = [project.configFile, project.config.repo, ...keys].find((text) => /\p{Cc}|\$\{\{/u.test(text));
  if (awkward !== undefined) {
    const message = `${JSON.stringify(awkward)} cannot be written into a scheduler's file.`;
    throw new UserError({ code: "bad-path", message, hint: "Rename it." });
  }
  return SCHEDULERS[scheduler](nightly);
}
