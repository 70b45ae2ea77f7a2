import { GIT_MODE } from "../corpus/git.ts";
import { isInside } from "../domain/paths.ts";
import type { Project } from "../domain/project.ts";
import { pathMatcher, TEST_FILES } from "../domain/targets.ts";
import { plural, some } from "../domain/words.ts";
import { concealedPaths } from "../store/layout.ts";
import { Dropped } from "./dropped.ts";
import type { BlobChange, CommitTree, History, MainLineCommit, Tree } from "./history.ts";

/** A commit that changes both source and tests, taken apart. */
export interface Fix {
  commit: MainLineCommit;
  /** The start state. */
  parent: string;
  start: CommitTree;
  /** The repository with the commit. */
  end: Tree;
  hidden: FixFile[];
  /** All else that it changes. */
  solution: FixFile[];
  source: FixFile[];
}

export interface FixFile {
  path: string;
  mode: string;
  before: string;
  /** Missing when the file is deleted. */
  content?: Buffer;
}

export interface FixOptions {
  /** Globs of the tests, in place of the usual ones. */
  tests?: string[];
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
/** Changesets, the fragments of towncrier and its kind, and changelogs. */
export const RELEASE_NOTES = [
  ".changeset/*.md",
  "**/{changelog.d,newsfragments}/*",
  "{changelog,changes,news,.changes/unreleased}/*.{md,rst,txt,yaml}",
  "**/{CHANGELOG,Changelog,changelog,CHANGES,HISTORY,NEWS,release-notes}{.md,.rst,.txt}",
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

/** Tells a repository's tests and its source by their paths. */
export function pathKinds(tests = USUAL_TESTS) {
  const isTest = pathMatcher(tests);
  return { isTest, isSource: ({ path }: { path: string }): boolean => !isTest(path) && !isNoSource(path) };
}

/** Gives a function that reads a commit as a fix, or throws `Dropped`. Most commits are dropped by their paths alone. */
export function fixReader(history: History, project: Project, { tests: testGlobs, maxLines }: FixOptions) {
  const { isTest, isSource } = pathKinds(testGlobs);
  // Targets and evolve's own files belong to no task.
  const [isTarget, concealed] = [pathMatcher(project.config.targets), concealedPaths(project)];
  const isLeftOut = (path: string): boolean => isTarget(path) || concealed.some((folder) => isInside(folder, path));
  const load = async ({ path, mode, before, after }: BlobChange): Promise<FixFile> => ({
    path,
    mode,
    before: before && mode !== GIT_MODE.submodule ? String(await history.blob(before).catch(() => "")) : "",
    content: after ? await history.blob(after) : undefined,
  });

  return async (commit: MainLineCommit, all: BlobChange[]): Promise<Fix> => {
    const [parent] = commit.parents;
    if (!parent) throw new Dropped("no-parent");
    const changes = all.filter(({ path, before, after }) => !isLeftOut(path) && !(isTest(path) && before === after));
    const tests = changes.filter(({ path, after }) => isTest(path) && after);
    if (tests.length === 0) throw new Dropped("no-tests");
    if (!changes.some(isSource)) throw new Dropped("no-source");
    if (changes.length > MOST_FILES) throw new Dropped("too-large", plural(changes.length, "file"));
    if (changes.some(({ mode }) => mode === GIT_MODE.submodule)) throw new Dropped("submodule");

    const solution = await Promise.all(changes.filter((change) => !tests.includes(change)).map(load));
    const source = solution.filter(isSource);
    const lines = source.reduce((sum, file) => sum + addedLines(file.before, String(file.content ?? "")).length, 0);
    if (lines > maxLines) throw new Dropped("too-large", `${plural(lines, "new line")}, over --max-lines`);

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

/** Whether the fix changes source in a package. */
export const changesSourceIn = (folder: string, { source }: Pick<Fix, "source">): boolean =>
  source.some(({ path }) => isInside(folder, path));

/** The lines that are new to a file, trimmed. One that only moved or was indented is not new. */
export function addedLines(before: string, after: string): string[] {
  const linesOf = (text: string): string[] => text.split("\n").map((line) => line.trim());
  const old = new Set(["", ...linesOf(before)]);
  return linesOf(after).filter((line) => !old.has(line));
}
