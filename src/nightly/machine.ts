import { join } from "node:path";
import { shellWord } from "../domain/words.ts";
import { layoutOf } from "../store/layout.ts";
import type { Nightly } from "./schedule.ts";

const KEY_FILE = ".config/evolve/env";

const keyNote = ({ keys }: Nightly): string =>
  `# Keys go in ~/${KEY_FILE} (mode 600), one NAME=value a line${keys.length > 0 ? `: ${keys.join(", ")}` : ""}.`;

/** A user service that keeps `evolve serve` running. */
export function systemdUnit(nightly: Nightly): string {
  const { program, project, host, cron, generations } = nightly;
  const quoted = (word: string): string => JSON.stringify(word).replaceAll("%", "%%");
  const argv = [...program, "serve", "--config", project.configFile, "--cron", cron, "--generations", `${generations}`];
  return `# Save as ~/.config/systemd/user/evolve.service, then:
#   systemctl --user enable --now evolve && loginctl enable-linger
${keyNote(nightly)}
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
export function crontab(nightly: Nightly): string {
  const { program, project, host, cron, generations } = nightly;
  const { evidence } = layoutOf(project.home);
  const argv = [...program, "run", "--scheduled", "--config", project.configFile, "--generations", `${generations}`];
  const log = shellWord(join(evidence, "cron.log"));
  const steps = [
    `set -a; test ! -f "$HOME/${KEY_FILE}" || . "$HOME/${KEY_FILE}"`,
    `PATH=${shellWord(host.env.PATH ?? "")}`,
    `mkdir -p ${shellWord(evidence)}`,
    `${argv.map(shellWord).join(" ")} 2>${log} || tail -n 5 ${log}`,
  ];
  return `# Add this with \`crontab -e\`.\n${keyNote(nightly)}\n${cron} ${steps.join("; ").replaceAll("%", "\\%")}`;
}
