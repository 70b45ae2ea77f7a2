import { basename } from "node:path";
import type { AgentOption, SingleAgent } from "../domain/agent.ts";
import type { Mount } from "../domain/environment.ts";
import type { Model } from "../domain/model.ts";
import type { TranscriptEvent } from "../domain/transcript.ts";
import type { SandboxCommand } from "../sandbox/sandbox.ts";

/** All that is particular to one kind of agent. */
export interface Adapter {
  /** The one API that it speaks, if it speaks only one. */
  api?: "anthropic" | "openai" | "gemini";
  /** The options that it can honour. Any other is refused when the config is read. */
  options: AgentOption[];
  /** What else is wrong with a config, by key. */
  problems?(agent: SingleAgent): Partial<Record<keyof SingleAgent, string | false>>;
  /** Where it looks for skills. One that is elsewhere is laid in the first. */
  skillFolders: string[];
  /** The instruction files that it reads. Another agent's is laid as the first. */
  instructionFiles: string[];
  /** Globs of further instructions that it reads by itself. */
  alsoReads?: string[];
  /** The files and folders of a workspace that can keep it from starting. */
  settings?: string[];
  /** Globs of the settings and subagents that may name a model for it to call. */
  namesModels?: string[];
  /** It loads instruction files only up to some size, so an edit is first tried without a model. */
  cutsInstructions?: boolean;
  /** How many bytes of a skill's text it gives the model, if not all. */
  skillBytes?: number;
  /** A program that the user installs or, if `launch` gives the whole command, its version. */
  program: Cli | string;
  launch(agent: SingleAgent, prompt: string, sandbox: InSandbox): AgentLaunch;
  /** What a CLI would go on without, though it would then not be the arm. */
  conditions?(agent: SingleAgent): Condition[];
  /** Reads stdout as JSON lines. Without it, stdout is the answer. */
  events?(agent: SingleAgent): ReadEvent;
}

export interface Cli {
  bin: string;
  npmPackage: string;
  /** A native program that the package depends on, as `<package>/<path>`. It works without install scripts. */
  native?: string;
  /** Programs that it fails quietly without, each with the system package that holds it. */
  helpers?: Record<string, string>;
  /** The file without which it passes over a plugin's folder. */
  pluginManifest?: string;
  /** A file that it writes in the workspace for itself, which is no work of the agent's. */
  leftoverFile?: string;
  /** Files that it loads whatever its settings say, in any folder. They are renamed while it is a proposer. */
  alwaysLoads?: string[];
  /** Places outside the workspace from which it would take a user's own setup. `~` is the sandbox's home. */
  userSetup: string[];
}

/** `holds` is a shell command, run in the sandbox before the CLI. In it, `cli` runs the CLI. */
export interface Condition {
  holds: string;
  otherwise: string;
}

/** For a CLI, `argv` holds what follows the program. */
export interface AgentLaunch extends Pick<SandboxCommand, "argv" | "env" | "homeFiles" | "mounts" | "stdin"> {
  /** Where a CLI is another agent's engine, these take the place of `argv`, and the caller's arguments follow. */
  engineArgv?: string[];
  /** A shell command that runs once before a CLI, in its working folder. */
  prepare?: string;
}

/** Turns one line of an agent's stream into events. A line that it does not know gives none. */
export type ReadEvent = (line: unknown) => StreamEvent[];

/**
 * A `fragment` continues the assistant's last message, and `cut` says that the limit on tokens ended it. `invalid` says
 * that what runs is not the arm.
 */
export type StreamEvent =
  TranscriptEvent | { type: "fragment"; text: string } | { type: "cut" } | { type: "invalid"; text: string };

/** What an agent finds in its sandbox. */
export interface InSandbox {
  /** Serves every API at its usual paths, such as /v1/messages and /v1/chat/completions. */
  gatewayUrl: string;
  /** A dummy. The gateway puts the real key in its place. */
  apiKey: string;
  home: string;
  node: string;
  /** The models that it may call besides its own. */
  furtherModels: Model[];
  /** The models that the files of `namesModels` name, whether or not it may call them. */
  namedModels: string[];
  /** The folders beside the workspace that it must be allowed to read. */
  readable: string[];
  /** The workspace's instructions, skills and subagents are text for it to edit, and it must load none. */
  isProposer: boolean;
}

export const pluginMounts = ({ plugins = [] }: SingleAgent): Mount[] =>
  plugins.map((from, index) => ({ from, to: `/opt/plugins/${index}/${basename(from)}` }));

export const serverMounts = ({ mcp = {} }: SingleAgent): Mount[] =>
  Object.entries(mcp).flatMap(([name, { from }]) => (from === undefined ? [] : [{ from, to: `/opt/mcp/${name}` }]));

/** The arm's MCP servers, in the shape that Claude Code, Codex and Gemini CLI share. */
export function mcpServers({ mcp = {} }: SingleAgent, more: object = {}): Record<string, object> {
  return Object.fromEntries(
    Object.entries(mcp).map(([name, { command, env = {} }]) => [
      name,
      { command: command[0], args: command.slice(1), env, ...more },
    ]),
  );
}

/** For a CLI that goes on without a server, but whose `mcp list` says of each whether it is connected. */
export const serversConnect = ({ mcp = {} }: SingleAgent): Condition[] =>
  Object.keys(mcp).map((name) => ({
    holds: `printf %s "\${servers=$(NO_COLOR=1 cli mcp list)}" | grep -Eq '✓ +${name}[: ]'`,
    otherwise: `The MCP server ${name} does not start.`,
  }));
