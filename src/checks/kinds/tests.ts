import type { CheckFailure, CheckOf, CheckResult } from "../../domain/check.ts";
import { listOf } from "../../domain/check-kinds.ts";
import { clip, plural, some } from "../../domain/words.ts";
import { type CheckGrader, crashed } from "../attempt.ts";
import { crashOf, type Executed, execute, whyNotStarted } from "../execute.ts";
import { plainName, readJunit, type TestCase } from "../junit.ts";
import { diagnosticsIn, failedTestsIn, failuresIn, readable, readErrorMessage } from "../output.ts";

const DEFAULT_REPORT = "/tmp/evolve-junit.xml";
const MOST_LISTED = 10;
const MOST_EXPLAINED = 100;

/** A test that must pass, and the cases of the report that go by its name. */
type Required = [name: string, cases: TestCase[]];

export const checkTests: CheckGrader<"tests"> = async (check, attempt, signal) => {
  const report = check.junit ?? DEFAULT_REPORT;
  const request = { ...check, reports: [report], env: { EVOLVE_JUNIT: report } };
  const executed = await execute(request, attempt, signal);
  const result = resultOf(check, executed, attempt.task.prompt);
  return result.score === 1 ? result : { ...result, feedback: `${result.feedback}\n${executed.output}`.trimEnd() };
};

function resultOf(check: CheckOf<"tests">, executed: Executed, prompt: string): CheckResult {
  const { run: name } = check;
  const cases = readJunit(executed.reports[0] ?? "").map(
    (one): TestCase => (check.allowXfail && one.xfail ? { ...one, status: "passed" } : one),
  );
  const ran = cases.filter(({ status }) => status !== "skipped");
  if (executed.stopped || ran.length === 0) return crashOf(name, executed) ?? noTestRan(check, executed, prompt);

  const excused = cases.map((one): TestCase => (one.status === "skipped" ? { ...one, status: "passed" } : one));
  const required = [
    ...(check.tests ? named(listOf(check.tests), cases) : ran.map((one): Required => [one.names[0] ?? "", [one]])),
    ...named(listOf(check.skippable), excused),
  ];
  const unmet = required.filter(([, found]) => found.length === 0 || found.some(({ status }) => status !== "passed"));
  const metrics = { passed: required.length - unmet.length, failed: unmet.length };
  const tally = `${metrics.passed} of ${plural(required.length, "test")} passed.`;
  // With no list to hold the report against, only the exit code tells of tests that never ran.
  if (unmet.length === 0 && (check.tests || executed.exitCode === 0))
    return { name, score: 1, feedback: tally, metrics };

  const output = readable(executed.output);
  const failures = unmet.length > 0 ? failuresOf(unmet.slice(0, MOST_EXPLAINED), cases, output) : failuresIn(output);
  const feedback = `${tally} ${some(unmet.map(describe), MOST_LISTED) || `Exit code ${executed.exitCode}.`}`;
  return { ...crashOf(name, executed), name, score: 0, feedback, metrics, failures };
}

function noTestRan(check: CheckOf<"tests">, executed: Executed, prompt: string): CheckResult {
  const why = `No test ran, by the JUnit report at ${check.junit ?? "$EVOLVE_JUNIT"}.`;
  const output = readable(executed.output);
  // Code that does not compile is a result.
  const unrunnable = whyNotStarted(executed, prompt) ?? (diagnosticsIn(output).length > 0 ? undefined : why);
  return { ...crashed(check.run, why), failures: failuresIn(output), ...(unrunnable && { unrunnable }) };
}

/** A name that ends in `*` stands for all the tests that start that way. */
function named(wanted: string[], cases: TestCase[]): Required[] {
  const byName = new Map<string, TestCase[]>();
  for (const one of cases) {
    for (const name of one.names.map(plainName)) byName.get(name)?.push(one) ?? byName.set(name, [one]);
  }
  const startingWith = (prefix: string) => [...byName].flatMap(([name, all]) => (name.startsWith(prefix) ? all : []));
  return wanted.map((name) => {
    const plain = plainName(name);
    return [name, byName.get(plain) ?? (plain.endsWith("*") ? startingWith(plain.slice(0, -1)) : [])];
  });
}

function failuresOf(unmet: Required[], all: TestCase[], output: string): CheckFailure[] {
  const failed = all.filter(({ status }) => status === "failed");
  const printed = new Map(failedTestsIn(output).map((failure) => [failure.test?.replaceAll(" › ", " "), failure]));
  return unmet.map(([test, cases]) => {
    // A file that cannot be loaded is reported as one case, in place of its tests.
    const owner = () => failed.find(({ title }) => plainName(test).startsWith(`${plainName(title)}.`));
    const bad = cases.find(({ status }) => status !== "passed") ?? owner();
    if (bad?.status !== "failed") return { test, kind: bad ? "skipped" : "not run" };
    // Some reports say only that a test failed.
    return { ...((!bad.message && printed.get(bad.title)) || readErrorMessage(bad.message)), test };
  });
}

function describe([name, cases]: Required): string {
  const bad = cases.find(({ status }) => status !== "passed");
  if (!bad) return `${name} did not run`;
  return `${name} ${bad.status}${bad.message && ` (${clip(bad.message.split("\n", 1)[0] ?? "", 200)})`}`;
}
