import { homedir } from "node:os";
import { join } from "node:path";
import { digestOf } from "../domain/digest.ts";
import { UserError } from "../domain/errors.ts";
import { shellWord } from "../domain/words.ts";
import { modelVariables } from "../runner/variables.ts";
import { writeDurably } from "../store/durable.ts";
import { layoutOf } from "../store/layout.ts";
import { githubWorkflow } from "./github/workflow.ts";
import type { Nightly } from "./nightly.ts";
import { badCron, cronOf } from "./serve.ts";

const SCHEDULERS = { github: githubWorkflow, systemd: systemdUnit, cron: crontab };
export type Scheduler = keyof typeof SCHEDULERS;

/** A file that makes a scheduler run this project. It holds no key. */
export async function schedule(scheduler: Scheduler, request: Omit<Nightly, "variables">): Promise<string> {
  const { project, host } = request;
  if (host.env.EVOLVE_IN_CONTAINER && scheduler !== "github") {
    throw new UserError({
      code: "in-container",
      message: `A ${scheduler} file that is made in the container would name paths that exist only there.`,
      hint: "Keep `evolve --container serve` running, or use `evolve --container schedule github`.",
    });
  }
  const cron = request.cron.trim().split(/\s+/);
  cronOf(request.cron).stop();
  if (cron.length !== 5 || !cron.every((field) => /^[\w*,/-]+$/.test(field)))
    throw badCron(`"${request.cron}" is not a plain schedule of five fields.`);
  const all = modelVariables(project.config);
  const awkward =
    [project.configFile, project.config.repo].find((path) => /\p{Cc}|\$\{\{/u.test(path)) ??
    all.find(({ name }) => !/^[A-Za-z_]\w*$/.test(name))?.name;
  if (awkward !== undefined) {
    const message = `${JSON.stringify(awkward)} cannot be written into a scheduler's file.`;
    throw new UserError({ code: "bad-path", message, hint: "Rename it." });
  }
  const isSet = (name: string): boolean => Boolean(host.env[name]?.trim());
  const wanted = all.filter(({ name, required }) => required || isSet(name)).map(({ name }) => name);
  const baseUrls = all.filter(({ name, secret }) => !secret && isSet(name)).map(({ name }) => name);
  return SCHEDULERS[scheduler]({ ...request, cron: cron.join(" "), variables: { all, wanted, baseUrls } });
}

const SETTINGS = ".config/evolve";
const KEY_FILE = `${SETTINGS}/env`;

const keyNote = ({ wanted }: Nightly["variables"]): string =>
  `# Put keys and base URLs in ~/${KEY_FILE} (mode 600), one NAME=value on each line${wanted.length > 0 ? `: ${wanted.join(", ")}` : ""}.`;

/** A shell command for each base URL, which fails if the scheduler lacks it. */
const urlChecks = ({ baseUrls }: Nightly["variables"]): string[] =>
  baseUrls.map((name) => `: "\${${name}:?Set it in ~/${KEY_FILE}.}"`);

/** A user service that keeps `evolve serve` running. */
function systemdUnit({ program, project, host, cron, generations, variables }: Nightly): string {
  const quoted = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");
  const line = (words: string[]): string => words.map((word) => quoted(word).replaceAll("$", () => "$$")).join(" ");
  const argv = [...program, "serve", "--config", project.configFile, "--cron", cron, "--generations", `${generations}`];
  const checks = urlChecks(variables).map((check) => `ExecStartPre=${line(["/bin/sh", "-c", check])}\n`);
  return `# Save as ~/.config/systemd/user/evolve.service, then:
#   systemctl --user enable --now evolve && loginctl enable-linger
${keyNote(variables)}
# Add EVOLVE_WEBHOOK there to be told of each promotion and failure.
[Unit]
Description=evolve: nightly improvement of agent instructions

[Service]
EnvironmentFile=-%h/${KEY_FILE}
Environment=${quoted(`PATH=${host.env.PATH}`)}
${checks.join("")}ExecStart=${line(argv)}
Restart=on-failure
RestartSec=60
# evolve stops its own trials, so that they count as interrupted and not as failed.
KillMode=mixed

[Install]
WantedBy=default.target`;
}

/**
 * One line for `crontab -e`. Debian's cron takes no command over 1,000 characters, and PATH alone can be longer, so the
 * line runs a script. The script is named by its content, so printing a new line never changes an installed one.
 */
async function crontab({ program, project, host, cron, generations, variables }: Nightly): Promise<string> {
  const { evidence } = layoutOf(project.home);
  const argv = [...program, "run", "--scheduled", "--config", project.configFile, "--generations", `${generations}`];
  const log = shellWord(join(evidence, "cron.log"));
  const script = [
    "# Written by `evolve schedule cron`. Results go to cron's mail, and progress goes to cron.log.",
    `set -a; test ! -f "$HOME/${KEY_FILE}" || . "$HOME/${KEY_FILE}"`,
    ...urlChecks(variables),
    `PATH=${shellWord(host.env.PATH ?? "")}`,
    `mkdir -p ${shellWord(evidence)}`,
    `${argv.map(shellWord).join(" ")} 2>${log} || tail -n 5 ${log}\n`,
  ].join("\n");
  const file = `${SETTINGS}/cron-${digestOf(script).slice(0, 12)}.sh`;
  await writeDurably(join(host.env.HOME || homedir(), file), script);
  return `# Add this with \`crontab -e\`. The script that it runs has been written.
${keyNote(variables)}
${cron} /bin/sh "$HOME/${file}"`;
}
