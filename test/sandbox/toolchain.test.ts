import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { examine } from "../setup/support.ts";
import { project } from "../support/project.ts";
import { commit, scratch } from "../support/scratch.ts";

/** A PATH with a `just` in a folder that no sandbox sees. */
function pathWithJust() {
  const folder = scratch({ just: '#!/bin/sh\necho "just 1.2.0"\n' });
  chmodSync(join(folder, "just"), 0o755);
  return `${folder}:${process.env.PATH}`;
}

function open(environment) {
  const files = { "AGENTS.md": "# Rules\nRun `just lint`, and `be nice`.\n" };
  const opened = project({ files, config: { environment }, task: { ref: "HEAD" }, env: { PATH: pathWithJust() } });
  commit(opened.home);
  return opened;
}

test("doctor fails for a tool that the instructions name and the agent lacks, until the toolchain names it", async () => {
  const lacking = await examine(open({}));
  expect(lacking.tools).toMatchObject({ status: "fail", fix: expect.stringContaining("toolchain: [just]") });
  expect(lacking.tools.message).toMatch(/name just, which/);
  expect((await examine(open({ toolchain: ["just@1.1"] }))).tools).toMatchObject({ status: "ok" });
});

test.each([
  ["just@1.10", "needs just 1.10 or later, and this machine has 1.2.0"],
  ["node@999", "needs node 999 or later"],
  ["pnpm@1; rm x", "expected one of node, python"],
])("the toolchain %s is refused with the cause", async (tool, said) => {
  const { exitCode, stderr } = await open({ toolchain: [tool] }).evolve("corpus", "checkout", "train-0", "work");
  expect([exitCode, stderr]).toEqual([3, expect.stringContaining(said)]);
});
