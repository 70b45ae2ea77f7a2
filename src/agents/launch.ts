import type { SingleAgent } from "../domain/agent.ts";
import type { Host } from "../domain/project.ts";
import { shellWord } from "../domain/words.ts";
import { AGENT_HOME, GATEWAY_URL, GUEST, type SandboxCommand } from "../sandbox/sandbox.ts";
import type { AgentLaunch, Condition } from "./adapter.ts";
import { adapterOf } from "./adapters.ts";
import { BLOCKED, pluginMounts, serverMounts, writeBlockers } from "./extras.ts";
import { findProgram, HELPERS } from "./program.ts";
import type { AgentRequest } from "./runner.ts";

type StepCommand = AgentLaunch & Pick<SandboxCommand, "environment">;

const IN_SANDBOX = { gatewayUrl: GATEWAY_URL, apiKey: "evolve-dummy-key", home: AGENT_HOME, node: `${GUEST}/node` };

/** Runs a CLI, and then removes a file unless it was there before. */
const TIDY_UP = 'file=$1; shift; [ -e "$file" ] && exec "$@"; "$@"; code=$?; rm -f "$file"; exit $code';

/** What a sandbox needs to run one step: the program, its settings, and the arm's plugins, servers and blocks. */
export async function stepCommand(
  agent: SingleAgent,
  prompt: string,
  { environment, evidence }: AgentRequest,
  host: Host,
): Promise<StepCommand> {
  const { launch, conditions, program: cli } = adapterOf(agent.kind);
  const shown = evidence ? [{ from: evidence, to: "/evidence" }] : [];
  const sandbox = { ...IN_SANDBOX, readable: shown.map(({ to }) => to) };
  const { argv, mounts: own = [], ...launched } = launch(agent, prompt, sandbox);
  const mounts = [...own, ...shown, ...pluginMounts(agent), ...serverMounts(agent)];
  if (agent.block) mounts.push(await writeBlockers(agent.block, host));
  const path = [...(agent.block ? [BLOCKED] : []), ...(environment.path ?? [])];
  const command = { ...launched, argv, mounts, environment: { ...environment, path } };
  if (typeof cli === "string") return command;

  const program = await findProgram(cli, host);
  const places = cli.userSetup.map((place) => place.replace(/^~/, AGENT_HOME));
  const tidily = cli.litter ? ["/bin/sh", "-c", TIDY_UP, "sh", cli.litter] : [];
  const unused = places.filter((place) => !own.some(({ to }) => to.startsWith(`${place}/`)));
  const guard = guardScript([...unused.map(holdsNothing), ...(conditions?.(agent) ?? [])], program.argv);
  return {
    ...command,
    argv: [...tidily, "/bin/sh", "-c", guard, "sh", ...program.argv, ...argv],
    mounts: [...mounts, ...program.mounts],
    environment: { ...environment, path: cli.helpers ? [...path, HELPERS] : path },
  };
}

/** Runs its arguments, or exits in their place if a condition does not hold. */
function guardScript(conditions: Condition[], program: string[]): string {
  return [
    `cli() { ${program.map(shellWord).join(" ")} "$@" </dev/null 2>&1; }`,
    ...conditions.map(({ holds, otherwise }) => `${holds} || { echo ${shellWord(otherwise)} >&2; exit 78; }`),
    'exec "$@"',
  ].join("\n");
}

const holdsNothing = (place: string): Condition => ({
  holds: `[ ! -e ${shellWord(place)} ]`,
  otherwise: `${place} holds setup of your own. Take it out of the mounts or the image.`,
});
