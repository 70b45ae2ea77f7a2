import type { SingleAgent } from "../domain/agent.ts";
import type { Host } from "../domain/host.ts";
import { AGENT_HOME, type SandboxCommand } from "../sandbox/sandbox.ts";
import type { Launch } from "./adapter.ts";
import { ADAPTERS } from "./adapters.ts";
import { BLOCKED, pluginMounts, serverMounts, writeBlockers } from "./extras.ts";
import { findProgram, HELPERS } from "./program.ts";
import type { AgentRequest } from "./runner.ts";

type StepCommand = Launch & Pick<SandboxCommand, "environment">;

/** Runs before a CLI, and exits in its place if the sandbox holds setup that is not the arm's. */
const LOOK_FOR_SETUP = `
while [ "$1" != -- ]; do
  if [ -e "$1" ]; then echo "$1 holds setup of your own. Take it out of the mounts or the image." >&2; exit 78; fi
  shift
done
shift; exec "$@"`;

/** Runs a CLI, and then removes a file unless it was there before. */
const TIDY_UP = 'file=$1; shift; [ -e "$file" ] && exec "$@"; "$@"; code=$?; rm -f "$file"; exit $code';

/** What a sandbox needs to run one step: the program, its settings, and the arm's plugins, servers and blocks. */
export async function stepCommand(
  agent: SingleAgent,
  prompt: string,
  { environment, evidence }: AgentRequest,
  host: Host,
): Promise<StepCommand> {
  const { launch, program: cli } = ADAPTERS[agent.kind];
  const shown = evidence ? [{ from: evidence, to: "/evidence" }] : [];
  const readable = shown.map(({ to }) => to);
  const { argv, mounts: own = [], ...launched } = launch(agent, prompt, readable);
  const mounts = [...own, ...shown, ...pluginMounts(agent), ...serverMounts(agent)];
  if (agent.block) mounts.push(await writeBlockers(agent.block, host));
  const path = [...(agent.block ? [BLOCKED] : []), ...(environment.path ?? [])];
  const command = { ...launched, argv, mounts, environment: { ...environment, path } };
  if (typeof cli === "string") return command;

  const program = await findProgram(cli, host);
  const places = cli.userSetup.map((place) => place.replace(/^~/, AGENT_HOME));
  const tidily = cli.litter ? ["/bin/sh", "-c", TIDY_UP, "sh", cli.litter] : [];
  const unused = places.filter((place) => !own.some(({ to }) => to.startsWith(`${place}/`)));
  return {
    ...command,
    argv: ["/bin/sh", "-c", LOOK_FOR_SETUP, "sh", ...unused, "--", ...tidily, ...program.argv, ...argv],
    mounts: [...mounts, ...program.mounts],
    environment: { ...environment, path: cli.helpers ? [...path, HELPERS] : path },
  };
}
