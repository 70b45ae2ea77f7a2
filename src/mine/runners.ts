import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { glob } from "tinyglobby";
import { WORKSPACE } from "../domain/paths.ts";
import { pathMatcher } from "../domain/targets.ts";
import { shellWord } from "../domain/words.ts";
import { inFolder, manifestIn, nearestWith, upFrom } from "./environments/packages.ts";
import type { Tree } from "./history.ts";
import { JEST_REPORTER, LINE_REPORTER, type Reporter } from "./reporters.ts";

export type Language = "node" | "python" | "go" | "rust";

/** How to run some of one package's tests. */
export interface TestRun {
  runner: string;
  language?: Language;
  /** The package; "." is the repository. */
  folder: string;
  /** The test files, by their paths in the repository. Without any, all the package's tests are run. */
  files: string[];
  /** A shell command. If it names $EVOLVE_JUNIT it reports each test there; if not, its exit code tells. */
  command(files: string[]): string;
  reporter?: Reporter;
}

/** What a runner is recognised by. */
interface Clues {
  /** The package's manifest, and the names of its config files. */
  manifest: string;
  /** The `test` script of a package.json. */
  script: string;
  /** The text of one of the test files. */
  sample: string;
}

interface TestRunner {
  name: string;
  language: Language;
  fits?(clues: Clues): boolean;
  /** `files` are relative to the package. */
  command(files: string[], clues: Clues): string;
  reporter?: Reporter;
}

const JS = "{js,jsx,ts,tsx,mjs,cjs,mts,cts}";
const NAMED_TESTS = `**/{*.test,*.spec,*_test,*-test,test,test-*}.${JS}`;
const DATA = "!**/{fixture,fixtures,__fixtures__,__mocks__,testdata,node_modules,helpers,support}/**";
/** `programs` is where a package may have some of its own. */
const LANGUAGES: Record<Language, { manifests: string[]; programs?: string; isTest(path: string): boolean }> = {
  node: {
    manifests: ["package.json"],
    programs: "node_modules/.bin",
    isTest: pathMatcher([NAMED_TESTS, `**/{test,tests,__tests__}/**/*.${JS}`, DATA]),
  },
  python: {
    manifests: ["pyproject.toml", "setup.py", "setup.cfg"],
    programs: "$PWD/.venv/bin",
    isTest: pathMatcher(["**/{test_*,*_test,test,tests}.py", DATA]),
  },
  go: { manifests: ["go.mod"], isTest: pathMatcher(["**/*_test.go", DATA]) },
  rust: { manifests: ["Cargo.toml"], isTest: pathMatcher(["**/tests/*.rs", "**/tests/*/main.rs", "!**/src/**"]) },
};

const isNamedTest = pathMatcher([NAMED_TESTS]);

const REPORT = '"$EVOLVE_JUNIT"';
const TO_REPORT = `2>&1 | awk -f ${WORKSPACE}/${LINE_REPORTER.path}`;
const NODE_FLAGS = /(?<= )(?:(?:--import|--loader|--require|-r|--conditions)[ =]\S+|--experimental-(?!test-cov)\S+)/g;
const WRAPPED_JEST = /\b(react-scripts|craco) test\b/;
const configIn = (script: string): string => / (?:--config|-c)[ =][\w./-]+/.exec(script)?.[0] ?? "";
const words = (items: string[]): string => [...new Set(items)].map(shellWord).join(" ");

/** The first that fits is taken. CI=1 keeps a runner from writing a snapshot that it should compare. */
const RUNNERS: TestRunner[] = [
  {
    name: "node:test",
    language: "node",
    fits: ({ script, sample }) => /["']node:test["']/.test(sample) || /\b(node|tsx) .*--test\b/.test(script),
    command: (files, { script }) =>
      [
        /\b(node|tsx) .*--test\b/.exec(script)?.[1] ?? "node",
        ...(script.match(NODE_FLAGS) ?? []),
        "--test --test-reporter=spec --test-reporter-destination=stdout",
        `--test-reporter=junit --test-reporter-destination=${REPORT} ${words(files)}`,
      ].join(" "),
  },
  {
    name: "vitest",
    language: "node",
    fits: ({ manifest, script, sample }) => /["']vitest["'.]/.test(manifest + sample) || /\bvitest\b/.test(script),
    command: (files, { script }) =>
      `CI=1 vitest run${configIn(script)} --reporter=default --reporter=junit --outputFile=${REPORT} ${words(files)}`,
  },
  {
    name: "jest",
    language: "node",
    fits: ({ manifest, script, sample }) =>
      /["'](ts-jest|jest|@jest\/globals)["'.]/.test(manifest + sample) ||
      /\bjest\b/.test(script) ||
      WRAPPED_JEST.test(script),
    command: (files, { script }) =>
      `${script.includes("--experimental-vm-modules") ? "NODE_OPTIONS=--experimental-vm-modules " : ""}` +
      `${WRAPPED_JEST.exec(script)?.[0].concat(" --watchAll=false") ?? "jest"}${configIn(script)} --ci --coverage=false --reporters=default --reporters=${WORKSPACE}/${JEST_REPORTER.path}${files.length > 0 ? " --runTestsByPath" : ""} -- ${words(files)}`,
    reporter: JEST_REPORTER,
  },
  { name: "npm test", language: "node", fits: ({ script }) => script !== "", command: () => "CI=1 npm test" },
  {
    name: "pytest",
    language: "python",
    command: (files) =>
      `python3 -m pytest -q -p no:cacheprovider --continue-on-collection-errors --junitxml=${REPORT} ${words(files)}`,
  },
  {
    name: "go test",
    language: "go",
    command: (files) =>
      `go test -v -count=1 ${words(files.map((file) => `./${posix.dirname(file)}`)) || "./..."} ${TO_REPORT}`,
    reporter: LINE_REPORTER,
  },
  {
    name: "cargo test",
    language: "rust",
    command: (files) =>
      `cargo test --offline --no-fail-fast ${words(files.map((file) => `--test=${/tests\/([^/.]+)/.exec(file)?.[1]}`))} ${TO_REPORT}`,
    reporter: LINE_REPORTER,
  },
];

/** How to run the tests among `changed`: a run for each package. If only their data changed, all tests are run. */
export async function planTestRuns(tree: Tree, changed: string[]): Promise<TestRun[]> {
  const named = changed.map((path) => path.replace(/__snapshots__\/(.+)\.snap$/, "$1"));
  // Where most tests say so in their names, the other scripts of a test folder are helpers.
  const scripts = tree.paths.filter((path) => LANGUAGES.node.isTest(path));
  const areNamed = scripts.filter((path) => isNamedTest(path)).length > scripts.length / 2;
  const isHelper = (path: string): boolean => areNamed && LANGUAGES.node.isTest(path) && !isNamedTest(path);
  const chosen = commonest([...new Set(named)].filter((path) => tree.paths.includes(path) && !isHelper(path)));
  const { language, files = [] } = chosen ?? commonest(tree.paths) ?? {};
  if (!language) return [];

  const runs = new Map<string, TestRun>();
  const isNear = (file: string) =>
    changed.some((path) => packageOf(path, language, tree) === packageOf(file, language, tree));
  for (const file of chosen ? files : [files.find(isNear) ?? files[0] ?? ""]) {
    const run = await runFor(file, language, tree);
    const key = `${run?.runner} ${run?.folder}`;
    if (run) runs.set(key, { ...run, files: chosen ? [...(runs.get(key)?.files ?? []), file] : [] });
  }
  return [...runs.values()].sort((a, b) => b.files.length - a.files.length);
}

const packageOf = (path: string, language: Language, tree: Tree): string =>
  nearestWith(tree, posix.dirname(path), LANGUAGES[language].manifests) ?? ".";

/** The nearest package that names a runner itself. In the others, tests are run from further up. */
async function runFor(file: string, language: Language, tree: Tree): Promise<Omit<TestRun, "files"> | undefined> {
  const nearest = packageOf(file, language, tree);
  const packages = upFrom(nearest).filter((folder) => packageOf(`${folder}/.x`, language, tree) === folder);
  const text = await tree.read(file);
  for (const folder of packages) {
    const { scripts } = await manifestIn(tree, folder);
    const configs = tree.paths.filter((path) => posix.dirname(path) === folder && path.includes(".config."));
    const manifest =
      (await tree.read(posix.join(folder, "package.json"))) +
      JSON.stringify(configs.map((path) => posix.basename(path)));
    const script = scripts.test?.includes("no test specified") ? "" : (scripts.test ?? "");
    const clues = { manifest, script, sample: folder === "." || script ? text : "" };
    const runner = RUNNERS.find((each) => each.language === language && (each.fits?.(clues) ?? true));
    if (!runner) continue;
    const { programs } = LANGUAGES[language];
    const entered = programs && folder !== "." ? `PATH=${programs}:$PATH ` : "";
    const command = (files: string[]): string => {
      const inside = files.map((path) => posix.relative(folder, path));
      return inFolder(folder, entered + runner.command(inside, clues).trim());
    };
    return { runner: runner.name, language, folder, command, reporter: runner.reporter };
  }
}

/** The test runner of a folder, by name, if evolve knows it. */
export async function detectTestRunner(repo: string): Promise<string | undefined> {
  const paths = await glob("**", { cwd: repo, deep: 5, ignore: ["**/{node_modules,venv,vendor,target,dist}/**"] });
  const read = (path: string): Promise<string> => readFile(join(repo, path), "utf8").catch(() => "");
  return (await planTestRuns({ paths: paths.sort(), read }, []))[0]?.runner;
}

function commonest(paths: string[]): { language: Language; files: string[] } | undefined {
  const languages = Object.keys(LANGUAGES) as Language[];
  const groups = languages.map((language) => ({
    language,
    files: paths.filter((path) => LANGUAGES[language].isTest(path)),
  }));
  return groups.sort((a, b) => b.files.length - a.files.length).find(({ files }) => files.length > 0);
}
