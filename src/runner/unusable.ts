import { type Arm, armDigest } from "../domain/arm.ts";
import { UserError } from "../domain/errors.ts";
import { isScored, type ScoredTrial, type TrialResult } from "../domain/trial.ts";
import { plural, some } from "../domain/words.ts";

/** This many unusable trials in a row stop a run. */
export const STREAK = 8;
/** Trouble on fewer tasks than this may be those tasks' own, and stops nothing. */
export const SEVERAL_TASKS = 3;
/** A shell's codes for a program that cannot be run or found. */
export const NEVER_RAN = [126, 127];
/** Stands for all of a trial's checks, since each task may name its own differently. */
const ANY_CHECK = "";

/** Takes each result, and throws once too many in a row say nothing about their arm. */
export function watchStreak(): (result: TrialResult) => void {
  let streak: TrialResult[] = [];
  return (result) => {
    if (result.outcome.kind === "stopped") return;
    streak = problemOf(result) ? [...streak, result] : [];
    const unstarted = streak.filter(isUnstarted);
    const excused = tasksIn(unstarted).length < SEVERAL_TASKS ? unstarted.length : 0;
    if (streak.length - excused >= STREAK) throw unusableTrials(result);
  };
}

/** Whether the trial faulted while it was being set up, which its task may be the cause of and its agent cannot. */
export const isUnstarted = ({ outcome }: TrialResult): boolean =>
  outcome.kind === "fault" && outcome.cause === "harness" && outcome.beforeAgent === true;

function problemOf({ outcome }: TrialResult): string | undefined {
  if (outcome.kind === "fault") return outcome.message;
  const neverRan = outcome.kind === "scored" && outcome.score === 0 && NEVER_RAN.includes(outcome.exitCode ?? 0);
  return neverRan
    ? `The agent exited with ${outcome.exitCode}: a program that it needs is not in the sandbox.`
    : undefined;
}

export const unusableTrials = (last: TrialResult): UserError =>
  new UserError({
    code: "unusable-trials",
    message: `${STREAK} trials in a row were unusable, so the run stopped. The last cause, on the task ${last.task}: ${problemOf(last)}`,
    hint: "Run `evolve doctor --live`. Then run the same command: finished trials are kept.",
  });

/**
 * Finds a check that cannot run whatever the agent does. An agent's work can also keep a check from running, so it
 * must have failed on several tasks with each watched arm, and never have run with any arm.
 */
export class CheckWatch {
  #arms: string[] = [];
  /** By a check's name, the trials in which it could not run. `null` once it has run. */
  readonly #failed = new Map<string, ScoredTrial[] | null>();

  watch(arms: Arm[]): void {
    this.#arms = arms.map(armDigest);
  }

  /** Takes each result, and gives the trials that such a check left unmeasured, once there is one. */
  see(trial: TrialResult): ScoredTrial[] | undefined {
    if (!isScored(trial) || trial.outcome.ungraded || trial.outcome.checks.length === 0) return undefined;
    const { checks } = trial.outcome;
    const states = checks.map(({ name, unrunnable, rule }) => ({ name, unrunnable, ran: rule !== "no-occasion" }));
    const all = { name: ANY_CHECK, unrunnable: unrunnableIn(trial)?.unrunnable, ran: true };
    for (const { name, unrunnable, ran } of [...states, all]) {
      const before = this.#failed.get(name);
      if (unrunnable && before !== null) this.#failed.set(name, [...(before ?? []), trial]);
      else if (ran) this.#failed.set(name, null);
    }
    const isEnough = (trials: ScoredTrial[] | null): trials is ScoredTrial[] =>
      this.#arms.length > 0 &&
      this.#arms.every(
        (arm) => tasksIn(trials?.filter(({ armDigest }) => armDigest === arm) ?? []).length >= SEVERAL_TASKS,
      );
    return [...this.#failed.values()].find(isEnough);
  }
}

export const unrunnableIn = ({ outcome }: ScoredTrial) => outcome.checks.find(({ unrunnable }) => unrunnable);

export function unrunnableChecks(trials: ScoredTrial[]): UserError {
  const [check] = trials.flatMap((trial) => unrunnableIn(trial) ?? []);
  const tasks = tasksIn(trials);
  return new UserError({
    code: "unrunnable-checks",
    message: `A check could not run on ${plural(tasks.length, "task")} (${some(tasks)}), so nothing was measured. The check "${check?.name}": ${check?.unrunnable}`,
    hint: "Install what it needs in the tasks' `environment`, and try it with `evolve corpus check`. Then run the same command.",
  });
}

const tasksIn = (trials: TrialResult[]): string[] => [...new Set(trials.map(({ task }) => task))];
