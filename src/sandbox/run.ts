import { mkdirSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { dirSync } from "tmp-promise";
import { innerPathSchema, WORKSPACE } from "../domain/paths.ts";
import { FaultError } from "../domain/trial.ts";
import { removeTree, temporaryFolder } from "../store/scratch.ts";
import { GATEWAY_SOCKET, LAUNCHER, launcherScript, STARTED } from "./launcher.ts";
import { diskGauge, limitsOf, memoryExcess } from "./limits.ts";
import { type Bind, withMountPoints } from "./mounts.ts";
import {
  AGENT_HOME,
  failureOf,
  type Sandbox,
  type SandboxCommand,
  type SandboxContext,
  type SandboxExit,
} from "./sandbox.ts";
import { networkSettings, variablesOf } from "./variables.ts";

/** One run's own files on this machine. Home and /tmp are on disk, since build caches outgrow memory. */
export interface RunFolder {
  path: string;
  home: string;
  tmp: string;
  launcher: string;
  /** What every kind of sandbox holds, apart from the command's own mounts. */
  binds: Bind[];
  /** Whether this mount point in the workspace was made for the run. */
  isNewMountPoint(to: string): boolean;
}

/** How one kind of sandbox starts the launcher. Its process on this machine ends only after all that is inside has. */
export interface SandboxStart {
  argv: [string, ...string[]];
  env: Record<string, string>;
  /** With "pipe" the process gets a descriptor 3, and stops itself when the driver closes that or dies. */
  stop: "pipe" | ((pid: number) => void);
  /** The sandbox's processes are not below this one, so their memory is an engine's to limit. */
  remote?: true;
  /** This kind's part of the program's variables, with PATH. */
  variables: Record<string, string>;
  /** Shell lines that finish the sandbox. They see none of the program's variables, which may point into the workspace. */
  prelude: string[];
  /** Rewrites each text that the program is given. */
  translate?: (text: string) => string;
}

const MOST_DIAGNOSTIC_BYTES = 64 * 1024;
const STRAGGLER_MS = 3000;
const POLL_MS = 250;
export const KILLED = 128 + constants.signals.SIGKILL;

/** What running a command takes in any kind of sandbox. It uses synchronous calls, which skip the thread pool. */
export function runSandboxed(
  { host, folder: parent }: SandboxContext,
  command: SandboxCommand,
  mounts: Bind[],
  signal: AbortSignal,
  startOf: (folder: RunFolder) => SandboxStart | Promise<SandboxStart>,
): Promise<SandboxExit> {
  const { workspace, gatewaySocket, homeFiles = {}, stdin = "" } = command;
  return withMountPoints(workspace, mounts, async (isNewMountPoint) => {
    const network = networkSettings(host, command);
    const path = dirSync({ tmpdir: parent, prefix: "run", keep: true }).name;
    const [home, tmp, launcher] = [join(path, "home"), join(path, "tmp"), join(path, "launch.sh")];
    const binds = [
      { from: launcher, to: LAUNCHER },
      { from: home, to: AGENT_HOME, writable: true },
      { from: tmp, to: "/tmp", writable: true },
      { from: workspace, to: WORKSPACE, writable: true },
      ...(gatewaySocket ? [{ from: gatewaySocket, to: GATEWAY_SOCKET }] : []),
      ...network.binds,
    ];
    const folder = { path, home, tmp, launcher, binds, isNewMountPoint };
    try {
      for (const empty of [home, tmp]) mkdirSync(empty);
      const start = await startOf(folder);
      const { prelude, translate = (text) => text } = start;
      for (const [name, text] of Object.entries(homeFiles)) {
        const file = join(home, innerPathSchema.parse(name));
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, translate(text));
      }
      const variables = Object.entries(variablesOf(command, { ...start.variables, ...network.variables }));
      const assignments = variables.map(([name, value]) => `${name}=${translate(value)}`);
      writeFileSync(launcher, launcherScript(prelude, assignments, command.argv.map(translate)));
      return await supervise(start, { ...command, stdin: translate(stdin) }, folder, signal);
    } finally {
      await remove(folder);
    }
  });
}

/** Gives the sandbox back if a program runs in it. Versions and settings say too little, so it tries. */
export async function probe<S extends Sandbox>(sandbox: S, parent: string, argv = ["/bin/sh", "-c", ":"]): Promise<S> {
  const command = { argv, workspace: await temporaryFolder(parent, "probe"), environment: {} };
  const failure = await failureOf((output, signal) => sandbox.run({ ...command, ...output }, signal), 2);
  if (failure) throw new Error(`In it, ${argv[0]} ${failure}`.trim());
  return sandbox;
}

/**
 * Starts the sandbox, streams the program's output, and holds it to its limits on disk and memory. Throws `FaultError`
 * if the launcher inside never got as far as the program.
 */
async function supervise(
  start: SandboxStart,
  command: SandboxCommand,
  folder: RunFolder,
  signal: AbortSignal,
): Promise<SandboxExit> {
  if (signal.aborted) return {};
  const { diskMb, memoryMb } = limitsOf(command);
  const diskExcess = diskGauge(command.workspace, folder, diskMb);
  const [program, ...args] = start.argv;
  const child = execa(program, args, {
    cwd: "/",
    env: start.env,
    extendEnv: false,
    // A session of its own has no terminal to type into, and Ctrl-C reaches only the driver.
    detached: true,
    stdio: start.stop === "pipe" ? ["pipe", "pipe", "pipe", "pipe"] : ["pipe", "pipe", "pipe"],
    buffer: false,
    reject: false,
  });
  let [started, stopped] = [false, false];
  // What comes before the launcher's mark is the sandbox's own, and what follows is the program's.
  let diagnostics = Buffer.alloc(0);
  child.stdout?.on("data", command.onStdout);
  child.stderr?.on("data", (chunk: Buffer) => {
    if (started) return command.onStderr(chunk);
    diagnostics = Buffer.concat([diagnostics.subarray(-MOST_DIAGNOSTIC_BYTES), chunk]);
    const mark = diagnostics.indexOf(STARTED);
    if (mark < 0) return;
    started = true;
    if (!signal.aborted) {
      command.onStart?.();
      child.stdin?.end(`\n${command.stdin}`);
    }
    const rest = diagnostics.subarray(mark + STARTED.length);
    if (rest.length > 0) command.onStderr(rest);
  });

  const stopPipe = child.stdio.at(3);
  const stop = () => {
    if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    stopped = true;
    if (!started) child.stdin?.end();
    if (start.stop === "pipe") stopPipe?.destroy();
    else start.stop(child.pid);
  };
  child.once("exit", () => {
    if (!stopPipe) return;
    stopPipe.destroy();
    // Without a sandbox, a process that has left the group can hold the output open for ever.
    setTimeout(() => [child.stdout, child.stderr].map((stream) => stream?.destroy()), STRAGGLER_MS).unref();
  });
  signal.addEventListener("abort", stop);
  const watch = async (): Promise<string | undefined> => {
    for (;;) {
      const running = await Promise.race([ended, sleep(POLL_MS, true, { ref: false })]);
      let excess = await diskExcess();
      if (running && !start.remote) excess ??= await memoryExcess(Number(child.pid), memoryMb);
      if (excess || !running) return excess;
    }
  };
  const ended = child.then(() => false);
  const watched = watch().finally(stop);
  await Promise.allSettled([child, watched]);
  signal.removeEventListener("abort", stop);
  const [result, exceeded] = [await child, await watched];

  if (exceeded) {
    command.onStderr(Buffer.from(`\nevolve stopped the program. ${exceeded}\n`));
    return { exitCode: KILLED, exceeded };
  }
  if (stopped || (signal.aborted && !started)) return {};
  if (!started) {
    const cause = diagnostics.toString().trim() || result.originalMessage || `${program} said nothing`;
    throw new FaultError({ cause: "harness", message: `The sandbox did not start: ${cause}` });
  }
  return { exitCode: result.exitCode ?? 128 + constants.signals[result.signal ?? "SIGKILL"] };
}

async function remove({ path, home, tmp, launcher }: RunFolder): Promise<void> {
  try {
    rmSync(launcher);
    for (const folder of [home, tmp, path]) rmdirSync(folder);
  } catch {
    // The program left files. Only then is removal worth a process.
    await removeTree(path);
  }
}
