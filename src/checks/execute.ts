import type { CheckResult } from "../domain/check.ts";
import type { Execution } from "../domain/check-kinds.ts";
import { Excerpt } from "../domain/excerpt.ts";
import { type Attempt, crashed } from "./attempt.ts";
import { readable } from "./output.ts";

export const DEFAULT_SECONDS = 600;
const MOST_OUTPUT_BYTES = 8 * 2 ** 20;
const MOST_REPORT_BYTES = 64 * 2 ** 20;

// The command's output goes to stderr. Stdout then carries the reports, each ended by a NUL, so that this machine
// never opens a path that the agent's code could have made a link. Old reports go first: they prove nothing.
const WITH_REPORTS = `
IFS='
'
for report; do
  rm -rf -- $report || exit 125
  case $report in /*) mkdir -p -- "\${report%/*}/" 2>/dev/null ;; esac
done
sh -c "$0" >&2
code=$?
for report; do
  for file in $report; do [ -f "$file" ] && tr -d '\\000' <"$file"; done
  printf '\\000'
done
exit $code
`;

interface CommandRequest extends Execution {
  /** Paths or shell globs of files that the command writes. */
  reports: string[];
  env?: Record<string, string>;
}

export interface Executed {
  /** Why the command has no exit code, if it has none. */
  stopped?: string;
  exitCode?: number | undefined;
  /** Stdout and stderr, as they interleaved. */
  output: string;
  /** Whether the middle of the output was dropped. */
  cut: boolean;
  /** One text for each report that was asked for; it is empty if the command wrote none. */
  reports: string[];
}

/** Runs a check's command and collects its reports, in one sandbox. */
export async function execute(request: CommandRequest, attempt: Attempt, signal: AbortSignal): Promise<Executed> {
  const { run, timeout = DEFAULT_SECONDS, reports, env = {} } = request;
  const argv = reports.length > 0 ? ["sh", "-c", WITH_REPORTS, run, ...reports] : ["sh", "-c", `exec >&2; ${run}`];
  const [output, written] = [new Excerpt(MOST_OUTPUT_BYTES), new Excerpt(MOST_REPORT_BYTES)];
  const clock = new AbortController();
  const timer = setTimeout(() => clock.abort(), timeout * 1000);
  const { exitCode } = await attempt
    .run({ argv, env, onStdout: written.add, onStderr: output.add }, AbortSignal.any([signal, clock.signal]))
    .finally(() => clearTimeout(timer));
  signal.throwIfAborted();
  return {
    ...(written.bytes > MOST_REPORT_BYTES && { stopped: "Its reports are larger than 64 MiB." }),
    ...(exitCode === undefined && { stopped: `Stopped after ${timeout} s.` }),
    exitCode,
    output: output.text(),
    cut: output.bytes > MOST_OUTPUT_BYTES,
    reports: written.text().split("\0", reports.length),
  };
}

/** What shells, interpreters and package managers print when the thing to run is not there. */
const CANNOT_START = [
  /^\S+: (?:(?:line )?\d+: )(?:exec: )?(?<name>\S+): (?:(?:command )?not found|No such file.*|Permission denied)$/m,
  /^(?:\S*\/)?(?:bash|env|make(?:\[\d+\])?): \W?(?<name>\S+?)\W?: (?:No such file.*|[Cc]ommand not found)$/m,
  /^sh: 0: (?:cannot|Can't) open (?<name>[^\s:]+).*/m,
  /^\S*python[\d.]*: (?:No module named (?<name>\S+)|can't open file '(?<file>.+)':.*)/m,
  /^ModuleNotFoundError: No module named '_?pytest'/m,
  /^Error: Cannot find module '(?<file>.+)'$(?=\n(?:.*\n){1,20}? {2}requireStack: \[\])/m,
  /^make(?:\[\d+\])?: \*\*\* No (?:rule to make target '(?<name>[^']+)'\.|targets specified).*/m,
  /^npm (?:error|ERR!) (?:Missing script: "(?<name>.+)"|could not determine executable.*|code (?:ENOTFOUND|EAI_AGAIN))/m,
  /\bERR_PNPM_(?:NO_SCRIPT|RECURSIVE_EXEC_FIRST_FAIL +Command "\S+" not found).*/,
  /^error: Failed to spawn: .*/m,
  /^(?:ERROR: file or directory not found: (?<file>.+)|=* ?no tests ran in .*|No test(?:s| files) found, exiting.*)/m,
];
const PROGRAM_NAME = /^[\w-]+$/;

/** Why a command that failed could not start, if that is what happened. */
export function whyNotStarted({ exitCode, output }: Executed, prompt: string): string | undefined {
  const text = readable(output);
  const found = CANNOT_START.map((pattern) => pattern.exec(text)).find(Boolean);
  if (!found)
    return exitCode === 126 || exitCode === 127 ? `Exit code ${exitCode}: a program cannot start.` : undefined;
  const name = (found.groups?.name ?? found.groups?.file)?.replace(/^(\/workspace|\.)\//, "");
  // A file that the prompt names is one that the agent was to write, so its absence is a result.
  return name && !PROGRAM_NAME.test(name) && prompt.includes(name) ? undefined : found[0];
}

/** The result of a command that hung or that a signal killed, if this is one. */
export function crashOf(name: string, { stopped, exitCode = 0 }: Executed): CheckResult | undefined {
  const why = stopped ?? (exitCode > 128 && exitCode < 160 && `Killed by signal ${exitCode - 128}.`);
  return why ? crashed(name, why) : undefined;
}
