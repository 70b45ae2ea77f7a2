import type { Environment } from "../domain/environment.ts";
import { Excerpt } from "../domain/excerpt.ts";
import type { Host } from "../domain/project.ts";

/** A place to run programs that must not be trusted. */
export interface Sandbox {
  /** Readies what the environment needs, such as an image, and names it for the record. */
  describe(environment: Environment): Promise<string>;
  /** Resolves once the program and all its descendants are gone. An abort kills them. One run at a time in a workspace. */
  run(command: SandboxCommand, signal: AbortSignal): Promise<SandboxExit>;
  /** Copies the work folder of the environment's image into `folder`. Does nothing where there is no such folder. */
  seed?(environment: Environment, folder: string): Promise<void>;
}

/** One kind of sandbox, opened. A container differs with the image. */
export type SandboxFor = (environment: Environment) => Promise<Sandbox>;

/** What each kind of sandbox is opened with. */
export interface SandboxContext {
  host: Host;
  /** Its own, in the host's scratch folder. */
  folder: string;
  /** Real paths of this machine that no program may see. */
  concealed: string[];
}

export const AGENT_HOME = "/home/agent";
/** Where a sandbox finds the gateway, when its command has a `gatewaySocket`. */
export const GATEWAY_URL = "http://127.0.0.1:8787";
/** Holds `node` and the bundles of src/guest, as `<name>.mjs`. */
export const GUEST = "/opt/evolve";

export interface SandboxCommand {
  argv: string[];
  /** The folder on this machine that becomes /workspace. */
  workspace: string;
  environment: Environment;
  env?: Record<string, string>;
  mounts?: { from: string; to: string; writable?: boolean }[];
  /** Text files for the otherwise empty home, by relative path. */
  homeFiles?: Record<string, string>;
  stdin?: string;
  gatewaySocket?: string;
  /** Only `setup` has the network. */
  network?: boolean;
  /** Called just before the program runs. */
  onStart?(): void;
  onStdout(chunk: Buffer): void;
  onStderr(chunk: Buffer): void;
}

/** A sandbox that fails to start, or whose machine fails it, throws `FaultError` instead. */
export interface SandboxExit {
  /** Missing when the program was killed by the abort. */
  exitCode?: number;
  /** The limit on disk or memory that it was killed for, in words. Its stderr ends with them too. */
  exceeded?: string;
}

const MOST_OUTPUT_BYTES = 6000;

/** Runs a program that has to succeed in time. Gives what went wrong, with its output, if anything did. */
export async function failureOf(
  run: (output: Pick<SandboxCommand, "onStdout" | "onStderr">, signal: AbortSignal) => Promise<SandboxExit>,
  minutes: number,
  signal: AbortSignal = new AbortController().signal,
): Promise<string | undefined> {
  const output = new Excerpt(MOST_OUTPUT_BYTES);
  // The signal of `AbortSignal.timeout` can be collected unfired while only `AbortSignal.any` refers to it.
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), minutes * 60_000);
  const running = run({ onStdout: output.add, onStderr: output.add }, AbortSignal.any([signal, late.signal]));
  const { exitCode } = await running.finally(() => clearTimeout(timer));
  signal.throwIfAborted();
  if (exitCode === 0) return undefined;
  const problem = exitCode === undefined ? `ran for over ${minutes} minutes` : `exited with code ${exitCode}`;
  return `${problem}:\n${output.text().trim()}`;
}
