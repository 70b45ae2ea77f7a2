// The workflow's steps on this machine. docker.test.ts runs them all in a clean container.
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { CLI } from "../support/cli.ts";
import { fakeGithub } from "../support/github.ts";
import { project } from "../support/project.ts";
import { commit, git, writeFiles } from "../support/scratch.ts";

/** evolve is on PATH already. `sudo` and `npm` only say that they were called, so this machine stays as it is. */
async function open(shape = {}, given = {}) {
  const { home, evolve } = project(shape);
  commit(home);
  const { stdout: workflow } = await evolve("schedule", "github", "--generations", "1");
  const settings = { "secrets.EVOLVE_STATE_KEY": "k".repeat(32), "vars.EVOLVE_PACKAGE": "./evolve.tgz", ...given };
  const github = await fakeGithub(home, workflow, settings);
  for (const [name, line] of Object.entries({ evolve: `exec node ${CLI} "$@"`, sudo: ":", npm: 'echo npm "$@"' })) {
    writeFiles(github.tools, { [name]: `#!/bin/sh\n${line}\n` });
    chmodSync(join(github.tools, name), 0o755);
  }
  const PATH = `${github.tools}:${process.env.PATH}`;
  const here = (place) => (step, env) =>
    execa("bash", ["-ec", step.run], {
      cwd: place.work,
      env: { ...env, PATH },
      extendEnv: false,
      all: true,
      reject: false,
    });
  return { ...github, settings, workflow, night: (options) => github.night(here, options) };
}

test("the workflow passes actionlint, with every toolchain", async () => {
  const toolchain = ["python", "go", "rust", "bun", "deno", "just@1"];
  const agent = { kind: "builtin", model: "claude-sonnet-4-6" };
  const { workflow } = await open({ config: { agent, environment: { toolchain } } });
  await execa("sh", ["scripts/system-packages.sh", "shellcheck:shellcheck"]);
  const { stdout: actionlint } = await execa("sh", ["scripts/conda-package.sh", "actionlint"]);
  expect(await execa(actionlint, ["-"], { input: workflow, reject: false })).toMatchObject({ stdout: "", exitCode: 0 });
});

test("it installs evolve only from a git URL or a tarball, and runs only with the base URL that was set", async () => {
  const config = { agent: { kind: "builtin", model: "claude-sonnet-4-6" }, budget: { usd: 5 } };
  const { night, settings } = await open({ config, env: { ANTHROPIC_BASE_URL: "http://127.0.0.1:1" } });
  for (const given of [undefined, "evolve", "skill-evolve@0.1.0"]) {
    settings["vars.EVOLVE_PACKAGE"] = given;
    const { failed, log } = await night();
    expect([failed, log]).toEqual([
      "Install evolve and the agent",
      expect.stringMatching(/^\s*::error::.*EVOLVE_PACKAGE/),
    ]);
  }
  settings["vars.EVOLVE_PACKAGE"] = "git+https://example.invalid/evolve.git#v1";
  const { failed, log } = await night();
  expect(log).toMatch(/^npm install .* git\+https:\S+#v1$/m);
  expect([failed, log]).toEqual(["Run", expect.stringMatching(/::error::.*ANTHROPIC_BASE_URL/)]);
});

test("a pull request awaits review, closing it declines the promotion, and two states are kept", async () => {
  const { night, list, replace, upload } = await open({}, { "secrets.EVOLVE_PR_TOKEN": "a-person's-token" });
  expect((await night()).failed).toBeUndefined();
  expect(list("pulls")).toMatchObject([{ token: "a-person's-token", body: expect.stringContaining("+alpha") }]);
  upload(CLI, 9, "from a fork");
  expect((await night()).log).toMatch(/awaits review/);
  replace("pulls", [{ ...list("pulls")[0], state: "CLOSED" }]);
  expect((await night()).log).toMatch(/0002: keep_incumbent/);
  expect(list("artifacts").map(({ workflow_run }) => workflow_run.id)).toEqual([9, 2, 3]);
});

test("it never goes on from an older state or from none, until a person allows that", async () => {
  const { night, list, replace, origin } = await open();
  const stopped = { failed: "Restore last night's state", log: expect.stringMatching(/::error::The last run's state/) };
  await night();
  expect((await night({ uploadFails: true })).failed).toBe("upload");
  expect(await night()).toMatchObject(stopped);
  expect(list("artifacts")).toHaveLength(1);

  git(origin, "update-ref", "-d", "refs/evolve/last-night");
  expect(await night()).toMatchObject({ failed: undefined, log: expect.stringMatching(/awaits review/) });
  replace(
    "artifacts",
    list("artifacts").map((artifact) => ({ ...artifact, expired: true })),
  );
  expect(await night()).toMatchObject(stopped);
});
