import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { INERT } from "../corpus/files.ts";
import type { SingleAgent } from "../domain/agent.ts";
import type { Environment, Mount } from "../domain/environment.ts";
import type { Host } from "../domain/project.ts";
import { shellWord } from "../domain/words.ts";
import { AGENT_HOME, GATEWAY_URL, GUEST } from "../sandbox/sandbox.ts";
import { temporaryFolder } from "../store/scratch.ts";
import { type AgentLaunch, type Cli, type Condition, type InSandbox, pluginMounts, serverMounts } from "./adapter.ts";
import { adapterOf } from "./adapters.ts";
import { findProgram, HELPERS } from "./program.ts";
import { modelsOfProgram } from "./version.ts";

const IN_SANDBOX = { gatewayUrl: GATEWAY_URL, apiKey: "evolve-dummy-key", node: `${GUEST}/node` };

/** Comes first on PATH, and holds a stand-in for each program that is blocked. */
const BLOCKED = "/opt/blocked";
/** In the home. It holds a home for each engine, and in `bin` the scripts that start them. */
const ENGINES = ".engines";
/** Runs a CLI, and then removes a file unless it was there before. */
const TIDY_UP = 'file=$1; shift; [ -e "$file" ] && exec "$@"; "$@"; code=$?; rm -f "$file"; exit $code';

interface StepPlace {
  environment: Environment;
  evidence?: string;
  /** The models that the workspace's settings name. */
  namedModels: string[];
}

type StepCommand = Omit<AgentLaunch, "engineArgv" | "prepare"> & { environment: Environment };

/** What a sandbox needs to run one step: the program, its settings, and the arm's engines, plugins, servers and blocks. */
export async function stepCommand(
  agent: SingleAgent,
  prompt: string,
  { environment, evidence, namedModels }: StepPlace,
  host: Host,
): Promise<StepCommand> {
  const { launch, conditions, program: cli } = adapterOf(agent.kind);
  const shown = evidence ? [{ from: evidence, to: "/evidence" }] : [];
  const isProposer = evidence !== undefined;
  const sandbox = { ...sandboxFor(agent, AGENT_HOME, namedModels), readable: shown.map(({ to }) => to), isProposer };
  const renamed = isProposer && typeof cli !== "string" ? cli.alwaysLoads : undefined;
  const launched = launch(agent, renamed ? `${prompt}\n\n${renamingNote(renamed)}` : prompt, sandbox);
  const own = typeof cli === "string" ? undefined : await readyCli(cli, launched, host);
  // An engine would load the text that a proposer is only to edit.
  const listed = isProposer ? [] : (agent.engines ?? []);
  const engines = await Promise.all(listed.map((engine) => readyEngine(engine, namedModels, host)));
  const clis = [...(own ? [own] : []), ...engines];

  const given = [...(launched.mounts ?? []), ...shown, ...pluginMounts(agent), ...serverMounts(agent)];
  const mounts = [...given, ...new Map(clis.flatMap((each) => each.mounts).map((mount) => [mount.to, mount])).values()];
  if (agent.block) mounts.push(await writeBlockers(agent.block, host.scratchDir));
  const path = [
    ...(agent.block ? [BLOCKED] : []),
    ...(engines.length > 0 ? [`${AGENT_HOME}/${ENGINES}/bin`] : []),
    ...(environment.path ?? []),
    ...(clis.some(({ hasHelpers }) => hasHelpers) ? [HELPERS] : []),
  ];
  const checks = [
    ...clis.flatMap((each) => each.conditions),
    ...clis.flatMap((each) => each.preparation),
    ...(own ? (conditions?.(agent) ?? []) : []),
  ];
  const guard = clis.length > 0 ? ["/bin/sh", "-c", guardScript(checks, own?.argv ?? []), "sh"] : [];
  const renaming = renamed ? whileRenamed(renamed) : [];
  return {
    argv: [...(own?.tidyUp ?? []), ...renaming, ...guard, ...(own?.argv ?? []), ...launched.argv],
    stdin: launched.stdin,
    env: launched.env,
    homeFiles: Object.assign({}, launched.homeFiles, ...engines.map(({ homeFiles }) => homeFiles)),
    mounts,
    environment: { ...environment, path },
  };
}

function sandboxFor(agent: SingleAgent, home: string, namedModels: string[]): InSandbox {
  const furtherModels = modelsOfProgram(agent).slice(1);
  return { ...IN_SANDBOX, home, furtherModels, namedModels, readable: [], isProposer: false };
}

/** Finds an installed CLI, and says what must hold before it starts. */
async function readyCli(cli: Cli, { mounts: given = [], prepare }: AgentLaunch, host: Host) {
  const { argv, mounts } = await findProgram(cli, host);
  const places = cli.userSetup.map((place) => place.replace(/^~/, AGENT_HOME));
  const conditions = places.filter((place) => !given.some(({ to }) => to.startsWith(`${place}/`))).map(holdsNothing);
  const preparation = prepare ? [succeeds(prepare, cli)] : [];
  const tidyUp = cli.leftoverFile ? ["/bin/sh", "-c", TIDY_UP, "sh", cli.leftoverFile] : [];
  return { argv, mounts, conditions, preparation, tidyUp, hasHelpers: cli.helpers !== undefined };
}

/** An engine is a script on PATH under the CLI's usual name, which leads it to the gateway. */
async function readyEngine(engine: SingleAgent, namedModels: string[], host: Host) {
  const { launch, program } = adapterOf(engine.kind);
  const cli = program as Cli;
  const [home, starter] = [`${ENGINES}/${engine.kind}`, `${ENGINES}/bin/${cli.bin}`];
  const launched = launch(engine, "", sandboxFor(engine, `${AGENT_HOME}/${home}`, namedModels));
  const { env = {}, engineArgv = [], homeFiles = {} } = launched;
  const ready = await readyCli(cli, launched, host);
  const assignments = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  const words = ["env", ...assignments, ...ready.tidyUp, ...ready.argv, ...engineArgv].map(shellWord);
  const files = Object.entries(homeFiles).map(([path, text]) => [`${home}/${path}`, text]);
  return {
    ...ready,
    preparation: [...ready.preparation, succeeds(`chmod +x ${AGENT_HOME}/${starter}`, cli)],
    homeFiles: Object.fromEntries([...files, [starter, `#!/bin/sh\nexec ${words.join(" ")} "$@"\n`]]),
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

const succeeds = (command: string, { bin }: Cli): Condition => ({
  holds: `{ ${command}; }`,
  otherwise: `${bin} could not be set up in the sandbox.`,
});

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
