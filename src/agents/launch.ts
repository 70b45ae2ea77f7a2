import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { INERT } from "../corpus/files.ts";
import type { SingleAgent } from "../domain/agent.ts";
import type { Environment, Mount } from "../domain/environment.ts";
import type { Host } from "../domain/project.ts";
import { shellWord } from "../domain/words.ts";
import { AGENT_HOME, GATEWAY_URL, GUEST } from "../sandbox/sandbox.ts";
import { temporaryFolder } from "../store/scratch.ts";
import { type AgentLaunch, type Condition, pluginMounts, serverMounts } from "./adapter.ts";
import { adapterOf } from "./adapters.ts";
import { findProgram, HELPERS } from "./program.ts";

const IN_SANDBOX = { gatewayUrl: GATEWAY_URL, apiKey: "evolve-dummy-key", home: AGENT_HOME, node: `${GUEST}/node` };

/** Comes first on PATH, and holds a stand-in for each program that is blocked. */
const BLOCKED = "/opt/blocked";
/** Runs a CLI, and then removes a file unless it was there before. */
const TIDY_UP = 'file=$1; shift; [ -e "$file" ] && exec "$@"; "$@"; code=$?; rm -f "$file"; exit $code';

/** What a sandbox needs to run one step: the program, its settings, and the arm's plugins, servers and blocks. */
export async function stepCommand(
  agent: SingleAgent,
  prompt: string,
  { environment, evidence }: { environment: Environment; evidence?: string },
  host: Host,
): Promise<AgentLaunch & { environment: Environment }> {
  const { launch, conditions, program: cli } = adapterOf(agent.kind);
  const shown = evidence ? [{ from: evidence, to: "/evidence" }] : [];
  const sandbox = { ...IN_SANDBOX, readable: shown.map(({ to }) => to), isProposer: evidence !== undefined };
  const renamed = sandbox.isProposer && typeof cli !== "string" ? cli.alwaysLoads : undefined;
  const told = renamed ? `${prompt}\n\n${renamingNote(renamed)}` : prompt;
  const { argv, mounts: own = [], ...launched } = launch(agent, told, sandbox);
  const mounts = [...own, ...shown, ...pluginMounts(agent), ...serverMounts(agent)];
  if (agent.block) mounts.push(await writeBlockers(agent.block, host.scratchDir));
  const path = [...(agent.block ? [BLOCKED] : []), ...(environment.path ?? [])];
  const command = { ...launched, argv, mounts, environment: { ...environment, path } };
  if (typeof cli === "string") return command;

  const program = await findProgram(cli, host);
  const places = cli.userSetup.map((place) => place.replace(/^~/, AGENT_HOME));
  const tidyUp = cli.leftoverFile ? ["/bin/sh", "-c", TIDY_UP, "sh", cli.leftoverFile] : [];
  const renaming = renamed ? whileRenamed(renamed) : [];
  const unused = places.filter((place) => !own.some(({ to }) => to.startsWith(`${place}/`)));
  const guard = guardScript([...unused.map(holdsNothing), ...(conditions?.(agent) ?? [])], program.argv);
  return {
    ...command,
    argv: [...tidyUp, ...renaming, "/bin/sh", "-c", guard, "sh", ...program.argv, ...argv],
    mounts: [...mounts, ...program.mounts],
    environment: { ...environment, path: cli.helpers ? [...path, HELPERS] : path },
  };
}

const renamingNote = (files: string[]): string =>
  `While you work, each ${files.join(" and ")} in the workspace has the further ending ${INERT}. Read and edit it under that name.`;

/** Runs its arguments while these files have another ending. */
function whileRenamed(files: string[]): string[] {
  const move = (ending: string, to: string): string => {
    const paths = files.map((file) => `-path ${shellWord(`*/${file}${ending}`)}`).join(" -o ");
    return `find . -name .git -prune -o \\( ${paths} \\) -exec sh -c 'mv -f "$0" "${to}"' {} \\; 2>/dev/null`;
  };
  // Otherwise `git clean` would delete them, which would pass for an edit.
  const ignore = `[ -d .git ] && list=$(git config --local core.excludesFile) && echo '*${INERT}' >> "$list"`;
  const script = [ignore, move("", `$0${INERT}`), '"$@"; code=$?', move(INERT, `\${0%${INERT}}`), "exit $code"];
  return ["/bin/sh", "-c", script.join("\n"), "sh"];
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

/** Writes the stand-ins for `block`. They steer an agent; containing it is the sandbox's job. */
async function writeBlockers(block: string[], scratchDir: string): Promise<Mount> {
  const from = join(await temporaryFolder(scratchDir, "blocked"), "bin");
  await mkdir(from, { mode: 0o755 });
  const commands = block.map((command) => command.split(" "));
  for (const program of new Set(commands.map(([name = ""]) => name))) {
    const rules = commands.filter(([name]) => name === program).map(refusal);
    const real = `$(PATH=\${PATH#*"\${0%/*}:"}; command -v ${program})`;
    const script = ["#!/bin/sh", ...rules, `exec "${real}" "$@"`, ""].join("\n");
    await writeFile(join(from, program), script, { mode: 0o755 });
  }
  return { from, to: BLOCKED };
}

function refusal(words: string[]): string {
  const tests = words.slice(1).map((word, at) => `[ "\${${at + 1}-}" = ${shellWord(word)} ] && `);
  return `${tests.join("")}{ echo ${shellWord(`${words.join(" ")}: this command is blocked here`)} >&2; exit 126; }`;
}
