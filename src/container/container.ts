import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { execa } from "execa";
import { git } from "../corpus/git.ts";
import { messageOf, UserError } from "../domain/errors.ts";
import { isInside } from "../domain/paths.ts";
import type { Host, Project } from "../domain/project.ts";
import { PROVIDERS } from "../gateway/providers.ts";
import { modelVariables } from "../runner/variables.ts";
import { type Engine, mountArg, openEngine } from "../sandbox/engine.ts";
import { ADDRESSES } from "../sandbox/variables.ts";
import { findConfig, loadProject } from "../store/project.ts";
import { obtainOwnImage } from "./image.ts";

interface Caller {
  cwd: string;
  /** The value of --config. */
  config?: string;
  env: Host["env"];
  say(line: string): void;
  signal: AbortSignal;
}

/** bubblewrap makes namespaces and mounts /proc inside the container, and an engine's defaults forbid both. */
const FOR_BUBBLEWRAP = ["seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined", "label=disable"];

/** Runs evolve with `args` in a container, as the caller, and gives its exit code. This must work off Linux too. */
export async function runInContainer(args: string[], caller: Caller): Promise<number> {
  const { cwd, config, env, signal } = caller;
  const file = config ? resolve(cwd, config) : findConfig(cwd);
  const project = file ? await loadProject(file) : undefined;
  const engine = await firstEngine(env);
  const image = await obtainOwnImage(engine, project, caller);
  const options = [
    ...["--rm", "--interactive", ...([process.stdin, process.stdout].every(({ isTTY }) => isTTY) ? ["--tty"] : [])],
    ...[`--user=${engine.user}`, `--workdir=${cwd}`, "--network=host", ...engine.processLimits],
    ...[...FOR_BUBBLEWRAP, "no-new-privileges"].map((option) => `--security-opt=${option}`),
    // Trials work in the cache. A folder that is shared with a virtual machine is slow, and cannot hold a socket.
    `--volume=evolve-cache-${process.getuid?.()}:/home/evolve/.cache`,
    ...(await foldersFor(project, caller)).map((path) => mountArg({ from: path, to: path, writable: true })),
    // The engine reads each value from its own environment, so no key is on a command line.
    ...variablesFor(project, env).map((name) => `--env=${name}`),
  ];
  const { exitCode = 125 } = await execa(engine.name, ["run", ...options, image, ...args], {
    env,
    extendEnv: false,
    stdio: "inherit",
    reject: false,
    cancelSignal: signal,
    forceKillAfterDelay: false,
  });
  if (exitCode < 125) return exitCode;
  throw new UserError({
    code: "container-failed",
    message: `The container did not start, or was killed. ${engine.name} exited with ${exitCode}.`,
    hint: "See the engine's message above. On a Mac, it must share this folder and have enough memory for the trials.",
  });
}

async function firstEngine(env: Host["env"]): Promise<Engine> {
  const failures: string[] = [];
  for (const name of ["docker", "podman"] as const) {
    try {
      return await openEngine(name, { env, redact: (text) => text });
    } catch (error) {
      failures.push(`${name}: ${messageOf(error).split("\n").at(-1)}`);
    }
  }
  throw new UserError({
    code: "no-engine",
    message: `--container needs Docker or podman, and neither answers.\n${failures.join("\n")}`,
    hint: "Install one and start it. `docker info` or `podman info` must succeed.",
  });
}

/** Each keeps its path in the container, so that the paths that evolve prints and stores hold outside it too. */
async function foldersFor(project: Project | undefined, { cwd, env }: Caller): Promise<string[]> {
  const own = project ? [project.home, project.config.repo, project.config.corpus] : [];
  const paths = new Set<string>();
  for (const folder of [cwd, ...own].filter(existsSync)) {
    // A worktree keeps its history in another folder.
    const where = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
    const found = await git({ env }, folder, where).then(String, () => "");
    for (const path of [folder, ...found.split("\n").filter(Boolean)]) paths.add(path).add(realpathSync(path));
  }
  return [...paths].filter((path) => ![...paths].some((other) => other !== path && isInside(other, path)));
}

const SETTINGS = /^(EVOLVE_\w+|AWS_\w+|NO_COLOR|TZ)$/;

/** `init` and a bench's arms may use any provider, so the usual variables of each are passed on too. */
function variablesFor(project: Project | undefined, env: Host["env"]): string[] {
  const usual = [...PROVIDERS.all().keys()].map((provider) => ({ agent: { kind: "builtin", model: "", provider } }));
  const ofModels = [...usual, ...(project ? [project.config] : [])].flatMap(modelVariables).map(({ name }) => name);
  return Object.keys(env).filter((name) => ofModels.includes(name) || SETTINGS.test(name) || ADDRESSES.test(name));
}
