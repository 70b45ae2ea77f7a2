import { relative } from "node:path";
import { stringify } from "yaml";
import { ADAPTERS } from "../agents/adapters.ts";
import { git } from "../corpus/git.ts";
import { stepsOf } from "../domain/agent.ts";
import { UserError } from "../domain/errors.ts";
import { isInside } from "../domain/paths.ts";
import { openSandboxed } from "../trial/sandboxed.ts";
import { SCRIPTS } from "./github-scripts.ts";
import type { Nightly } from "./schedule.ts";

const expression = (text: string): string => `\${{ ${text} }}`;
const secret = (name: string): [string, string] => [name, expression(`secrets.${name}`)];

/** Paths and names reach the scripts as variables, never as their text. */
export async function githubWorkflow(nightly: Nightly): Promise<string> {
  const { project, cron, generations, keys, version } = nightly;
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
      EVOLVE_PACKAGE: expression(`vars.EVOLVE_PACKAGE || 'skill-evolve@${version}'`),
      GENERATIONS: String(generations),
    },
    steps: [
      { uses: "actions/checkout@v4", with: { "fetch-depth": 0, "persist-credentials": false } },
      { uses: "actions/setup-node@v4", with: { "node-version": 22 } },
      { name: "Set up the sandbox", run: SCRIPTS.sandbox },
      {
        name: "Install evolve and the agent",
        run: ['npm install --global "$EVOLVE_PACKAGE"', ...(await agentPackages(nightly))].join(" "),
      },
      { name: "Restore last night's state", id: "restore", env: { ...token, ...stateKey }, run: SCRIPTS.restore },
      { name: "Dismiss a promotion whose pull request was closed", env: token, run: SCRIPTS.dismiss },
      { name: "Run", ...(keys.length > 0 && { env: Object.fromEntries(keys.map(secret)) }), run: SCRIPTS.run },
      { name: "Open a pull request", env: token, run: SCRIPTS.propose },
      { name: "Encrypt the state", if: whenRestored, env: { ...stateKey }, run: SCRIPTS.seal },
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
# Unless your evolve came from npm, set the repository variable EVOLVE_PACKAGE to its git URL or tarball.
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
  for (const {
    agent: { kind, model },
  } of [agent, proposer].flatMap(stepsOf)) {
    const { program } = ADAPTERS[kind];
    if (typeof program === "string") continue;
    const installed = await openSandboxed(project, host)
      .then((sandboxed) => sandboxed.armOf("", {}, { kind, model }))
      .catch(() => undefined);
    const version = installed?.agentVersion.split(" ").at(-1);
    packages.add(version ? `${program.npmPackage}@${version}` : program.npmPackage);
  }
  return [...packages];
}
