// What a new user meets, under a real Docker engine that this file starts for itself. It needs root.
import { chmodSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { openSandbox } from "../../src/sandbox/open.ts";
import { CLIS } from "../agent-clis/clis.ts";
import { openRig, sh } from "../sandbox/rig.ts";
import { cliIn } from "../support/cli.ts";
import { fakeGithub } from "../support/github.ts";
import { importDebian, importImage } from "../support/images.ts";
import { ordinaryUser } from "../support/ordinary-user.ts";
import { packed } from "../support/package.ts";
import { projectFiles } from "../support/project.ts";
import { mockProvider, steps } from "../support/provider.ts";
import { commit, git, scratch, testHost, writeFiles } from "../support/scratch.ts";
import { background } from "../support/servers.ts";

const NOBODY = 65534;
const [SMALL, DEBIAN] = ["localhost/small", "localhost/debian"];
const folder = mkdtempSync(join(tmpdir(), "evolve-test-"));
const DOCKER_HOST = `unix://${folder}/docker.sock`;
const inEngine = execa({ env: { DOCKER_HOST } });
const docker = (...args) => inEngine("docker", args);
let daemon: ReturnType<typeof background>;

beforeAll(async () => {
  await execa("sh", ["scripts/system-packages.sh", "dockerd:docker.io", "mmdebstrap:mmdebstrap"]);
  chmodSync(folder, 0o755);
  const own = { "data-root": `${folder}/data`, "exec-root": `${folder}/run`, pidfile: `${folder}/pid` };
  const leaveNetworkAlone = { bridge: "none", iptables: false, "ip-forward": false, "ip-masq": false };
  const settings = { hosts: [DOCKER_HOST], group: `${NOBODY}`, ...own, ...leaveNetworkAlone };
  writeFiles(folder, { "daemon.json": JSON.stringify(settings) });
  daemon = background("dockerd", [`--config-file=${folder}/daemon.json`]);
  await daemon.says(/API listen on/);
  await importImage(docker, SMALL, { linked: [process.execPath] });
});

afterAll(async () => {
  await daemon?.stop("SIGTERM");
  // The daemon leaves the mount of the host's network namespace behind.
  await execa("umount", [`${folder}/run/netns/default`], { reject: false });
  rmSync(folder, { recursive: true });
});

let debian: Promise<void>;
/** What a hosted runner has before a workflow's first step, as far as the steps use it. */
const needDebian = () => (debian ??= importDebian(docker, DEBIAN, "git,jq,gpg,gpg-agent,sudo"));

test("an ordinary user has a name in a trial's container, and the image keeps its own users", async () => {
  const { run } = openRig({ kind: "docker", who: "an ordinary user", environment: { image: SMALL } });
  const [result] = await run([sh("id -un; id -gn; id -u root; node -p 'os.userInfo().homedir'")], {
    env: { DOCKER_HOST },
  });
  expect(result).toMatchObject({ stdout: "agent\nagent\n0\n/home/agent\n" });
});

test("an image that is built again keeps its name in a record, unless what it holds has changed", async () => {
  const base = "localhost/base";
  await docker("tag", SMALL, base);
  const dockerfile = join(scratch({ Dockerfile: `FROM ${base}\nWORKDIR /app\nCOPY . .\n` }), "Dockerfile");
  async function buildAfresh() {
    const sandbox = await openSandbox(testHost({ DOCKER_HOST }), { kind: "docker" });
    const name = await sandbox.describe({ dockerfile });
    const { stdout: id } = await docker("images", "--quiet", "localhost/evolve");
    await docker("rmi", "--force", id);
    return { name, id };
  }
  const [first, second] = [await buildAfresh(), await buildAfresh()];
  expect(second.id).not.toBe(first.id);
  expect(second.name).toBe(first.name);
  await importImage(docker, base, {
    linked: [process.execPath],
    files: { "etc/passwd": "root:x:0:0::/ROOT:/bin/sh\n" },
  });
  expect((await buildAfresh()).name).not.toBe(first.name);
});

test("with --container the example promotes, an agent CLI works in the sandbox, and the user owns every file", async () => {
  await needDebian();
  const { agent, version } = CLIS["claude-code"];
  const provider = await mockProvider(steps({ shell: "echo ready >evolve-doctor.txt" }, { text: "Done." }));
  const env = {
    ...provider.env,
    DOCKER_HOST,
    EVOLVE_BASE_IMAGE: DEBIAN,
    EVOLVE_AGENT_PACKAGES: `@anthropic-ai/${version.replace(" ", "@")}`,
  };
  const user = ordinaryUser();
  async function evolve(cwd, ...args) {
    const { stdout, stderr, exitCode } = await user.evolve(["--container", "--json", ...args], { cwd, env });
    return { exitCode, stderr, ...JSON.parse(stdout || "{}") };
  }
  const [demo, own] = [join(user.home, "my shop, too"), join(user.home, "own")];
  mkdirSync(demo);
  writeFiles(own, projectFiles({ config: { agent, budget: { usd: 5 } } }));
  commit(own);
  user.own(demo, own);

  const first = await evolve(demo, "init", "--demo");
  expect(first.exitCode, first.stderr).toBe(0);
  const run = await evolve(demo, "--generations", "3");
  expect(run.stderr).not.toMatch(/Building the image/);
  const { record } = run.promotions.at(-1);
  expect(JSON.parse(readFileSync(record, "utf8")).generation).toBe(run.promotions.at(-1).id);
  expect(await evolve(demo, "apply", record)).toMatchObject({
    exitCode: 0,
    files: [expect.stringMatching(/SKILL.md/)],
  });
  expect(await evolve(demo, "apply", "99")).toMatchObject({
    exitCode: expect.toSatisfy((code) => code > 0),
    error: {},
  });

  const live = await evolve(join(own, "overlays"), "doctor", "--live");
  expect(live.exitCode, JSON.stringify(live)).toBe(0);
  expect(provider.requests.at(-1)).toMatchObject({ key: env.ANTHROPIC_API_KEY, toolResults: [expect.any(String)] });
  expect((await execa("find", [demo, own, "!", "-uid", `${NOBODY}`])).stdout).toBe("");
});

/** It does a task only if AGENTS.md tells it to. */
const AGENT = `word=$(grep -o 'names the [a-z]*' | head -n 1); word=\${word##* }
if grep -q 'Write the file' AGENTS.md; then echo "$word" >"$word.txt"; fi`;

/** Adds the rule that the model gives, and claims every task in the bundle. */
const PROPOSER = `const headers = { "x-api-key": process.env.ANTHROPIC_API_KEY, "content-type": "application/json" };
const body = JSON.stringify({ model: process.env.EVOLVE_MODEL, max_tokens: 50, messages: [{ role: "user", content: "A rule?" }] });
fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", { method: "POST", headers, body }).then(async (reply) => {
  const rule = (await reply.json()).content[0].text;
  fs.appendFileSync("AGENTS.md", rule + "\\n");
  console.log(rule + "\\nFixes: " + fs.readdirSync("/evidence/trials").map((name) => name.replace(/^\\d+-/, "")).join(", "));
});`;

const WORDS = "apple birch cedar daisy elder fern grape hazel iris juniper kale lily maple".split(" ");

test("in a clean container each night, the workflow takes a mined corpus to a pull request in three nights", async () => {
  await needDebian();
  let rule = "Be brief.";
  const provider = await mockProvider(() => ({ text: rule }));
  const config = {
    targets: ["AGENTS.md"],
    agent: { kind: "command", model: "script-1", command: ["sh", "-c", AGENT] },
    proposer: { kind: "command", model: "claude-sonnet-4-6", command: ["node", "-e", PROPOSER] },
    environment: { toolchain: ["node"] },
    budget: { usd: 5, monthlyUsd: 20 },
    workers: 2,
  };
  const repo = scratch({ ".evolve/evolve.yaml": stringify(config), ".evolve/.gitignore": "evidence\ngenerations\n" });
  commit(repo, { "AGENTS.md": "# Rules\n" });
  const add = (word) => {
    const files = { [`${word}.txt`]: `${word}\n`, [`checks/${word}.sh`]: `grep -q ${word} ${word}.txt` };
    commit(repo, files, `Add a file that names the ${word}`);
  };
  WORDS.slice(1).forEach(add);
  const evolve = cliIn(repo, provider.env);
  const mined = await evolve("corpus", "mine", "--command", "sh {files}", "--tests", "checks/*.sh", "--runs", "1");
  expect(mined.exitCode, mined.stderr).toBe(0);
  commit(repo, { "tools/evolve.tgz": readFileSync(await packed()) }, "Set up evolve");

  const github = await fakeGithub(repo, (await evolve("schedule", "github", "--generations", "1")).stdout, {
    "vars.EVOLVE_PACKAGE": "./tools/evolve.tgz",
    "vars.ANTHROPIC_BASE_URL": provider.env.ANTHROPIC_BASE_URL,
    "secrets.ANTHROPIC_API_KEY": provider.env.ANTHROPIC_API_KEY,
    "secrets.EVOLVE_STATE_KEY": "k".repeat(32),
  });
  // The runner's user is no root, may use sudo, and owns npm's global folder. The kernel's settings are this machine's.
  const asRunner = `chown -R nobody "$0" /usr/local && ln -s "$1/gh" /usr/local/bin/ && ln -s /bin/true /usr/local/sbin/sysctl
    echo 'nobody ALL=(ALL) NOPASSWD: ALL' >>/etc/sudoers`;
  async function inCleanContainer({ work }) {
    const open = ["seccomp", "apparmor", "systempaths"].map((name) => `--security-opt=${name}=unconfined`);
    const shared = `--volume=${github.folder}:${github.folder}`;
    const { stdout: id } = await docker(
      "run",
      "--detach",
      "--network=host",
      ...open,
      shared,
      DEBIAN,
      "sleep",
      "infinity",
    );
    onTestFinished(() => docker("rm", "--force", id));
    await docker("exec", id, "sh", "-ec", asRunner, github.folder, github.tools);
    return (step, env) => {
      const variables = Object.entries(env).map(([name, value]) => `--env=${name}=${value}`);
      const args = ["exec", "--user=nobody", `--workdir=${work}`, ...variables, id, "bash", "-ec", step.run];
      return inEngine("docker", args, { all: true, reject: false });
    };
  }
  async function night() {
    const { failed, log, work } = await github.night(inCleanContainer);
    await execa("chown", ["-R", "root", github.folder]);
    const progress = join(work, ".evolve/evidence/workflow.log");
    expect(failed, `${log}\n${(await execa("cat", [progress], { reject: false })).stdout}`).toBeUndefined();
    const { stdout } = await cliIn(work)("status", "--json");
    return { log, status: JSON.parse(stdout) };
  }

  const first = await night();
  add(WORDS[0]);
  git(repo, "push", "-q", github.origin, "main");
  rule = "Be kind.";
  const second = await night();
  expect(second.log).toMatch(/Mined 1 new task/);
  expect(github.list("pulls")).toEqual([]);
  rule = "Write the file.";
  const third = await night();
  expect(third.log).toMatch(/0003: promote/);
  expect(third.log).not.toMatch(/Mined/);

  const [pull, ...others] = github.list("pulls");
  expect([pull.body, others]).toEqual([expect.stringContaining("+Write the file."), []]);
  expect(git(github.origin, "show", "--name-only", "--format=", pull.head)).toBe("AGENTS.md");
  expect(first.log + second.log + third.log + pull.body).not.toMatch(new RegExp(`\\b(${WORDS.join("|")})\\b`));
  expect(provider.requests.every(({ key }) => key === provider.env.ANTHROPIC_API_KEY)).toBe(true);
  expect(third.status.spent.totalUsd).toBeCloseTo((provider.requests.length * (100 * 3 + 20 * 15)) / 1e6, 6);
  expect(github.list("artifacts")).toHaveLength(2);
});
