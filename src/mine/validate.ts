import { sum } from "simple-statistics";
import type { Attempt } from "../checks/attempt.ts";
import { grade } from "../checks/grade.ts";
import type { CheckSpec } from "../domain/check.ts";
import { some } from "../domain/words.ts";
import { Dropped } from "./dropped.ts";
import { type Observed, observe, reportsTests } from "./observe.ts";
import type { PassingCase, Requirements, TestReader } from "./prompt/requirements.ts";
import type { TestRun } from "./runners.ts";

/** A commit's start state: untouched, with its change to the code alone, or with all of its change. */
export type State = "before" | "code" | "after";

/** Hands over a fresh workspace of one commit in one environment. */
export type Stage = <T>(state: State, checks: CheckSpec[], use: (attempt: Attempt) => Promise<T>) => Promise<T>;

export interface Validation {
  testRuns: TestRun[];
  changesSourceOf(run: TestRun): boolean;
  reader: TestReader;
  rules: CheckSpec[];
  /** How many times the tests must fail before, and pass after. */
  runs: number;
  /** Seconds for one run of the tests. */
  timeout: number;
  signal: AbortSignal;
}

export interface Validated {
  checks: CheckSpec[];
  requirements: Requirements;
  /** The house rules that the commit keeps. */
  kept: CheckSpec[];
}

/** No test passed even with the change, so another environment may do better. */
export class NothingPassed extends Dropped {}

type Case = PassingCase & { name: string };

const SLOWDOWN = 10;
const LEAST_TIMEOUT = 120;
const isFixed = ({ before }: Case): boolean => before !== "passed";

/**
 * Gives checks that fail before the change and pass after it on every run, or throws `Dropped`. They name the tests that
 * the change makes pass, and those beside them that pass either way. A test that is unsteady or unfair is left out.
 */
export async function validate(stage: Stage, validation: Validation): Promise<Validated> {
  const { testRuns, reader, rules, runs, timeout, signal } = validation;
  const observeAll = (state: State, each: TestRun[], seconds: (run: TestRun) => number) =>
    stage(
      state,
      each.map(({ command, files }) => ({ run: command(files) })),
      async (attempt) => {
        const observed = new Map<TestRun, Observed>();
        for (const run of each) observed.set(run, await observe(attempt, run, seconds(run), signal));
        return observed;
      },
    );

  // No prompt could ask for a commit's own documentation, so the tests that need it fail here and are left out.
  const after = await observeAll("code", testRuns, () => timeout);
  const working = testRuns.filter((run) => after.get(run)?.passed.size);
  // Without the tests of a package whose source changes, half of the work would earn the whole score.
  const broken = testRuns.find(
    (run) => !working.includes(run) && (working.length === 0 || validation.changesSourceOf(run)),
  );
  if (broken) throw new NothingPassed("fails-after", after.get(broken)?.output);
  const limitOf = (run: TestRun) => Math.max(LEAST_TIMEOUT, Math.ceil(SLOWDOWN * (after.get(run)?.seconds ?? 0)));
  const before = await observeAll("before", working, (run) => Math.min(limitOf(run), timeout));
  const passing = working.flatMap((run) =>
    [...(after.get(run)?.passed ?? [])].map(
      ([name, one]): Case => ({ ...one, name, run, before: statusIn(before.get(run), name) }),
    ),
  );
  if (!passing.some(isFixed)) {
    const failed = [...after.values()].flatMap((observed) => [...observed.failed]);
    throw failed.length > 0 ? new Dropped("fails-after", some(failed, 3)) : new Dropped("passes-before");
  }

  const select = (cases: Case[]) =>
    working.every(reportsTests) ? reader.select(cases) : { fair: cases, requirements: reader.whole() };
  let steady = inFilesWithFixes(passing, select(passing).fair);
  const leaveOut = (isUnsteady: (one: Case) => boolean, dropped: Dropped): void => {
    steady = steady.filter((one) => !isUnsteady(one));
    if (!steady.some(isFixed)) throw dropped;
  };

  // The check passes by luck only if all its failures do, so several failing tests prove as much as several runs of one.
  const failuresIn = (cases: Case[]): number =>
    sum(
      select(cases)
        .fair.filter(isFixed)
        .map(({ before }) => (before === "missing" ? runs : 1)),
    );
  for (let run = 1; run * failuresIn(steady) < runs; run++) {
    const [first] = select(steady)
      .fair.filter(isFixed)
      .sort((a, b) => limitOf(a.run) - limitOf(b.run)) as [Case];
    const alone = { ...first.run, files: first.paths };
    const again = (await observeAll("before", [alone], () => Math.min(limitOf(first.run), timeout))).get(alone);
    const isUnsteady = (one: Case) => one.run === first.run && isFixed(one) && again?.passed.has(one.name) === true;
    if (isUnsteady(first)) run--;
    leaveOut(isUnsteady, new Dropped("flaky", first.name));
  }

  // These runs are graded as a trial's would be. One that loses a test is made again without it.
  let kept: CheckSpec[] | undefined;
  for (let passes = 1; ; ) {
    const { fair, requirements } = select(steady);
    const checks = checksFor(inFilesWithFixes(fair, fair), limitOf);
    const graded = await stage("after", [...checks, ...(kept ? [] : rules)], (attempt) => grade(attempt, signal));
    kept ??= rules.filter((_, at) => graded.checks[checks.length + at]?.rule === "kept");
    const failed = graded.checks.slice(0, checks.length).filter(({ score }) => score < 1);
    if (failed.length === 0 && ++passes >= runs) return { checks, requirements, kept };
    if (failed.length === 0) continue;
    const dropped = new Dropped(graded.takenBack.length > 0 ? "fails-after" : "flaky", failed[0]?.feedback);
    const lost = new Set(failed.flatMap(({ failures = [] }) => failures.map(({ test }) => test)));
    if (!steady.some(({ name }) => lost.has(name))) throw dropped;
    leaveOut(({ name }) => lost.has(name), dropped);
  }
}

const statusIn = (observed: Observed | undefined, name: string): Case["before"] =>
  observed?.passed.has(name) ? "passed" : observed?.failed.has(name) ? "failed" : "missing";

/** A file in which the change makes no fair test pass would only add time to every trial. */
function inFilesWithFixes(cases: Case[], fair: Case[]): Case[] {
  const fixed = fair.filter(isFixed);
  const [runs, paths] = [new Set(fixed.map(({ run }) => run)), new Set(fixed.flatMap((one) => one.paths))];
  return cases.filter((one) => runs.has(one.run) && one.paths.every((path) => paths.has(path)));
}

/** A check for each package. Where there are several, all must pass. */
function checksFor(cases: Case[], limitOf: (run: TestRun) => number): CheckSpec[] {
  const runs = [...new Set(cases.map(({ run }) => run))];
  return runs.map((run) => {
    const own = cases.filter((one) => one.run === run).sort((a, b) => Number(isFixed(b)) - Number(isFixed(a)));
    return {
      ...(runs.length > 1 ? { name: `hidden tests in ${run.folder}`, disqualifying: true } : { name: "hidden tests" }),
      run: run.command(run.files.filter((path) => own.some(({ paths }) => paths.includes(path)))),
      timeout: limitOf(run),
      ...(reportsTests(run) && { tests: own.map(({ name }) => name) }),
    };
  });
}
