const STATUS = 'evolve status --config "$EVOLVE_CONFIG" --json';

/** Sets `branch` and `state` to those of the pull request for `record`. */
const PULL_REQUEST = `branch=evolve/$(jq -r '.generation + "-" + .digest[0:8]' "$record")
state=$(gh pr list --head "$branch" --state all --json state,isCrossRepository \\
  --jq 'map(select(.isCrossRepository | not))[0].state // empty')`;

const GPG = 'gpg --batch --quiet --pinentry-mode loopback --passphrase-fd 3 3<<<"$EVOLVE_STATE_KEY"';

/** Sets `states` to the saved states, the newest first. A fork's pull request can upload under the same name. */
const STATES = `states=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=evolve-state&per_page=100" --jq '.artifacts
  | map(select(.workflow_run.head_repository_id == .workflow_run.repository_id and (.expired | not)))
  | sort_by(.created_at) | reverse')`;

/** Each night moves this ref before it spends, and notes it in the state. Unlike an artifact, a ref never expires. */
const LAST_NIGHT = "refs/evolve/last-night";

const GIT_AS_BOT =
  "git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com'";

const script = (text: string): string => `set -euo pipefail\n${text}\n`;

/** The shell of the workflow's steps. Each is constant text. */
export const SCRIPTS = {
  sandbox: script(`sudo apt-get update -qq
sudo apt-get install -y -qq bubblewrap ripgrep
# Ubuntu 24.04 keeps user namespaces from programs that have no AppArmor profile.
sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0`),

  install: script(`# A plain name would fetch a stranger's package from a registry, into a job that holds the keys.
if [[ ! "$EVOLVE_PACKAGE" =~ ^git\\+[a-z]+://|^https://|\\.(tgz|tar\\.gz)$ ]]; then
  echo "::error::Set the repository variable EVOLVE_PACKAGE to evolve's git URL (git+https://...), or to a tarball of it."
  exit 1
fi
read -r -a agents <<<"$AGENT_PACKAGES"
npm install --global --no-audit --no-fund -- "$EVOLVE_PACKAGE" "\${agents[@]}"`),

  restore: script(`if [ "$(printf %s "$EVOLVE_STATE_KEY" | wc -c)" -lt 32 ]; then
  echo "::error::Set the secret EVOLVE_STATE_KEY to 32 or more random characters."
  exit 1
fi
${STATES}
run=$(jq -r '.[0].workflow_run.id // empty' <<<"$states")
mkdir -p "$EVOLVE_HOME/evidence"
if [ -n "$run" ]; then
  gh run download "$run" --name evolve-state --dir "$RUNNER_TEMP/last"
  ${GPG} \\
    --output "$RUNNER_TEMP/last/state.tar.gz" --decrypt "$RUNNER_TEMP/last/state.tar.gz.gpg"
  tar -xzf "$RUNNER_TEMP/last/state.tar.gz" -C "$EVOLVE_HOME"
fi
gh auth setup-git
last=$(git ls-remote origin ${LAST_NIGHT} | cut -f1)
if [ -n "$last" ] && ! grep -qsx "$last" "$EVOLVE_HOME/evidence/last-night"; then
  echo "::error::The last run's state was not saved, or has expired. evolve has stopped, because an older state would" \\
    "not count what that run spent. Check the Actions storage quota and the artifact retention. To go on without" \\
    "that state, run: git push origin :${LAST_NIGHT}"
  exit 1
fi
tonight=$(${GIT_AS_BOT} \\
  commit-tree -m "Run $GITHUB_RUN_ID, attempt $GITHUB_RUN_ATTEMPT" "$(git mktree </dev/null)")
git push --quiet --force origin "$tonight:${LAST_NIGHT}"
echo "$tonight" >"$EVOLVE_HOME/evidence/last-night"`),

  dismiss: script(`records=$(${STATUS} | jq -r '(.pending + .blocked)[].record // empty')
while IFS= read -r -u 3 record; do
[ -f "$record" ] || continue
${PULL_REQUEST}
[ "$state" = CLOSED ] || continue
# It held the record's ancestors too. One that is no longer open cannot be dismissed, and need not be.
for id in $(jq -r '.ancestors[].generation, .generation' "$record"); do
  evolve dismiss "$id" --config "$EVOLVE_CONFIG" || true
done
done 3<<<"$records"`),

  run: script(`for name in $BASE_URLS; do
  [ -z "\${!name}" ] || continue
  echo "::error::Set the repository variable or secret $name. Without it, your key would go to the provider's own API."
  exit 1
done
# It stops in time for the state to be saved, and the next night resumes.
code=0
timeout --foreground 330m evolve run --scheduled --config "$EVOLVE_CONFIG" --generations "$GENERATIONS" --json \\
  >"$RUNNER_TEMP/result.json" 2>"$EVOLVE_HOME/evidence/workflow.log" || code=$?
jq -r '.mined, (.generations[]? | .id + ": " + .decision), .waiting, .idle, .stopped, .error.code,
  (.recheck // empty | "recheck: " + .finding + ". To revert, undo the last pull request from evolve.")
  | values' "$RUNNER_TEMP/result.json" | tee -a "$GITHUB_STEP_SUMMARY"
[ "$code" = 124 ] || exit "$code"`),

  propose: script(`record=$(${STATUS} | jq -r '.pending[-1].record // empty')
[ -n "$record" ] || exit 0
${PULL_REQUEST}
[ -z "$state" ] || exit 0
title="Apply evolve's generation $(jq -r .generation "$record")"
# The commit holds the targets alone, and the summary names no held-out task and quotes no transcript.
evolve apply "$record" --for-review --config "$EVOLVE_CONFIG" --json 2>>"$EVOLVE_HOME/evidence/workflow.log" |
  jq -j '.files[] + "\\u0000"' |
  git -C "$EVOLVE_REPO" --literal-pathspecs add --pathspec-from-file=- --pathspec-file-nul
${GIT_AS_BOT} \\
  commit --quiet --message "$title"
git push --force origin "HEAD:refs/heads/$branch"
gh pr create --head "$branch" --title "$title" --body-file "$(dirname "$record")/summary.md"`),

  encrypt: script(`mkdir -p "$EVOLVE_HOME/evidence" "$EVOLVE_HOME/generations"
tar -cz -C "$EVOLVE_HOME" evidence generations |
  ${GPG} \\
    --symmetric --cipher-algo AES256 --output "$RUNNER_TEMP/state.tar.gz.gpg"`),

  prune: script(`# A free plan stores 500 MB. The state before tonight's is kept as a spare while there is room for it.
keep=2
if [ "$(stat -c %s "$RUNNER_TEMP/state.tar.gz.gpg")" -gt 150000000 ]; then
  keep=1
  echo "::warning::The state is over 150 MB. Lower evidence.keepDays in evolve.yaml to keep fewer transcripts."
fi
${STATES}
for id in $(jq ".[$keep:][].id" <<<"$states"); do
  gh api --method DELETE "repos/$GITHUB_REPOSITORY/actions/artifacts/$id"
done`),
};
