import { relative } from "node:path";
import { stringify } from "yaml";
import { readTasks } from "../../corpus/load.ts";
import type { Nightly } from "../nightly.ts";
import { checkoutOf, missingPaths } from "./checkout.ts";
import { SCRIPTS } from "./scripts.ts";
import { agentPackages, toolchainSteps } from "./tools.ts";

const expression = (text: string): string => `\${{ ${text} }}`;
/** Runs even after a failure, since a failed run has spent money too. */
const after = (step: string): string => expression(`always() && steps.${step}.outcome == 'success'`);

/** Paths and names reach the scripts as variables, never as their text. */
export async function githubWorkflow(nightly: Nightly): Promise<string> {
  const { project, host, cron, generations, variables } = nightly;
  const root = await checkoutOf(nightly);
  const environments = [project.config, ...(await readTasks(project))].map(({ environment }) => environment);
  const missing = await missingPaths(nightly, root, environments);
  const token = { GH_TOKEN: expression("github.token") };
  const stateKey = { EVOLVE_STATE_KEY: expression("secrets.EVOLVE_STATE_KEY") };
  const ofModels = variables.all.map(({ name, secret }) => [
    name,
    expression(secret ? `secrets.${name}` : `secrets.${name} || vars.${name}`),
  ]);
  const job = {
    "runs-on": "ubuntu-24.04",
    "timeout-minutes": 360,
    env: {
      EVOLVE_CONFIG: `./${relative(root, project.configFile)}`,
      EVOLVE_HOME: `./${relative(root, project.home)}`,
      EVOLVE_REPO: `./${relative(root, project.config.repo)}`,
      EVOLVE_PACKAGE: expression("vars.EVOLVE_PACKAGE"),
      AGENT_PACKAGES: (await agentPackages(nightly)).join(" "),
      BASE_URLS: variables.baseUrls.join(" "),
      GENERATIONS: String(generations),
    },
    steps: [
      { uses: "actions/checkout@v6", with: { "fetch-depth": 0, "persist-credentials": false } },
      ...(await toolchainSteps(environments, host)),
      { name: "Set up the sandbox", run: SCRIPTS.sandbox },
      { name: "Install evolve and the agent", run: SCRIPTS.install },
      { name: "Restore last night's state", id: "restore", env: { ...token, ...stateKey }, run: SCRIPTS.restore },
      { name: "Dismiss a promotion whose pull request was closed", env: token, run: SCRIPTS.dismiss },
      { name: "Run", ...(ofModels.length > 0 && { env: Object.fromEntries(ofModels) }), run: SCRIPTS.run },
      {
        name: "Open a pull request",
        // Checks on a pull request wait for a person's approval if the workflow's own token opened it.
        env: { GH_TOKEN: expression("secrets.EVOLVE_PR_TOKEN || github.token") },
        run: SCRIPTS.propose,
      },
      { name: "Encrypt the state", id: "encrypt", if: after("restore"), env: stateKey, run: SCRIPTS.encrypt },
      {
        uses: "actions/upload-artifact@v7",
        id: "upload",
        if: after("encrypt"),
        with: {
          name: "evolve-state",
          path: `${expression("runner.temp")}/state.tar.gz.gpg`,
          "if-no-files-found": "error",
          overwrite: true,
        },
      },
      { name: "Delete older states", if: after("upload"), env: token, run: SCRIPTS.prune },
    ],
  };
  const workflow = {
    name: "evolve",
    on: { schedule: [{ cron }], workflow_dispatch: {} },
    permissions: { actions: "write", contents: "write", "pull-requests": "write" },
    concurrency: { group: "evolve", "cancel-in-progress": false },
    jobs: { evolve: job },
  };
  const notes = [
    "Save as .github/workflows/evolve.yml, and allow Actions to create pull requests in the repository's settings.",
    `Set these secrets: ${[...variables.wanted, "EVOLVE_STATE_KEY"].join(", ")}. Make the last with \`openssl rand -hex 32\`.`,
    "Set the repository variable EVOLVE_PACKAGE to evolve's git URL, or to the URL or path of a tarball of it.",
    ...missing.map(
      (path) => `A fresh checkout lacks ${JSON.stringify(path)}. Commit it, or add a step that provides it.`,
    ),
    "Anyone who can read a repository can download its artifacts and logs. So the state, which holds transcripts and",
    "held-out results, is encrypted with that key, and the run's progress goes into the state and not into the log.",
  ];
  const commentBefore = notes.map((note) => `# ${note}\n`).join("");
  return commentBefore + stringify(workflow, { lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
}
