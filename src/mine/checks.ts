import { sum } from "simple-statistics";
import type { Attempt } from "../checks/attempt.ts";
import { execute } from "../checks/execute.ts";
import { grade } from "../checks/grade.ts";
import { plainName, readJunit, type TestCase } from "../checks/junit.ts";
import { readable } from "../checks/output.ts";
import type { CheckSpec } from "../domain/check.ts";
import { some } from "../domain/words.ts";
import { Dropped, NothingPassed } from "./dropped.ts";
import { changesSourceIn, type Fix } from "./fix.ts";
import type { PassingCase, TestReader } from "./prompt/requirements.ts";
import type { TestRun } from "./runners.ts";

/** A commit's start state: untouched, with its change to the code alone, or with all of its change. */
type FixState = "before" | "code" | "after";

/** Hands over a fresh workspace of one commit in one environment. */
export type InspectState = <T>(
  state: FixState,
  checks: CheckSpec[],
  use: (attempt: Attempt) => Promise<T>,
) => Promise<T>;

export interface RunLimits {
  /** How many times the tests must fail before, and pass after. */
  runs: number;
  /** Seconds for one run of the tests. */
  timeout: number;
}

const SLOWDOWN = 10;
const LEAST_TIMEOUT = 120;
const isFixed = ({ before }: PassingCase): boolean => before !== "passed";

/**
 * Gives checks that fail before the change and pass after it on every run, or throws `Dropped`. They name the tests that
 * the change makes pass, and those beside them that pass either way. A test that is unsteady or unfair is left out.
 * `keptRules` are the house rules that the commit keeps.
 */
export async function findChecks(
  inspect: InspectState,
  subject: { fix: Fix; testRuns: TestRun[]; reader: TestReader; rules: CheckSpec[]; signal: AbortSignal },
  { runs, timeout }: RunLimits,
) {
  const { fix, testRuns, reader, rules, signal } = subject;
  const observeAll = (state: FixState, each: TestRun[], seconds: (run: TestRun) => number) => {
    const checks = each.map(({ command, files }) => ({ run: command(files) }));
    return inspect(state, checks, async (attempt) => {
      const reports = new Map<TestRun, TestReport>();
      for (const run of each) reports.set(run, await runTests(attempt, run, Math.min(seconds(run), timeout), signal));
      return reports;
    });
  };

  // No prompt could ask for a commit's own documentation, so the tests that need it fail here and are left out.
  const after = await observeAll("code", testRuns, () => timeout);
  const working = testRuns.filter((run) => after.get(run)?.passed.size);
  // Without the tests of a package whose source changes, half of the work would earn the whole score.
  const broken = testRuns.find(
    (run) => !working.includes(run) && (working.length === 0 || changesSourceIn(run.folder, fix)),
  );
  if (broken) throw new NothingPassed("fails-after", after.get(broken)?.output);
  const limitOf = (run: TestRun) => Math.max(LEAST_TIMEOUT, Math.ceil(SLOWDOWN * (after.get(run)?.seconds ?? 0)));
  const before = await observeAll("before", working, limitOf);
  const passing = working.flatMap((run) =>
    [...(after.get(run)?.passed ?? [])].map(
      ([name, one]): PassingCase => ({ ...one, name, run, before: statusIn(before.get(run), name) }),
    ),
  );
  if (!passing.some(isFixed)) {
    const failed = [...after.values()].flatMap((report) => [...report.failed]);
    throw failed.length > 0 ? new Dropped("fails-after", some(failed, 3)) : new Dropped("passes-before");
  }

  const select = (cases: PassingCase[]) =>
    working.every(reportsTests) ? reader.select(cases) : { fair: cases, requirements: reader.whole() };
  let steady = inFilesWithFixes(passing, select(passing).fair);
  const leaveOut = (isUnsteady: (one: PassingCase) => boolean, dropped: Dropped): void => {
    steady = steady.filter((one) => !isUnsteady(one));
    if (!steady.some(isFixed)) throw dropped;
  };

  // The check passes by luck only if all its failures do, so several failing tests prove as much as several runs of one.
  const failuresIn = (cases: PassingCase[]): number =>
    sum(
      select(cases)
        .fair.filter(isFixed)
        .map(({ before }) => (before === "missing" ? runs : 1)),
    );
  for (let run = 1; run * failuresIn(steady) < runs; run++) {
    const [first] = select(steady)
      .fair.filter(isFixed)
      .sort((a, b) => limitOf(a.run) - limitOf(b.run)) as [PassingCase];
    const alone = { ...first.run, files: first.paths };
    const again = (await observeAll("before", [alone], () => limitOf(first.run))).get(alone);
    const isUnsteady = (one: PassingCase) =>
      one.run === first.run && isFixed(one) && again?.passed.has(one.name) === true;
    if (isUnsteady(first)) run--;
    leaveOut(isUnsteady, new Dropped("flaky", first.name));
  }

  // These runs are graded as a trial's would be. One that loses a test is made again without it.
  let keptRules: CheckSpec[] | undefined;
  for (let passes = 1; ; ) {
    const { fair, requirements } = select(steady);
    const checks = checksFor(inFilesWithFixes(fair, fair), limitOf);
    const graded = await inspect("after", [...checks, ...(keptRules ? [] : rules)], (attempt) =>
      grade(attempt, signal),
    );
    keptRules ??= rules.filter((_, at) => graded.checks[checks.length + at]?.rule === "kept");
    const failed = graded.checks.slice(0, checks.length).filter(({ score }) => score < 1);
    if (failed.length === 0 && ++passes >= runs) return { checks, requirements, keptRules };
    if (failed.length === 0) continue;
    const dropped = new Dropped(graded.takenBack.length > 0 ? "fails-after" : "flaky", failed[0]?.feedback);
    const lost = new Set(failed.flatMap(({ failures = [] }) => failures.map(({ test }) => test)));
    if (!steady.some(({ name }) => lost.has(name))) throw dropped;
    leaveOut(({ name }) => lost.has(name), dropped);
  }
}

const statusIn = (report: TestReport | undefined, name: string): PassingCase["before"] =>
  report?.passed.has(name) ? "passed" : report?.failed.has(name) ? "failed" : "missing";

/** A file in which the change makes no fair test pass would only add time to every trial. */
function inFilesWithFixes(cases: PassingCase[], fair: PassingCase[]): PassingCase[] {
  const fixed = fair.filter(isFixed);
  const [runs, paths] = [new Set(fixed.map(({ run }) => run)), new Set(fixed.flatMap((one) => one.paths))];
  return cases.filter((one) => runs.has(one.run) && one.paths.every((path) => paths.has(path)));
}

/** A check for each package. Where there are several, all must pass. */
function checksFor(cases: PassingCase[], limitOf: (run: TestRun) => number): CheckSpec[] {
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

/** One run of one package's tests. A command that reports none is itself the one test. */
interface TestReport {
  /** By the name that a check gives it. `paths` are the test files that it may be from. */
  passed: Map<string, { title: string; paths: string[] }>;
  failed: Set<string>;
  seconds: number;
  output: string;
}

const REPORT = "/tmp/evolve-junit.xml";
const WHOLE_COMMAND = { names: ["the command"], title: "the command", classname: "", file: "" };

async function runTests(attempt: Attempt, run: TestRun, timeout: number, signal: AbortSignal): Promise<TestReport> {
  await attempt.layHidden();
  const start = performance.now();
  const request = { run: run.command(run.files), timeout, reports: [REPORT], env: { EVOLVE_JUNIT: REPORT } };
  const executed = await execute(request, attempt, signal);
  const cases = reportsTests(run)
    ? readJunit(executed.stopped ? "" : (executed.reports[0] ?? ""))
    : [{ ...WHOLE_COMMAND, status: executed.exitCode === 0 ? "passed" : "failed" }];
  const nameOf = ({ names }: { names: string[] }): string => names[0] ?? "";
  // Tests may share a name, and a check then needs all of them to pass.
  const notPassed = new Set(["", ...cases.filter(({ status }) => status !== "passed").map(nameOf)]);
  const passed = cases.filter((one) => !notPassed.has(nameOf(one)));
  return {
    passed: new Map(passed.map((one) => [nameOf(one), { title: one.title, paths: filesOf(one, run) }])),
    failed: new Set(cases.filter(({ status }) => status === "failed").map(nameOf)),
    seconds: (performance.now() - start) / 1000,
    output: executed.stopped ?? readable(executed.output),
  };
}

const reportsTests = (run: TestRun): boolean => /EVOLVE_JUNIT|\.junit\/reporter/.test(run.command(run.files));

/** A report names a file by its path in the package, or as a Python module. Some name none. */
function filesOf({ classname, file }: Pick<TestCase, "classname" | "file">, { folder, files }: TestRun): string[] {
  const inside = (path: string): string =>
    plainName(path.slice(folder === "." ? 0 : folder.length + 1).replace(/\.py$/, ""));
  const named = files.filter((path) => `.${plainName(file || classname)}.`.includes(`.${inside(path)}.`));
  return named.length > 0 ? named : files;
}
