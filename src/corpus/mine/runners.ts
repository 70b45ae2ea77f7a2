import { readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { glob } from "tinyglobby";
import { WORKSPACE } from "../../domain/paths.ts";
import { pathMatcher } from "../../domain/targets.ts";
import { shellWord } from "../../domain/words.ts";
import type { Tree } from "./history.ts";
import { JEST_REPORTER, LINE_REPORTER, type Reporter } from "./reporters.ts";

export type Language = "node" | "python" | "go" | "rust";

/** How to run some of a repository's tests. */
export interface TestRun {
  runner: string;
  language?: Language;
  /** The folder of the package that the tests belong to; "." is the repository. */
  folder: string;
  /** A shell command. If it names $EVOLVE_JUNIT it reports each test there; if not, its exit code tells. */
  command: string;
  reporter?: Reporter;
}

/** What a runner is recognised by. */
interface Clues {
  manifest: string;
  /** The `test` script of a package.json. */
  script: string;
  /** The text of one of the test files. */
  sample: string;
}

interface Runner {
  name: string;
  language: Language;
  fits?(clues: Clues): boolean;
  /** `files` are relative to the package. */
  command(files: string[], clues: Clues): string;
  reporter?: Reporter;
}

const JS = "{js,jsx,ts,tsx,mjs,cjs,mts,cts}";
const DATA = "!**/{fixture,fixtures,__fixtures__,__mocks__,testdata,node_modules,helpers,support}/**";
const LANGUAGES: Record<Language, { manifests: string[]; isTest(path: string): boolean }> = {
  node: {
    manifests: ["package.json"],
    isTest: pathMatcher([
      `**/{*.test,*.spec,*_test,*-test,test,test-*}.${JS}`,
      `**/{test,tests,__tests__}/**/*.${JS}`,
      DATA,
    ]),
  },
  python: {
    manifests: ["pyproject.toml", "setup.py", "setup.cfg"],
    isTest: pathMatcher(["**/{test_*,*_test,test,tests}.py", DATA]),
  },
  go: { manifests: ["go.mod"], isTest: pathMatcher(["**/*_test.go", DATA]) },
  rust: { manifests: ["Cargo.toml"], isTest: pathMatcher(["**/tests/*.rs", "**/tests/*/main.rs", "!**/src/**"]) },
};

const REPORT = '"$EVOLVE_JUNIT"';
const TO_REPORT = `2>&1 | awk -f ${WORKSPACE}/${LINE_REPORTER.path}`;
const NODE_FLAGS = /(?<= )(?:(?:--import|--loader|--require|-r|--conditions)[ =]\S+|--experimental-(?!test-cov)\S+)/g;
const words = (items: string[]): string => [...new Set(items)].map(shellWord).join(" ");

/** The first that fits is taken. CI=1 keeps a runner from writing a snapshot that it should compare. */
const RUNNERS: Runner[] = [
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
    fits: ({ manifest, sample }) => /["']vitest["']/.test(manifest + sample),
    command: (files) => `CI=1 vitest run --reporter=default --reporter=junit --outputFile=${REPORT} ${words(files)}`,
  },
  {
    name: "jest",
    language: "node",
    fits: ({ manifest, sample }) => /["'](ts-jest|jest|@jest\/globals)["']/.test(manifest + sample),
    command: (files, { script }) =>
      `${script.includes("--experimental-vm-modules") ? "NODE_OPTIONS=--experimental-vm-modules " : ""}` +
      `jest --ci --coverage=false --reporters=default --reporters=${WORKSPACE}/${JEST_REPORTER.path} -- ${words(files)}`,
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

/** How to run the tests among `changed`. If only their data changed, all of the repository's tests are run. */
export async function planTestRun(tree: Tree, changed: string[]): Promise<TestRun | undefined> {
  const named = changed.map((path) => path.replace(/__snapshots__\/(.+)\.snap$/, "$1"));
  const chosen = commonest(named.filter((path) => tree.paths.includes(path)));
  const { language, files } = chosen ?? commonest(tree.paths) ?? {};
  if (!language || !files) return undefined;

  const { manifests } = LANGUAGES[language];
  const folders = sharedFolders(files);
  const packages = folders.filter((folder) => manifests.some((name) => tree.paths.includes(posix.join(folder, name))));
  const sample = await tree.read(files[0] ?? "");
  for (const folder of [...packages, "."]) {
    const manifest = await tree.read(posix.join(folder, manifests[0] ?? ""));
    const clues = { manifest, sample, script: /"test"\s*:\s*"((?:[^"\\]|\\.)*)"/.exec(manifest)?.[1] ?? "" };
    const runner = RUNNERS.find((each) => each.language === language && (each.fits?.(clues) ?? true));
    if (!runner) continue;
    const command = runner.command(chosen ? files.map((file) => posix.relative(folder, file)) : [], clues).trim();
    const entered = folder === "." ? command : `cd ${shellWord(folder)} && ${command}`;
    return { runner: runner.name, language, folder, command: entered, reporter: runner.reporter };
  }
}

/** The test runner of a folder, by name, if evolve knows it. */
export async function detectTestRunner(repo: string): Promise<string | undefined> {
  const paths = await glob("**", { cwd: repo, deep: 5, ignore: ["**/{node_modules,venv,vendor,target,dist}/**"] });
  const read = (path: string): Promise<string> => readFile(join(repo, path), "utf8").catch(() => "");
  return (await planTestRun({ paths: paths.sort(), read }, []))?.runner;
}

function commonest(paths: string[]): { language: Language; files: string[] } | undefined {
  const languages = Object.keys(LANGUAGES) as Language[];
  const groups = languages.map((language) => ({
    language,
    files: paths.filter((path) => LANGUAGES[language].isTest(path)),
  }));
  return groups.sort((a, b) => b.files.length - a.files.length).find(({ files }) => files.length > 0);
}

/** The folders that hold all of `paths`, the deepest first, down to ".". */
export function sharedFolders(paths: string[]): string[] {
  const folders: string[] = [];
  for (let folder = posix.dirname(paths[0] ?? "."); folder !== "."; folder = posix.dirname(folder))
    folders.push(folder);
  return [...folders.filter((folder) => paths.every((path) => path.startsWith(`${folder}/`))), "."];
}
