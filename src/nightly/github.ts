import { relative } from "node:path";
import { stringify } from "yaml";
import { adapterOf } from "../agents/adapters.ts";
import { git } from "../corpus/git.ts";
import { stepsOf } from "../domain/agent.ts";
import { UserError } from "../domain/errors.ts";
import { isInside } from "../domain/paths.ts";
import type { Host, Project } from "../domain/project.ts";
import { openSandboxed } from "../trial/sandboxed.ts";

// evolve owns no name in a registry, and this job holds the keys, so there is no default.
const INSTALL = `npm install --global "\${EVOLVE_PACKAGE:?Set this repository variable to a tarball of evolve.}"`;

/** What a scheduler's file is made from. */
export interface Nightly {
  project: Project;
  host: Host;
  cron: string;
  generations: number;
  /** The variables that must hold keys. */
  keys: string[];
  /** How this evolve was started: Node, then its script. */
  program: string[];
}

const expression = (text: string): string => `\${{ ${text} }}`;
const secret = (name: string): [string, string] => [name, expression(`secrets.${name}`)];

/** Paths and names reach the scripts as variables, never as their text. */
export async function githubWorkflow(nightly: Nightly): Promise<string> {
  const { project, cron, generations, keys } = nightly;
  const root = await checkoutOf(nightly);
  const token = { GH_TOKEN: expression("github.token") };
  const stateKey = Object.fromEntries([secret("EVOLVE_STATE_KEY")]);
  const whenRestored = expression("always() && steps.restore.outcome == 'success'");
  const job = {
    "runs-on": "ubuntu-24.04",
    "timeout-minutes": 360,
    env: {
      EVOLVE_CONFIG: `./${relative(root, project.configFile)}`,
      EVOLVE_HOME: `./${relative(root, project.home)}`,
      EVOLVE_REPO: `./${relative(root, project.config.repo)}`,
      EVOLVE_PACKAGE: expression("vars.EVOLVE_PACKAGE"),
      GENERATIONS: String(generations),
    },
    steps: [
      { uses: "actions/checkout@v4", with: { "fetch-depth": 0, "persist-credentials": false } },
      { uses: "actions/setup-node@v4", with: { "node-version": 22 } },
      { name: "Set up the sandbox", run: SCRIPTS.sandbox },
      {
        name: "Install evolve and the agent",
        run: [INSTALL, ...(await agentPackages(nightly))].join(" "),
      },
      { name: "Restore last night's state", id: "restore", env: { ...token, ...stateKey }, run: SCRIPTS.restore },
      { name: "Dismiss a promotion whose pull request was closed", env: token, run: SCRIPTS.dismiss },
      { name: "Run", ...(keys.length > 0 && { env: Object.fromEntries(keys.map(secret)) }), run: SCRIPTS.run },
      { name: "Open a pull request", env: token, run: SCRIPTS.propose },
      { name: "Encrypt the state", if: whenRestored, env: stateKey, run: SCRIPTS.encrypt },
      {
        uses: "actions/upload-artifact@v4",
        if: whenRestored,
        with: {
          name: "evolve-state",
          path: `${expression("runner.temp")}/state.tar.gz.gpg`,
          "if-no-files-found": "error",
          overwrite: true,
        },
      },
    ],
  };
  const workflow = {
    name: "evolve",
    on: { schedule: [{ cron }], workflow_dispatch: {} },
    permissions: { actions: "read", contents: "write", "pull-requests": "write" },
    concurrency: { group: "evolve", "cancel-in-progress": false },
    jobs: { evolve: job },
  };
  return `# Save as .github/workflows/evolve.yml, and allow Actions to create pull requests in the repository's settings.
# Secrets: ${[...keys, "EVOLVE_STATE_KEY"].join(", ")}. Make the last with \`openssl rand -hex 32\`.
# Set the repository variable EVOLVE_PACKAGE to a tarball of evolve, by its URL or its path in the repository.
# Anyone who can read a repository can download its artifacts and logs. So the state, which holds transcripts and
# held-out results, is encrypted with that key, and the run's progress goes into the state and not into the log.
${stringify(workflow, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd()}`;
}

async function checkoutOf({ project, host }: Nightly): Promise<string> {
  const found = await git(host, project.home, ["rev-parse", "--show-toplevel"]).catch(() => undefined);
  const root = found?.toString().trimEnd() ?? project.home;
  if (isInside(root, project.config.repo)) return root;
  if (!found && isInside(project.config.repo, root)) return project.config.repo;
  throw new UserError({
    code: "repo-outside-checkout",
    message: `A workflow checks out ${root}, and \`repo\` is outside it.`,
    hint: "Keep evolve.yaml in the repository, or use `evolve schedule systemd`.",
  });
}

/** Pinned to the versions installed here, since a record applies only under the version that it measured. */
async function agentPackages({ project, host }: Nightly): Promise<string[]> {
  const { agent, proposer = agent } = project.config;
  const packages = new Set<string>();
  for (const step of [agent, proposer].flatMap(stepsOf)) {
    const { kind, model } = step.agent;
    const { program } = adapterOf(kind);
    if (typeof program === "string") continue;
    const installed = await openSandboxed(project, host)
      .then((sandboxed) => sandboxed.armOf("", {}, { kind, model }))
      .catch(() => undefined);
    const version = installed?.agentVersion.split(" ").at(-1);
    packages.add(version ? `${program.npmPackage}@${version}` : program.npmPackage);
  }
  return [...packages];
}

const STATUS = 'evolve status --config "$EVOLVE_CONFIG" --json';

/** Sets `branch` and `state` to those of the pull request for `record`. */
const PULL_REQUEST = `branch=evolve/$(jq -r '.generation + "-" + .digest[0:8]' "$record")
state=$(gh pr list --head "$branch" --state all --json state,isCrossRepository \\
  --jq 'map(select(.isCrossRepository | not))[0].state // empty')`;

const GPG = 'gpg --batch --quiet --pinentry-mode loopback --passphrase-fd 3 3<<<"$EVOLVE_STATE_KEY"';

const script = (text: string): string => `set -euo pipefail\n${text}\n`;

/** The shell of the workflow's steps. Each is constant text. */
const SCRIPTS = {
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
git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \\
  commit --quiet --message "$title"
gh auth setup-git
git push --force origin "HEAD:refs/heads/$branch"
gh pr create --head "$branch" --title "$title" --body-file "$(dirname "$record")/summary.md"`),

  encrypt: script(`mkdir -p "$EVOLVE_HOME/evidence" "$EVOLVE_HOME/generations"
tar -cz -C "$EVOLVE_HOME" evidence generations |
  ${GPG} \\
    --symmetric --cipher-algo AES256 --output "$RUNNER_TEMP/state.tar.gz.gpg"`),
};
