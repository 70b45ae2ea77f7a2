import { join } from "node:path";
import { modelsOf } from "../agents/version.ts";
import { stepsOf } from "../domain/agent.ts";
import { UserError } from "../domain/errors.ts";
import { shellWord } from "../domain/words.ts";
import { keyVariableOf, knownProvider } from "../gateway/providers.ts";
import { layoutOf } from "../store/layout.ts";
import { githubWorkflow, type Nightly } from "./github.ts";
import { badCron, cronOf } from "./serve.ts";

const SCHEDULERS = { github: githubWorkflow, systemd: systemdUnit, cron: crontab };
export type Scheduler = keyof typeof SCHEDULERS;

/** A file that makes a scheduler run this project. It holds no key. */
export async function schedule(scheduler: Scheduler, request: Omit<Nightly, "keys">): Promise<string> {
  const { project } = request;
  const cron = request.cron.trim().split(/\s+/);
  cronOf(request.cron).stop();
  if (cron.length !== 5 || !cron.every((field) => /^[\w*,/-]+$/.test(field)))
    throw badCron(`"${request.cron}" is not a plain schedule of five fields.`);
  const { agent, proposer = agent, judge } = project.config;
  const steps = [agent, proposer].flatMap(stepsOf).map((step) => step.agent);
  const keyed = steps.filter((step) => step.kind !== "command" || knownProvider(step) || step.keyEnv);
  const keys = [...keyed.flatMap(modelsOf), ...(judge ? [judge] : [])].flatMap((model) => keyVariableOf(model) ?? []);
  const awkward = [project.configFile, project.config.repo, ...keys].find((text) => /\p{Cc}|\$\{\{/u.test(text));
  if (awkward !== undefined) {
    const message = `${JSON.stringify(awkward)} cannot be written into a scheduler's file.`;
    throw new UserError({ code: "bad-path", message, hint: "Rename it." });
  }
  return SCHEDULERS[scheduler]({ ...request, cron: cron.join(" "), keys: [...new Set(keys)] });
}

const KEY_FILE = ".config/evolve/env";

const keyNote = (keys: string[]): string =>
  `# Keys go in ~/${KEY_FILE} (mode 600), one NAME=value a line${keys.length > 0 ? `: ${keys.join(", ")}` : ""}.`;

/** A user service that keeps `evolve serve` running. */
function systemdUnit({ program, project, host, cron, generations, keys }: Nightly): string {
  const quoted = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");
  const argv = [...program, "serve", "--config", project.configFile, "--cron", cron, "--generations", `${generations}`];
  return `# Save as ~/.config/systemd/user/evolve.service, then:
#   systemctl --user enable --now evolve && loginctl enable-linger
${keyNote(keys)}
# EVOLVE_WEBHOOK there is told of each promotion and failure.
[Unit]
Description=evolve: nightly improvement of agent instructions

[Service]
EnvironmentFile=-%h/${KEY_FILE}
Environment=${quoted(`PATH=${host.env.PATH}`)}
ExecStart=${argv.map((word) => quoted(word).replaceAll("$", () => "$$")).join(" ")}
Restart=on-failure
RestartSec=60
# evolve stops its own trials, so that they count as interrupted and not as failed.
KillMode=mixed

[Install]
WantedBy=default.target`;
}

/** One line for `crontab -e`. Results go to cron's mail, and progress to a file. */
function crontab({ program, project, host, cron, generations, keys }: Nightly): string {
  const { evidence } = layoutOf(project.home);
  const argv = [...program, "run", "--scheduled", "--config", project.configFile, "--generations", `${generations}`];
  const log = shellWord(join(evidence, "cron.log"));
  const steps = [
    `set -a; test ! -f "$HOME/${KEY_FILE}" || . "$HOME/${KEY_FILE}"`,
    `PATH=${shellWord(host.env.PATH ?? "")}`,
    `mkdir -p ${shellWord(evidence)}`,
    `${argv.map(shellWord).join(" ")} 2>${log} || tail -n 5 ${log}`,
  ];
  return `# Add this with \`crontab -e\`.\n${keyNote(keys)}\n${cron} ${steps.join("; ").replaceAll("%", "\\%")}`;
}
