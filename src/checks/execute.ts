import type { Execution } from "../domain/check-kinds.ts";
import { Excerpt } from "../domain/excerpt.ts";
import type { Attempt } from "./attempt.ts";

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

export interface Request extends Execution {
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
export async function execute(request: Request, attempt: Attempt, signal: AbortSignal): Promise<Executed> {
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
