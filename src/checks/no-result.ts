import type { CheckResult } from "../domain/check.ts";
import type { Executed } from "./execute.ts";
import { crashed } from "./grader.ts";
import { readable } from "./output.ts";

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
const PROGRAM = /^[\w-]+$/;

/** Why a command that failed could not start, if that is what happened. */
export function whyNotStarted({ exitCode, output }: Executed, prompt: string): string | undefined {
  const text = readable(output);
  const found = CANNOT_START.map((pattern) => pattern.exec(text)).find(Boolean);
  if (!found)
    return exitCode === 126 || exitCode === 127 ? `Exit code ${exitCode}: a program cannot start.` : undefined;
  const name = (found.groups?.name ?? found.groups?.file)?.replace(/^(\/workspace|\.)\//, "");
  // A file that the prompt names is one that the agent was to write, so its absence is a result.
  return name && !PROGRAM.test(name) && prompt.includes(name) ? undefined : found[0];
}

/** The result of a command that hung or that a signal killed, if this is one. */
export function crashOf(name: string, { stopped, exitCode = 0 }: Executed): CheckResult | undefined {
  const why = stopped ?? (exitCode > 128 && exitCode < 160 && `Killed by signal ${exitCode - 128}.`);
  return why ? crashed(name, why) : undefined;
}
