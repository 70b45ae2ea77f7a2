import { listOf } from "../domain/check-kinds.ts";
import { clip, plural, some } from "../domain/words.ts";
import { execute } from "./execute.ts";
import type { Grader } from "./grader.ts";
import { plainName, readJunit, type TestCase } from "./junit.ts";

const DEFAULT_REPORT = "/tmp/evolve-junit.xml";
const MOST_LISTED = 10;

export const checkTests: Grader<"tests"> = async (check, attempt, signal) => {
  const report = check.junit ?? DEFAULT_REPORT;
  const request = { ...check, reports: [report], env: { EVOLVE_JUNIT: report }, discard: check.rule === true };
  const executed = await execute(request, attempt, signal);
  const cases = readJunit(executed.reports[0] ?? "").map(
    (one): TestCase => (check.allowXfail && one.xfail ? { ...one, status: "passed" } : one),
  );
  const ran = cases.filter(({ status }) => status !== "skipped");
  const fail = (why: string) => ({ name: check.run, score: 0, feedback: `${why}\n${executed.output}`.trimEnd() });
  if (executed.stopped) return fail(executed.stopped);
  if (ran.length === 0) return fail(`No test ran, by the JUnit report at ${check.junit ?? "$EVOLVE_JUNIT"}.`);

  const outcomes = check.tests ? named(listOf(check.tests), cases) : ran.map((one) => problemOf(one.names[0], [one]));
  const problems = outcomes.filter((problem) => problem !== undefined);
  const metrics = { passed: outcomes.length - problems.length, failed: problems.length };
  const tally = `${metrics.passed} of ${plural(outcomes.length, "test")} passed.`;
  if (problems.length > 0) return { ...fail(`${tally} ${some(problems, MOST_LISTED)}`), metrics };
  // With no list to hold the report against, only the exit code tells of tests that never ran.
  if (!check.tests && executed.exitCode !== 0) return { ...fail(`${tally} Exit code ${executed.exitCode}.`), metrics };
  return { name: check.run, score: 1, feedback: tally, metrics };
};

/** A name that ends in `*` stands for all the tests that start that way. */
function named(wanted: string[], cases: TestCase[]): (string | undefined)[] {
  const byName = new Map<string, TestCase[]>();
  for (const one of cases) {
    for (const name of one.names.map(plainName)) byName.get(name)?.push(one) ?? byName.set(name, [one]);
  }
  const startingWith = (prefix: string) => [...byName].flatMap(([name, all]) => (name.startsWith(prefix) ? all : []));
  return wanted.map((name) => {
    const plain = plainName(name);
    return problemOf(name, byName.get(plain) ?? (plain.endsWith("*") ? startingWith(plain.slice(0, -1)) : []));
  });
}

function problemOf(name: string | undefined, cases: TestCase[]): string | undefined {
  if (cases.length === 0) return `${name} did not run`;
  const bad = cases.find(({ status }) => status !== "passed");
  return bad && `${name} ${bad.status}${bad.message && ` (${clip(bad.message, 200)})`}`;
}
