import type { Attempt } from "../../checks/attempt.ts";
import { execute } from "../../checks/execute.ts";
import { grade } from "../../checks/grade.ts";
import { readJunit } from "../../checks/junit.ts";
import { Dropped } from "../../corpus/mine/dropped.ts";
import type { CheckSpec } from "../../domain/check.ts";
import { some } from "../../domain/words.ts";

/** Hands over a fresh workspace of one commit in one environment, with the commit's change or without it. */
export type Stage = <T>(
  state: "before" | "after",
  check: CheckSpec,
  use: (attempt: Attempt) => Promise<T>,
) => Promise<T>;

export interface Terms {
  command: string;
  /** How many times the tests must fail before, and pass after. */
  runs: number;
  /** Seconds for one run of the tests. */
  timeout: number;
  signal: AbortSignal;
}

interface Observed {
  /** Tests by name. A command that reports none is itself the one test. */
  passed: Set<string>;
  failed: Set<string>;
  seconds: number;
  output: string;
}

/** No test passed even with the change, so another environment may do better. */
export class NothingPassed extends Dropped {}

const REPORT = "/tmp/evolve-junit.xml";
const WHOLE_COMMAND = "the command";
const SLOWDOWN = 10;
const LEAST_TIMEOUT = 120;

/**
 * Gives a check that fails before the change and passes after it on every run, or throws `Dropped`. It names the tests
 * that the change makes pass, and those beside them that pass either way. A test that is ever unsteady is left out.
 */
export async function validate(stage: Stage, terms: Terms): Promise<CheckSpec> {
  const { command, runs, signal } = terms;
  const observe = (state: "before" | "after", timeout: number) =>
    stage(state, { run: command }, (attempt) => runTests(attempt, { ...terms, timeout }));

  const after = await observe("after", terms.timeout);
  if (after.passed.size === 0) throw new NothingPassed("fails-after", after.output);
  const timeout = Math.max(LEAST_TIMEOUT, Math.ceil(SLOWDOWN * after.seconds));
  const before = await observe("before", Math.min(timeout, terms.timeout));
  const fixed = [...after.passed].filter((name) => !before.passed.has(name));
  if (fixed.length === 0 && after.failed.size > 0) throw new Dropped("fails-after", some([...after.failed], 3));
  if (fixed.length === 0) throw new Dropped("passes-before");

  // The last run with the change is the graded one below.
  const unsteady = new Set<string>();
  for (let run = 1; run < runs; run++) {
    const again = await observe("before", Math.min(timeout, terms.timeout));
    for (const name of after.passed) if (again.passed.has(name) !== before.passed.has(name)) unsteady.add(name);
    const solved = run < runs - 1 ? await observe("after", timeout) : after;
    for (const name of after.passed) if (!solved.passed.has(name)) unsteady.add(name);
    if (fixed.every((name) => unsteady.has(name))) throw new Dropped("flaky", some(fixed, 3));
  }

  const tests = [...new Set([...fixed, ...after.passed])].filter((name) => !unsteady.has(name));
  const check = { name: "hidden tests", run: command, timeout, ...(reportsTests(command) && { tests }) };
  const { score, checks } = await stage("after", check, (attempt) => grade(attempt, signal));
  const feedback = checks[0]?.feedback ?? "";
  if (score < 1) throw new Dropped(feedback.includes("`trust`") ? "fails-after" : "flaky", feedback);
  return check;
}

async function runTests(attempt: Attempt, { command, timeout, signal }: Terms): Promise<Observed> {
  await attempt.layHidden();
  const start = performance.now();
  const executed = await execute(
    { run: command, timeout, reports: [REPORT], env: { EVOLVE_JUNIT: REPORT } },
    attempt,
    signal,
  );
  const cases = reportsTests(command)
    ? readJunit(executed.stopped ? "" : (executed.reports[0] ?? ""))
    : [{ names: [WHOLE_COMMAND], status: executed.exitCode === 0 ? "passed" : "failed" }];
  const named = (status: string): string[] =>
    cases.filter((one) => one.status === status).map(({ names }) => names[0] ?? "");
  // Tests may share a name, and a check then needs all of them to pass.
  const notPassed = new Set(["", ...named("failed"), ...named("skipped")]);
  return {
    passed: new Set(named("passed").filter((name) => !notPassed.has(name))),
    failed: new Set(named("failed")),
    seconds: (performance.now() - start) / 1000,
    output: executed.stopped ?? executed.output,
  };
}

const reportsTests = (command: string): boolean => /EVOLVE_JUNIT|\.junit\/reporter/.test(command);
