import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { git } from "../support/scratch.ts";
import { repository } from "./mining.ts";

test("a node:test commit becomes a task that `corpus check` accepts", async () => {
  const suite = (...lines) =>
    `const test = require("node:test"), assert = require("assert"), math = require("../math.js");\n${lines.join("\n")}`;
  const old = ['test("adds", () => assert.equal(math.add(1, 2), 3));', 'test("broken", () => assert.fail());'];
  const add = "exports.add = (a, b) => a + b;\n";
  const { repo, commit, mine, evolve, taskOf, folderOf } = repository({
    "math.js": add,
    "old.js": "",
    "test/é a.test.js": suite(...old),
  });
  const parent = git(repo, "rev-parse", "HEAD");
  rmSync(join(repo, "old.js"));
  const fix = commit(
    {
      "math.js": `${add}exports.mul = (a, b) => a * b;`,
      "test/é a.test.js": suite(...old, 'test("<multiplies>", () => assert.equal(math.mul(2, 3), 6));'),
      "AGENTS.md": "A target.",
    },
    "feat: multiply numbers (#7)\n\nSigned-off-by: A <a@example.invalid>",
  );

  const [{ id }] = (await mine("--runs", "2")).added;
  expect(taskOf(id)).toMatchObject({
    ref: parent,
    prompt: expect.stringMatching(
      /feat: multiply numbers\n\nThe tests .*\n- <multiplies>\n\n.*\n- `mul\(a, b\)` in math.js\n$/,
    ),
    provenance: { source: "git", commit: fix },
    solution: { run: "rm -f -- old.js" },
    checks: [{ tests: [expect.stringContaining("multiplies"), "test::adds"] }],
  });
  expect(existsSync(join(folderOf(id), "hidden/test/é a.test.js.inert"))).toBe(true);
  expect(existsSync(join(folderOf(id), "solution/AGENTS.md.inert"))).toBe(false);
  expect(await evolve("corpus", "check", "--runs", "1")).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining("0 broken"),
  });
});

test("the repository's own runner finds no test in the corpus", async () => {
  const { repo, commit, mine } = repository({ "a.js": "" });
  const suite = 'require("node:test")("says hi", () => require("assert").equal(require("../a.js"), "hi"));';
  commit({ "a.js": 'module.exports = "hi";', "test/a.test.js": suite }, "Export a greeting");
  expect((await mine("--runs", "1")).added).toHaveLength(1);
  const { stdout } = await execa("node", ["--test", "--test-reporter=tap"], { cwd: repo });
  expect(stdout).toContain("# tests 1\n");
});
