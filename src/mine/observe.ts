import type { Attempt } from "../checks/attempt.ts";
import { execute } from "../checks/execute.ts";
import { plainName, readJunit, type TestCase } from "../checks/junit.ts";
import { readable } from "../checks/output.ts";
import type { TestRun } from "./runners.ts";

/** One run of one package's tests. A command that reports none is itself the one test. */
export interface Observed {
  /** By the name that a check gives it. `paths` are the test files that it may be from. */
  passed: Map<string, { title: string; paths: string[] }>;
  failed: Set<string>;
  seconds: number;
  output: string;
}

const REPORT = "/tmp/evolve-junit.xml";
const WHOLE_COMMAND = { names: ["the command"], title: "the command", classname: "", file: "" };

export async function observe(attempt: Attempt, run: TestRun, timeout: number, signal: AbortSignal): Promise<Observed> {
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

export const reportsTests = (run: TestRun): boolean => /EVOLVE_JUNIT|\.junit\/reporter/.test(run.command(run.files));

/** A report names a file by its path in the package, or as a Python module. Some name none. */
function filesOf({ classname, file }: Pick<TestCase, "classname" | "file">, { folder, files }: TestRun): string[] {
  const inside = (path: string): string =>
    plainName(path.slice(folder === "." ? 0 : folder.length + 1).replace(/\.py$/, ""));
  const named = files.filter((path) => `.${plainName(file || classname)}.`.includes(`.${inside(path)}.`));
  return named.length > 0 ? named : files;
}
