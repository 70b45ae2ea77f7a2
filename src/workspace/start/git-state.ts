import { LOCAL_EXCLUDES } from "./repository.ts";

/** Unless setup staged something, or made a commit and then changed it, its work is part of the start. */
const ONLY_IF_PENDING = `git diff --cached --quiet && { [ ! -e .git/logs/HEAD ] || git diff --quiet --diff-filter=d; } && drop`;

/** Leaves one commit, without the files that setup deleted behind git's back: they may be the answers. */
const SQUASH = `git ls-files -z --deleted > .git/deleted
git update-index -z --force-remove --stdin < .git/deleted
tree=$(export GIT_INDEX_FILE=.git/draft
  if git rev-parse -q --verify HEAD > /dev/null; then git read-tree HEAD; fi
  git update-index -z --force-remove --stdin < .git/deleted
  git write-tree)
commit=$(git commit-tree -m "Initial commit" "$tree")
git for-each-ref --format="delete %(refname)" | git update-ref --no-deref --stdin
git update-ref HEAD "$commit"
rm -f .git/deleted .git/draft`;

/**
 * A script that follows setup in its sandbox, since this machine's git must not open what a sandbox wrote. It readies
 * the repository for trials or, where there is nothing to keep, removes .git/HEAD. `whole` keeps all of its history.
 */
export const gitStateScript = (whole: boolean): string => `set -e
drop() { rm -f .git/HEAD; exit 0; }
[ -d .git ] || exit 0
git rev-parse --git-dir > /dev/null 2>&1 || drop
${whole ? "" : ONLY_IF_PENDING}
git config core.excludesFile ${LOCAL_EXCLUDES}
git config core.checkStat minimal
git config core.trustctime false
git config user.name > /dev/null || git config user.name Developer
git config user.email > /dev/null || git config user.email developer@example.invalid
${whole ? "" : SQUASH}
rm -rf .git/logs/HEAD .git/logs/refs/heads .git/ORIG_HEAD
git gc --quiet --prune=now`;
