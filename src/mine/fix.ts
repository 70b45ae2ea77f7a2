import { pathMatcher, TEST_FILES } from "../domain/targets.ts";
import { plural, some } from "../domain/words.ts";
import { Dropped } from "./dropped.ts";
import type { Commit, CommitTree, FileChange, History, Tree } from "./history.ts";
import { RELEASE_NOTES } from "./release-notes.ts";

/** A commit that changes both source and tests, taken apart. */
export interface Fix {
  commit: Commit;
  /** The start state. */
  parent: string;
  start: CommitTree;
  /** The repository with the commit. */
  end: Tree;
  hidden: ChangedFile[];
  /** All else that it changes. */
  solution: ChangedFile[];
  source: ChangedFile[];
}

export interface ChangedFile {
  path: string;
  mode: string;
  before: string;
  /** Missing when the file is deleted. */
  content?: Buffer;
}

export interface FixRules {
  /** Globs of the tests, in place of the usual ones. */
  tests?: string[];
  /** Targets and evolve's own files, which belong to no task. */
  isLeftOut(path: string): boolean;
  maxLines: number;
}

const USUAL_TESTS = [
  ...TEST_FILES,
  "**/{test,__fixtures__}/**",
  "**/{test,tests,test_*,*_test,*.test,*.spec,*_spec,*.test-d}.*",
  "**/*Test{,s}.{java,kt,scala,cs,php,swift}",
  "**/{conftest.py,pytest.ini,*.snap,{vitest,jest}.{config,setup,workspace}.*}",
  "!.github/**",
];
export const DOCUMENTATION = "{doc,docs,docs_*,example,examples}/**";
const isNoSource = pathMatcher([
  DOCUMENTATION,
  ...RELEASE_NOTES,
  ".*/**",
  "**/{.*,*.md,*.mdx,*.rst,*.adoc,*.lock,*-lock.*,go.sum,package.json,pyproject.toml,setup.cfg,tox.ini,requirements*.txt}",
  "**/{README,CHANGELOG,CHANGES,HISTORY,NEWS,LICENSE,AUTHORS}{,.txt}",
]);
const MOST_FILES = 100;
const SUBMODULE = "160000";

/** Tells a repository's tests and its source by their paths. */
export function pathKinds(tests = USUAL_TESTS) {
  const isTest = pathMatcher(tests);
  return { isTest, isSource: ({ path }: { path: string }): boolean => !isTest(path) && !isNoSource(path) };
}

/** Gives a function that reads a commit as a fix, or throws `Dropped`. Most commits are dropped by their paths alone. */
export function fixReader(history: History, rules: FixRules) {
  const { isTest, isSource } = pathKinds(rules.tests);
  const load = async ({ path, mode, before, after }: FileChange): Promise<ChangedFile> => ({
    path,
    mode,
    before: before && mode !== SUBMODULE ? String(await history.blob(before).catch(() => "")) : "",
    content: after ? await history.blob(after) : undefined,
  });

  return async (commit: Commit, all: FileChange[]): Promise<Fix> => {
    const [parent] = commit.parents;
    if (!parent) throw new Dropped("no-parent");
    const changes = all.filter(
      ({ path, before, after }) => !rules.isLeftOut(path) && !(isTest(path) && before === after),
    );
    const tests = changes.filter(({ path, after }) => isTest(path) && after);
    if (tests.length === 0) throw new Dropped("no-tests");
    if (!changes.some(isSource)) throw new Dropped("no-source");
    if (changes.length > MOST_FILES) throw new Dropped("too-large", plural(changes.length, "file"));
    if (changes.some(({ mode }) => mode === SUBMODULE)) throw new Dropped("submodule");

    const solution = await Promise.all(changes.filter((change) => !tests.includes(change)).map(load));
    const source = solution.filter(isSource);
    const lines = source.reduce((sum, file) => sum + addedLines(file.before, String(file.content ?? "")).length, 0);
    if (lines > rules.maxLines) throw new Dropped("too-large", `${plural(lines, "new line")}, over --max-lines`);

    const [start, end, hidden] = await Promise.all([
      history.tree(parent),
      history.tree(commit.id),
      Promise.all(tests.map(load)),
    ]);
    const shown = new Set(start.blobs.values());
    const visible = tests.filter(({ after = "" }, index) => shown.has(after) && String(hidden[index]?.content).trim());
    if (visible.length > 0) throw new Dropped("tests-visible", some(visible.map(({ path }) => path)));
    return { commit, parent, start, end, hidden, solution, source };
  };
}

/** The lines that are new to a file, trimmed. One that only moved or was indented is not new. */
export function addedLines(before: string, after: string): string[] {
  const linesOf = (text: string): string[] => text.split("\n").map((line) => line.trim());
  const old = new Set(["", ...linesOf(before)]);
  return linesOf(after).filter((line) => !old.has(line));
}
