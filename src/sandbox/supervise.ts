import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { FaultError } from "../domain/trial.ts";
import { diskGauge } from "./disk.ts";
import { STARTED } from "./launcher.ts";
import { limitsOf } from "./limits.ts";
import { memoryExcess } from "./memory.ts";
import type { SandboxCommand, SandboxExit } from "./sandbox.ts";
import type { Stage } from "./stage.ts";

/** The process on this machine that holds a sandbox. It ends only after all that is inside has. */
export interface Keeper {
  argv: [string, ...string[]];
  env: Record<string, string>;
  /** With "lifeline" it gets a descriptor 3, and stops itself when the driver closes that or dies. */
  stop: "lifeline" | ((pid: number) => void);
  /** The sandbox's processes are not below it, so their memory is an engine's to limit. */
  remote?: true;
}

const MOST_DIAGNOSTIC_BYTES = 64 * 1024;
const STRAGGLER_MS = 3000;
const LOOK_MS = 250;
export const KILLED = 128 + constants.signals.SIGKILL;

/**
 * Runs a keeper, streams the program's output, and holds it to its limits on disk and memory. Throws if the launcher
 * inside never got as far as the program.
 */
export async function supervise(
  keeper: Keeper,
  command: SandboxCommand,
  stage: Stage,
  signal: AbortSignal,
): Promise<SandboxExit> {
  if (signal.aborted) return {};
  const { diskMb, memoryMb } = limitsOf(command);
  const diskExcess = diskGauge(command.workspace, stage, diskMb);
  const [program, ...args] = keeper.argv;
  const child = execa(program, args, {
    cwd: "/",
    env: keeper.env,
    extendEnv: false,
    // A session of its own has no terminal to type into, and Ctrl-C reaches only the driver.
    detached: true,
    stdio: keeper.stop === "lifeline" ? ["pipe", "pipe", "pipe", "pipe"] : ["pipe", "pipe", "pipe"],
    buffer: false,
    reject: false,
  });
  const stderr = splitAtStart(command.onStderr, () => {
    if (signal.aborted) return;
    command.onStart?.();
    child.stdin?.end(`\n${command.stdin ?? ""}`);
  });
  child.stdout?.on("data", command.onStdout);
  child.stderr?.on("data", stderr.take);

  const lifeline = child.stdio.at(3);
  let stopped = false;
  const stop = () => {
    if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    stopped = true;
    if (!stderr.started) child.stdin?.end();
    if (keeper.stop === "lifeline") lifeline?.destroy();
    else keeper.stop(child.pid);
  };
  child.once("exit", () => {
    if (!lifeline) return;
    lifeline.destroy();
    // Without a sandbox, a process that has left the group can hold the output open for ever.
    setTimeout(() => [child.stdout, child.stderr].map((stream) => stream?.destroy()), STRAGGLER_MS).unref();
  });
  signal.addEventListener("abort", stop);
  const watch = async (): Promise<string | undefined> => {
    for (;;) {
      const running = await Promise.race([ended, sleep(LOOK_MS, true, { ref: false })]);
      let excess = await diskExcess();
      if (running && !keeper.remote) excess ??= await memoryExcess(Number(child.pid), memoryMb);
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
  if (stopped || (signal.aborted && !stderr.started)) return {};
  if (!stderr.started) {
    const cause = stderr.diagnostics.toString().trim() || result.originalMessage || `${program} said nothing`;
    throw new FaultError({ cause: "harness", message: `The sandbox did not start: ${cause}` });
  }
  return { exitCode: result.exitCode ?? 128 + constants.signals[result.signal ?? "SIGKILL"] };
}

/** What comes before the launcher's mark is the sandbox's own, and what follows is the program's. */
function splitAtStart(onStderr: (chunk: Buffer) => void, onStart: () => void) {
  const state = {
    started: false,
    diagnostics: Buffer.alloc(0),
    take(chunk: Buffer): void {
      if (state.started) {
        onStderr(chunk);
        return;
      }
      state.diagnostics = Buffer.concat([state.diagnostics.subarray(-MOST_DIAGNOSTIC_BYTES), chunk]);
      const mark = state.diagnostics.indexOf(STARTED);
      if (mark < 0) return;
      state.started = true;
      onStart();
      const rest = state.diagnostics.subarray(mark + STARTED.length);
      if (rest.length > 0) onStderr(rest);
    },
  };
  return state;
}
