import picomatch from "picomatch";

/** The text of each target, by its path in the repository. */
export type Targets = Readonly<Record<string, string>>;

/** Globs match dot files too; one that starts with `!` takes paths out. */
export function pathMatcher(globs: readonly string[]): (path: string) => boolean {
  const wanted = globs.filter((glob) => !glob.startsWith("!"));
  const ignore = globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1));
  return picomatch(wanted, { dot: true, ignore });
}

/** The same, but a folder's name stands for all that is in it. */
export function folderMatcher(globs: readonly string[]): (path: string) => boolean {
  const matches = pathMatcher(globs.map((glob) => glob.replace(/\/$/, "")).flatMap((glob) => [glob, `${glob}/**`]));
  return (path) => matches(path);
}

export const isSkill = (path: string): boolean => /(^|\/)SKILL\.md$/.test(path);

/** The skill that a path belongs to: its folder under `skills/`, or the folder of a SKILL.md. */
export function skillOf(path: string): string | undefined {
  return (/([^/]+)\/SKILL\.md$/.exec(path) ?? /(?:^|\/)skills\/([^/]+)\//.exec(path))?.[1];
}

/** Tests and their helpers. A nested `test/` folder is left out, as it is often shipped code, such as django.test. */
export const TEST_FILES = [
  "{test,spec}/**",
  "**/{tests,__tests__,__mocks__,__snapshots__,testdata}/**",
  "**/src/test/**",
  "**/*{.,_,-}{test,spec}.{js,jsx,ts,tsx,mjs,cjs,mts,cts,rb}",
  "**/{test,test-*}.{js,mjs,cjs}",
  "**/{test_*,*_test,test,tests}.py",
  "**/*_test.go",
];

export const isTestFile = pathMatcher(TEST_FILES);
