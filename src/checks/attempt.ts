import type { CheckFailure, CheckKind, CheckOf, CheckResult } from "../domain/check.ts";
import type { PinnedTask } from "../domain/task.ts";
import type { TranscriptEvent } from "../domain/transcript.ts";
import type { Change } from "../domain/trial.ts";
import type { SandboxCommand, SandboxExit } from "../sandbox/sandbox.ts";

/** What an agent left behind, as checks see it. Nothing in it names the arm. */
export interface Attempt {
  task: PinnedTask;
  answer: string;
  transcript: TranscriptEvent[];
  changes: Change[];
  patch: string;
  /** Files and folders that the agent wrote and git ignores. They are as they were at the start. */
  ignored: string[];
  /** A regular file of the agent's result or of the start state, within the size limit. Links are not followed out. */
  read(path: string, state: "result" | "start"): Promise<string | undefined>;
  /** The paths of the agent's result that match. */
  list(globs: string[]): Promise<string[]>;
  /** Puts these changed paths back as the start state had them, for the commands that run after. */
  restore(paths: string[]): Promise<void>;
  /** Lays `hidden/` over the result. Until this is called, commands see the agent's work alone. */
  layHidden(): Promise<void>;
  /** Puts these texts at their paths, for the commands that run after. */
  write(texts: Record<string, string>): Promise<void>;
  /** Runs `use`, and then undoes all that it did to the workspace. */
  undoing<T>(use: () => Promise<T>): Promise<T>;
  /** Runs in a new sandbox on the workspace, with no model. */
  run(command: Omit<SandboxCommand, "workspace" | "environment">, signal: AbortSignal): Promise<SandboxExit>;
  /** One answer of the judge's model. Throws `FaultError` on an outage, and `BudgetSpent`. */
  askJudge(prompt: string, signal: AbortSignal): Promise<string>;
}

export interface Grade {
  score: number;
  checks: CheckResult[];
  /** The paths whose changes, in whole or in part, were taken back before the task's commands ran. */
  takenBack: string[];
}

/** Scores one kind of check. The name that it gives is used when the check has none. */
export type CheckGrader<Kind extends CheckKind> = (
  check: CheckOf<Kind>,
  attempt: Attempt,
  signal: AbortSignal,
) => Promise<CheckResult>;

/** A failure, with the sentence that the feedback gives it. */
export type Problem = CheckFailure & { message: string };

/** The result of a check that hung or broke off. */
export const crashed = (name: string, why: string): CheckResult => ({
  ...passUnless(name, [{ kind: "crash", got: why, message: why }]),
  crashed: true,
});

/** The result of a check that could not judge the work. The work can bring this about, so it is no fault. */
export const noResult = (name: string, why: string): CheckResult => ({ ...crashed(name, why), unrunnable: why });

/** A check that passes when nothing is wrong. */
export const passUnless = (name: string, problems: Problem[]): CheckResult => ({
  name,
  score: problems.length === 0 ? 1 : 0,
  feedback: problems.map(({ message }) => message).join("\n") || "Passed.",
  failures: problems.map(({ message, ...failure }) => failure),
});
