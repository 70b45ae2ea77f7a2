import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { project } from "../support/project.ts";
import { commit, scratch } from "../support/scratch.ts";

const stepsOf = (workflow) => parse(workflow).jobs.evolve.steps;

test("the workflow installs the runtimes that the project and its tasks name, at this machine's versions", async () => {
  const tools = scratch({ just: '#!/bin/sh\necho "just 1.2.3"\n' });
  chmodSync(join(tools, "just"), 0o755);
  const { evolve } = project({
    env: { PATH: `${tools}:${process.env.PATH}` },
    config: { environment: { toolchain: ["just@1.1", "pnpm@10"] } },
    task: { environment: { toolchain: ["go@9.1", "python@3.99.1", "node@99"] } },
  });
  expect(stepsOf((await evolve("schedule", "github")).stdout).slice(1, 6)).toMatchObject([
    { with: { "node-version": "99" } },
    { with: { "python-version": "3.99" } },
    { with: { "go-version": "9.1" } },
    { run: expect.stringContaining("just --version '~1.2.3'") },
    { name: "Set up the sandbox" },
  ]);
  const [, node] = stepsOf((await project().evolve("schedule", "github")).stdout);
  expect(node.with["node-version"]).toBe(process.versions.node);
});

test("a mount from the user's home is refused, and other paths that a checkout lacks are named", async () => {
  const HOME = scratch();
  const mounting = (...paths) => ({ environment: { mounts: paths.map((from, at) => ({ from, to: `/opt/${at}` })) } });
  const refused = await project({ env: { HOME }, task: mounting(`${HOME}/.nvm/v20`) }).evolve("schedule", "github");
  expect([refused.exitCode, refused.stderr]).toEqual([3, expect.stringMatching(/\.nvm\/v20 in your home folder/)]);

  const { evolve, home } = project({ config: mounting("deps", "vendor", "/opt/jdk\nrun: x") });
  commit(home, { ".gitignore": "deps\n", "deps/a": "", "vendor/a": "" });
  const { stdout } = await evolve("schedule", "github");
  expect(stdout.match(/(?<=^# A fresh checkout lacks )".*"/gm)).toEqual(['"/opt/jdk\\nrun: x"', '"./deps"']);
});

test("a key's variable that is no plain name is refused", async () => {
  const agent = { kind: "builtin", model: "claude-sonnet-4-6", keyEnv: "A }} ${{ github.token" };
  expect((await project({ config: { agent } }).evolve("schedule", "github")).exitCode).toBe(3);
});
