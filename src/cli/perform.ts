import type { Command } from "commander";
import { Interrupted, messageOf, Refusal, UserError } from "../domain/errors.ts";
import type { OnEvent } from "../domain/progress.ts";
import type { Host, Project } from "../domain/project.ts";
import type { Terminal } from "./terminal.ts";

export const EXIT = { done: 0, refused: 1, undecided: 2, couldNotRun: 3 } as const;

export interface CommandOutput {
  /** Printed with `--json`. */
  result: object;
  text: string;
  exitCode?: number;
}

/** What a command may ask of the process. Whatever it opens here is closed when it ends. */
interface CommandContext {
  cwd: string;
  terminal: Terminal;
  say(line: string): void;
  onEvent: OnEvent;
  /** Aborts on SIGINT, SIGTERM or SIGHUP. */
  signal: AbortSignal;
  /** Reads evolve.yaml afresh, and first settles an apply that was cut short. */
  project(): Promise<Project>;
  /** Given a project, it also redacts the keys that the project names. */
  host(project?: Project): Promise<Host & { close(): Promise<void> }>;
}

type ProjectContext = Omit<CommandContext, "project" | "host"> & { project: Project; host: Host };

/** Makes `work` the command's action. It is given the open project and host, then the arguments and the options. */
export function inProject<Args extends unknown[]>(
  command: Command,
  work: (context: ProjectContext, ...args: Args) => Promise<CommandOutput>,
): void {
  command.action((...args) =>
    perform(command, async (context) => {
      const project = await context.project();
      return work({ ...context, project, host: await context.host(project) }, ...(args as Args));
    }),
  );
}

/** Runs a command's work and prints its output or its error. Work imports what it needs, to keep `--help` quick. */
export async function perform(
  command: Command,
  work: (context: CommandContext) => Promise<CommandOutput>,
): Promise<void> {
  const [{ Terminal }, { openHost, openProject }] = await Promise.all([import("./terminal.ts"), import("./open.ts")]);
  const { config, json, verbose } = command.optsWithGlobals();
  const terminal = new Terminal(verbose);
  const { log, say, onEvent } = terminal;
  const cwd = process.cwd();
  const signal = interruption(say);
  const closers = new Set<() => Promise<void>>();

  const project = () => openProject({ cwd, config, say });
  const host: CommandContext["host"] = async (project) => {
    const opened = await openHost({ env: process.env, log, project });
    const close = (): Promise<void> => {
      closers.delete(close);
      return opened.close();
    };
    closers.add(close);
    terminal.redact = opened.redact;
    return { ...opened, close };
  };
  const output = await work({ cwd, terminal, say, onEvent, signal, project, host })
    .finally(() => {
      terminal.pin([]);
      return Promise.all([...closers].map((close) => close()));
    })
    .catch((thrown: unknown): CommandOutput => {
      log.debug({ err: thrown }, "failed");
      const cause: unknown = signal.aborted ? signal.reason : thrown;
      const error = describeError(cause);
      say(`evolve: ${error.message}\n${error.hint}`);
      return { result: { error }, text: "", exitCode: cause instanceof Refusal ? EXIT.refused : EXIT.couldNotRun };
    });
  terminal.print(json ? JSON.stringify(output.result, null, 2) : output.text);
  process.exitCode = output.exitCode ?? EXIT.done;
}

function interruption(say: (line: string) => void): AbortSignal {
  const controller = new AbortController();
  // npm and the terminal may both pass one signal on, so a second one must not cut the clean-up short.
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      if (!controller.signal.aborted) say(`${name}: stopping.`);
      controller.abort(new Interrupted(name));
    });
  }
  return controller.signal;
}

const SYSTEM_HINTS: Record<string, string> = {
  ENOSPC: "The disk is full. Free some space and run the same command to resume.",
  EDQUOT: "The disk quota is used up. Free some space and run the same command to resume.",
  EACCES: "Check who owns that path, and its permissions.",
  EPERM: "Check who owns that path, and its permissions.",
  EROFS: "That file system is read-only.",
  ENOENT: "Check that the path exists.",
};

function describeError(error: unknown): { code: string; message: string; hint: string } {
  if (error instanceof UserError) return { code: error.code, message: error.message, hint: error.hint };
  const code = error instanceof Error && "code" in error ? String(error.code) : "unexpected";
  const hint = SYSTEM_HINTS[code] ?? "This may be a bug in evolve. Run it again with --verbose to see where it arose.";
  return { code, message: messageOf(error), hint };
}
