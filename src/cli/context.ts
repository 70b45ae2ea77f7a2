import { type Logger, pino } from "pino";
import { Interrupted } from "../domain/errors.ts";
import type { Host, Project } from "../domain/project.ts";
import { type Redact, redactor } from "../domain/redact.ts";
import { printable } from "../domain/words.ts";
import { describeError } from "./errors.ts";
import { EXIT, type Output } from "./perform.ts";
import { openScreen } from "./progress-screen.ts";

export interface GlobalOptions {
  config?: string;
  json?: boolean;
  verbose?: boolean;
}

/** What a command may ask of the process. Whatever it opens here is closed when it ends. */
export interface Context {
  cwd: string;
  options: GlobalOptions;
  log: Logger;
  /** Aborts on SIGINT or SIGTERM. */
  signal: AbortSignal;
  /** Reads evolve.yaml afresh, and first settles an apply that was cut short. */
  project(): Promise<Project>;
  /** Given a project, it also redacts the keys that the project names. */
  host(project?: Project): Promise<Host & { close(): Promise<void> }>;
  /** Prints a line of progress to stderr. */
  say(line: string): void;
  /** Whether stderr is a terminal, on which `pin` keeps lines below all that is said until the command ends. */
  terminal: boolean;
  pin(lines: string[]): void;
  /** For a service: from now on stderr holds JSON logs alone, at the level info. */
  logOnly(): void;
}

export async function withContext(
  options: GlobalOptions,
  work: (context: Context) => Promise<Output>,
): Promise<number> {
  const closers = new Set<() => Promise<void>>();
  let redact: Redact = redactor([]);
  const screen = openScreen(process.stderr, process.env);
  const hooks = { streamWrite: (line: string) => redact(line) };
  const log = pino({ level: options.verbose ? "debug" : "warn", base: null, hooks }, screen);
  let write = (line: string): void => screen.write(`${printable(redact(line))}\n`);
  const say = (line: string): void => write(line);
  const print = ({ result, text }: Output): void => {
    const shown = options.json ? JSON.stringify(result, null, 2) : text;
    if (shown) process.stdout.write(`${printable(redact(shown))}\n`);
  };
  // A closed pipe, as with `| head`, is no reason to drop paid work.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

  const context: Context = {
    cwd: process.cwd(),
    options,
    log,
    say,
    terminal: screen.terminal,
    pin: (lines) => screen.pin(lines.map((line) => printable(redact(line)).replaceAll("\n", " "))),
    logOnly() {
      if (!options.verbose) log.level = "info";
      write = (line) => log.warn(line);
    },
    signal: interruption(say),
    async project() {
      const { openProject } = await import("../commands/open.ts");
      return openProject({ cwd: process.cwd(), config: options.config, say });
    },
    async host(project) {
      const { openHost } = await import("../commands/open.ts");
      const host = await openHost({ env: process.env, log, project });
      const close = (): Promise<void> => {
        closers.delete(close);
        return host.close();
      };
      closers.add(close);
      redact = host.redact;
      return { ...host, close };
    },
  };
  try {
    const output = await work(context).finally(() => {
      screen.pin([]);
      return Promise.all([...closers].map((close) => close()));
    });
    print(output);
    return output.exitCode ?? EXIT.done;
  } catch (thrown) {
    log.debug({ err: thrown }, "failed");
    const { exitCode, ...error } = describeError(context.signal.aborted ? context.signal.reason : thrown);
    say(`evolve: ${error.message}\n${error.hint}`);
    print({ result: { error }, text: "" });
    return exitCode;
  }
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
