const STATUS = 'evolve status --config "$EVOLVE_CONFIG" --json';

/** Sets `branch` and `state` to those of the pull request for `record`. */
const PULL_REQUEST = `branch=evolve/$(jq -r '.generation + "-" + .digest[0:8]' "$record")
state=$(gh pr list --head "$branch" --state all --json state,isCrossRepository \\
  --jq 'map(select(.isCrossRepository | not))[0].state // empty')`;

const GPG = 'gpg --batch --quiet --pinentry-mode loopback --passphrase-fd 3 3<<<"$EVOLVE_STATE_KEY"';

const script = (text: string): string => `set -euo pipefail\n${text}\n`;

/** The shell of the workflow's steps. Each is constant text. */
export const SCRIPTS = {
  sandbox: script(`sudo apt-get update -qq
sudo apt-get install -y -qq bubblewrap ripgrep
# Ubuntu 24.04 keeps user namespaces from programs that have no AppArmor profile.
sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`),

  restore: script(`if [ "$(printf %s "$EVOLVE_STATE_KEY" | wc -c)" -lt 32 ]; then
  echo "::error::Set the secret EVOLVE_STATE_KEY to 32 or more random characters."
  exit 1
fi
# Only this repository's own runs count: a fork's pull request can upload under the same name.
own='.workflow_run.head_repository_id == .workflow_run.repository_id'
run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=evolve-state&per_page=100" \\
  --jq ".artifacts | map(select($own and (.expired | not))) | max_by(.created_at) | .workflow_run.id // empty")
[ -n "$run" ] || exit 0
gh run download "$run" --name evolve-state --dir "$RUNNER_TEMP/last"
${GPG} \\
  --output "$RUNNER_TEMP/last/state.tar.gz" --decrypt "$RUNNER_TEMP/last/state.tar.gz.gpg"
tar -xzf "$RUNNER_TEMP/last/state.tar.gz" -C "$EVOLVE_HOME"`),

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

  run: script(`mkdir -p "$EVOLVE_HOME/evidence"
# It stops in time for the state to be saved, and the next night carries on.
code=0
timeout --foreground 330m evolve run --scheduled --config "$EVOLVE_CONFIG" --generations "$GENERATIONS" --json \\
  >"$RUNNER_TEMP/result.json" 2>"$EVOLVE_HOME/evidence/workflow.log" || code=$?
jq -r '(.generations[]? | .id + ": " + .decision), .waiting, .stopped, .error.code,
  (.recheck // empty | "recheck: " + .finding + ". To revert, undo the last pull request from evolve.")
  | values' "$RUNNER_TEMP/result.json" | tee -a "$GITHUB_STEP_SUMMARY"
[ "$code" = 124 ] || exit "$code"`),

  propose: script(`record=$(${STATUS} | jq -r '.pending[-1].record // empty')
[ -n "$record" ] || exit 0
${PULL_REQUEST}
[ -z "$state" ] || exit 0
title="Apply evolve's generation $(jq -r .generation "$record")"
# The commit holds the targets alone, and the summary names no task and quotes no transcript.
evolve apply "$record" --for-review --config "$EVOLVE_CONFIG" --json 2>>"$EVOLVE_HOME/evidence/workflow.log" |
  jq -j '.files[] + "\\u0000"' |
  git -C "$EVOLVE_REPO" --literal-pathspecs add --pathspec-from-file=- --pathspec-file-nul
git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \\
  commit --quiet --message "$title"
gh auth setup-git
git push --force origin "HEAD:refs/heads/$branch"
gh pr create --head "$branch" --title "$title" --body-file "$(dirname "$record")/summary.md"`),

  seal: script(`mkdir -p "$EVOLVE_HOME/evidence" "$EVOLVE_HOME/generations"
tar -cz -C "$EVOLVE_HOME" evidence generations |
  ${GPG} \\
    --symmetric --cipher-algo AES256 --output "$RUNNER_TEMP/state.tar.gz.gpg"`),
};
