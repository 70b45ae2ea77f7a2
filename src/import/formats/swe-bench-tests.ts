// How the tests of a SWE-bench row are run and graded.
import type { NewFile } from "../../corpus/write.ts";
import { literalRegex, shellWord } from "../../domain/words.ts";

interface NamedTests {
  repo: string;
  FAIL_TO_PASS: string[];
  PASS_TO_PASS?: string[] | null;
}

interface RowTests {
  check: {
    run: string;
    matches?: string;
    notMatches?: string;
    tests?: string[];
    skippable?: string[];
    allowXfail?: boolean;
  };
  files: NewFile[];
  lost: string[];
}

interface EvalScript {
  /** Activates the image's environment and rebuilds the project. */
  prepare: string;
  command: string;
  /** The folders of that environment's programs, which the agent needs too. */
  path?: string[];
}

/** The runners that `byNames` has a command for, which tells each test's result. */
const KNOWN_RUNNER = /\b(pytest|tox|runtests\.py|bin\/test)\b/;

/** The check of a row. A `command` that the user or the row gives takes the place of any other. */
export function testsOf(row: NamedTests, hidden: NewFile[], command?: string | null, script?: EvalScript): RowTests {
  const given = command ?? (script && !KNOWN_RUNNER.test(script.command) ? script.command : undefined);
  const tests = given ? byCommand(row, given) : byNames(row, hidden);
  if (!script) return tests;
  return {
    ...tests,
    check: { ...tests.check, run: `bash -c ${shellWord(`. ./.swe-prepare.sh; ${tests.check.run}`)}` },
    files: [...tests.files, { path: "hidden/.swe-prepare.sh", content: script.prepare }],
  };
}

const AROUND_TESTS = /^(.*)\n[^\n]*>>>>> Start Test Output[^\n]*\n(.*?)\n[^\n]*>>>>> End Test Output/s;
/** They lay the tests in, which a trial does itself, and name commits that its workspace lacks. */
const GIT_COMMANDS = /^git apply .*<<'(\w+)'\n[\s\S]*?\n\1$|^(git |set -|#!).*/gm;

/** Gives nothing for a script without the harness's two markers. */
export function readEvalScript(script: string): EvalScript | undefined {
  const [, before, command] = AROUND_TESTS.exec(script) ?? [];
  if (before === undefined || !command) return undefined;
  const prepare = `${before.replace(GIT_COMMANDS, "").replace(/\n+/g, "\n").trim()}\n`;
  const [, conda, name] = /^source (\/[^\s:]+)\/bin\/activate\nconda activate (\w+)$/m.exec(prepare) ?? [];
  return { prepare, command, ...(conda && { path: [`${conda}/envs/${name}/bin`] }) };
}

function byCommand(row: NamedTests, run: string): RowTests {
  if (run.includes("EVOLVE_JUNIT")) return { check: { run, ...listsOf(row) }, files: [], lost: [] };
  const lost = ["The command writes no report to $EVOLVE_JUNIT, so its exit code decides."];
  return { check: { run }, files: [], lost };
}

/** As in SWE-bench's own grading, a skipped test fixes nothing, but breaks nothing either. */
function listsOf({ FAIL_TO_PASS, PASS_TO_PASS }: NamedTests) {
  // Its log parser cut the names of parametrised tests at the first space, and took progress marks for names.
  const repaired = (names: string[]) =>
    names.filter((name) => !name.startsWith("[")).map((name) => (/::.*\[[^\]]*$/.test(name) ? `${name}*` : name));
  const skippable = repaired(PASS_TO_PASS ?? []);
  return { tests: repaired(FAIL_TO_PASS), ...(skippable.length > 0 && { skippable }), allowXfail: true };
}

const UNITTEST_NAME = /^(\w+) \(([\w.]+?)(?:\.\1)?\)$/;

/** Passes on what sympy's own runner prints, and writes it as a report. Of tests with one name, the last counts. */
const SYMPY_REPORT = `{ print }
/^test_[A-Za-z0-9_]* (ok|F|E)( |$)/ { result[$1] = $2 }
END {
  for (name in result)
    printf("<testcase name=\\"%s\\">%s</testcase>\\n", name, result[name] == "ok" ? "" : "<failure/>") > ENVIRON["EVOLVE_JUNIT"]
}
`;

/** Without a command, the repository and the form of the tests' names decide. */
function byNames(row: NamedTests, hidden: NewFile[]): RowTests {
  if (row.repo === "django/django" || row.FAIL_TO_PASS.some((name) => UNITTEST_NAME.test(name)))
    return byUnittest(row, hidden);
  const all = [...row.FAIL_TO_PASS, ...(row.PASS_TO_PASS ?? [])];
  const named = all.flatMap((name) => /^(.+?\.\w+)::/.exec(name)?.[1] ?? []);
  const changed = hidden.map(({ path }) => path.slice("hidden/".length)).filter((path) => /\.(py|[cm]?js)$/.test(path));
  const files = [...new Set(named.length > 0 ? named : changed)];
  if (row.repo === "sympy/sympy" && named.length === 0) {
    // Its environments have no pytest. The runner matches its arguments against paths, so they take no "./".
    const run = `python3 bin/test -C --verbose ${files.map(shellWord).join(" ")} | awk -f .swe-report.awk`;
    return {
      check: { run, ...listsOf(row) },
      files: [{ path: "hidden/.swe-report.awk", content: SYMPY_REPORT }],
      lost: [],
    };
  }
  const paths = files.map((path) => shellWord(`./${path}`)).join(" ");
  const runner = /\.[cm]?js\b/.test(paths)
    ? 'node --test --test-reporter=junit --test-reporter-destination="$EVOLVE_JUNIT"'
    : 'python3 -m pytest -q --continue-on-collection-errors --junitxml="$EVOLVE_JUNIT"';
  return byCommand(row, `${runner} ${paths}`);
}

/** A pattern for how a verbose unittest names a test, or its class's setup. A docstring follows on a line of its own. */
function printedName(name: string): string {
  const [, method, owner] = UNITTEST_NAME.exec(name) ?? [];
  if (!owner) return literalRegex(name);
  return `(${method}|setUpClass) \\(${literalRegex(owner)}(\\.${method})?\\)(\\n.*)?`;
}

function byUnittest(row: NamedTests, hidden: NewFile[]): RowTests {
  const all = [...row.FAIL_TO_PASS, ...(row.PASS_TO_PASS ?? [])];
  const labels = all.filter((name) => UNITTEST_NAME.test(name)).map((name) => name.replace(UNITTEST_NAME, "$2.$1"));
  const byDocstring = labels.length < all.length;
  // Tests that are named by their docstrings can only be run with their whole file.
  const modules = hidden.flatMap(
    ({ path }) => /^hidden\/tests\/(.*\btest\w*)\.py$/.exec(path)?.[1]?.replaceAll("/", ".") ?? [],
  );
  const isDjango = row.repo === "django/django";
  const runner = isDjango ? "tests/runtests.py --settings=test_sqlite --parallel 1 --verbosity 2" : "-m unittest -v";
  const content = [...labels, ...(byDocstring && isDjango ? modules : []), ""].join("\n");
  return {
    check: {
      run: `PYTHONPATH=/workspace xargs python3 ${runner} <.swe-tests`,
      matches: "^OK",
      notMatches: `^(${row.FAIL_TO_PASS.map(printedName).join("|")}) \\.\\.\\. skipped`,
    },
    files: [{ path: "hidden/.swe-tests", content }],
    lost: byDocstring ? ["Tests named by a docstring are run with the whole of each changed test file."] : [],
  };
}
