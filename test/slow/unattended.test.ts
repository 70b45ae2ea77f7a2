import { execa } from "execa";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { seededRandom } from "../../src/domain/random.ts";
import { project, projectAt } from "../support/project.ts";
import { mockProvider } from "../support/provider.ts";
import { commit, git, scratch } from "../support/scratch.ts";
import { webhook } from "../support/webhook.ts";

const MODEL = { kind: "builtin", model: "claude-sonnet-4-6", tools: false };

/** The model knows the answer only when its instructions hold it. */
async function withProvider(failure, config = {}) {
  const provider = await mockProvider(
    (request) => failure() ?? { text: /Rules\W+(n)?alpha/.test(request.text) ? "yes" : "no" },
  );
  const task = { checks: [{ answer: "yes" }] };
  const home = project({ env: provider.env, task, config: { agent: MODEL, budget: { usd: 5 }, ...config } });
  return { ...home, provider };
}

test("a provider that fails 30% of requests leaves the verdict's scores untouched", async () => {
  const random = seededRandom(2);
  const failures = [{ status: 429, retryAfter: 0 }, { status: 500 }, { status: 529 }, { text: "no", cut: "midway" }];
  const flaky = () => (random() < 0.3 ? failures[Math.floor(random() * failures.length)] : undefined);
  const verdicts = [];
  for (const failure of [() => undefined, flaky]) {
    const { json, trials, provider } = await withProvider(failure);
    const { verdict } = (await json("--overlay", "overlays/good")).generations[0];
    const scored = trials().filter(({ outcome }) => outcome.kind === "scored");
    expect(scored.map(({ outcome }) => outcome.score)).toEqual(scored.map(({ arm }) => Number(arm === "candidate")));
    verdicts.push({ ...verdict, trials: undefined, reasons: undefined, requests: provider.requests.length });
  }
  expect(verdicts[1].requests).toBeGreaterThan(verdicts[0].requests);
  expect(verdicts[1]).toMatchObject({ decision: "promote", gain: verdicts[0].gain, pairs: verdicts[0].pairs });
});

test("a bad key stops the run at once", async () => {
  const { evolve, provider } = await withProvider(() => ({ status: 401 }));
  const { exitCode, stderr } = await evolve("--overlay", "overlays/good");
  expect([exitCode, stderr]).toEqual([3, expect.stringMatching(/ANTHROPIC_API_KEY/)]);
  expect(provider.requests.length).toBeLessThanOrEqual(2);
});

test("the month's cap holds over runs, and a trial that it cuts short is not scored", async () => {
  const { json, trials, provider } = await withProvider(() => undefined, { budget: { usd: 5, monthlyUsd: 0.002 } });
  const first = await json("--overlay", "overlays/good");
  expect(first).toMatchObject({
    stopped: expect.stringMatching(/month/),
    generations: [{ decision: "insufficient_evidence" }],
  });
  const request = (100 * 3 + 20 * 15) / 1e6;
  expect(first.spent.usd).toBeLessThanOrEqual(0.002 + request);
  const answered = provider.requests.length;
  expect(trials().filter(({ outcome }) => outcome.kind === "scored")).toHaveLength(answered);
  await json("--overlay", "overlays/good");
  expect(provider.requests).toHaveLength(answered);
});

test("serve runs three ticks against the example with flat memory", async () => {
  const { url, posts } = await webhook();
  // A collection before each reading shows what is kept, and not what is yet to be swept.
  const collect = "data:text/javascript,const%20u=process.memoryUsage;process.memoryUsage=()=>(gc(),u())";
  const { evolve } = projectAt(scratch(), { NODE_OPTIONS: `--expose-gc --import=${collect}` });
  await evolve("init", "--demo");
  const { exitCode, stderr } = await evolve(
    "serve",
    "--cron",
    "* * * * * *",
    "--ticks",
    "3",
    "--generations",
    "1",
    "--apply",
    "--webhook",
    url,
  );
  expect(exitCode, stderr).toBe(0);
  const ticks = stderr
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ memory }) => memory);
  expect(ticks.map(({ spent }) => spent.trials > 0)).toEqual([true, true, true]);
  expect(ticks[2].memory.heapUsed).toBeLessThan(1.2 * ticks[0].memory.heapUsed);
  expect(posts[0]).toMatchObject({ event: "promotion", generation: "0003", simulated: true });
});

test("the GitHub workflow passes actionlint, and its steps carry state and open a pull request of the diff alone", async () => {
  const { home, evolve } = project();
  commit(home);
  const origin = scratch();
  git(origin, "init", "-q", "--bare");
  git(home, "remote", "add", "origin", origin);
  const { stdout: workflow } = await evolve("schedule", "github", "--generations", "1");
  const install = (script, ...what) => execa("sh", [`${import.meta.dirname}/../../scripts/${script}`, ...what]);
  await install("system-packages.sh", "gpg:gnupg", "gpg-agent:gpg-agent", "jq:jq", "shellcheck:shellcheck");
  await execa((await install("conda-package.sh", "actionlint")).stdout, ["-"], { input: workflow });

  // GitHub is the one thing that is not real here: this `gh` serves the artifact that the last night left.
  const github = scratch({
    evolve: `#!/bin/sh\nexec node ${import.meta.dirname}/../../dist/cli.js "$@"\n`,
    gh: `#!/bin/sh\ncd "$(dirname "$0")"\ncase "$1 $2" in
      api*) [ ! -f state.tar.gz.gpg ] || echo 1 ;;
      "run download") mkdir -p "$7" && cp state.tar.gz.gpg "$7" ;;
      "pr list") cat pull 2>/dev/null || true ;;
      "pr create") echo OPEN > pull; cp "$8" body.md ;;
    esac\n`,
  });
  await execa("chmod", ["+x", "gh", "evolve"], { cwd: github });
  const { env, steps } = parse(workflow).jobs.evolve;
  async function night() {
    const [checkout, temp] = [scratch(), scratch()];
    git(checkout, "clone", "-q", home, ".");
    git(checkout, "remote", "set-url", "origin", origin);
    const runner = { RUNNER_TEMP: temp, GITHUB_STEP_SUMMARY: `${temp}/summary`, GITHUB_REPOSITORY: "a/b" };
    const own = {
      ...env,
      ...runner,
      ...evolve.env,
      PATH: `${github}:${process.env.PATH}`,
      EVOLVE_STATE_KEY: "k".repeat(32),
    };
    let log = "";
    for (const { run } of steps.slice(
      steps.findIndex(({ id }) => id === "restore"),
      -1,
    )) {
      log += (await execa("bash", ["-c", run], { cwd: checkout, env: own, extendEnv: false, all: true })).all;
    }
    await execa("cp", [`${temp}/state.tar.gz.gpg`, github]);
    await execa("gpgconf", ["--kill", "gpg-agent"], { env: evolve.env, extendEnv: false });
    return log;
  }

  const log = await night();
  const branch = git(origin, "for-each-ref", "--format=%(refname)");
  expect(git(origin, "show", "--name-only", "--format=", branch)).toBe("AGENTS.md");
  const body = projectAt(github).read("body.md");
  expect(body).toContain("+alpha");
  expect(log + body).not.toMatch(/holdout-\d|asked for/);
  expect(await night()).toMatch(/awaits review/);
  projectAt(github).write({ pull: "CLOSED\n" });
  expect(await night()).toMatch(/0002: keep_incumbent/);
});
