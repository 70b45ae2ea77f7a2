import { posix } from "node:path";
import { pathMatcher } from "../../domain/targets.ts";
import { pathKinds, RELEASE_NOTES } from "../fix.ts";
import type { BlobChange } from "../history.ts";
import type { ProposedRule } from "./commands.ts";

const NEARLY_ALL = 0.8;
const LEAST_COMMITS = 10;
/** Habits change, so only the newest commits count. */
const MOST_COMMITS = 50;
const LEAST_SHARE = 0.05;
const TESTS = [
  "**/{test,tests,__tests__,spec}/**",
  "**/*{.,_,-}{test,spec}.*",
  "**/test_*",
  "**/*{test,Test,spec}*{,/**}",
];

/** What nearly every commit that changes the source does too. `commits` holds their changes, the newest first. */
export function habitsOf(commits: BlobChange[][], testGlobs?: string[]): ProposedRule[] {
  const { isTest, isSource } = pathKinds(testGlobs);
  const withSource = commits.filter((changes) => changes.some(isSource));
  const tested = withSource.filter((changes) => changes.some(({ path }) => isTest(path))).slice(0, MOST_COMMITS);
  const when = sourceGlobs(tested.flatMap((changes) => changes.filter(isSource).map(({ path }) => path)));
  const isOccasion = pathMatcher(when);
  const occasions = withSource.filter((changes) =>
    changes.some((change) => isSource(change) && isOccasion(change.path)),
  );

  const habit = (name: string, sample: BlobChange[][], globs: string[]): ProposedRule[] => {
    const changed = globs.find((glob) => {
      const matches = pathMatcher([glob]);
      const shown = sample.filter((changes) => changes.some(({ path, after }) => after && matches(path)));
      return sample.length >= LEAST_COMMITS && shown.length >= NEARLY_ALL * sample.length;
    });
    return changed ? [{ name, when, changed }] : [];
  };
  return [
    ...habit("tests", occasions.slice(0, MOST_COMMITS), testGlobs?.slice(0, 1) ?? TESTS),
    // A refactoring needs no note, so this is asked of the commits that could be tasks.
    ...habit("release-note", tested, RELEASE_NOTES),
  ];
}

/** Each top folder and file ending that holds a fair share of the changed source. */
function sourceGlobs(paths: string[]): string[] {
  const globs = paths.map((path) => `${path.includes("/") ? `${path.split("/")[0]}/**/` : ""}*${posix.extname(path)}`);
  const common = [...new Set(globs)].filter(
    (glob) => globs.filter((each) => each === glob).length >= LEAST_SHARE * globs.length,
  );
  return common.length > 0 ? common.sort() : ["**"];
}
