import { once } from "node:events";
import { chmodSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { commit, scratch } from "../support/scratch.ts";
import { commandArm, pinned, testPool } from "../support/trial.ts";

test("a manifest that hidden/ repeats stays in the start state, and a check does not", async () => {
  const repo = scratch();
  const hidden = { "package.json": '{"name":"a"}', "check.sh": "true" };
  const task = pinned({ commit: { repo, id: commit(repo, hidden) }, hidden });
  expect((await (await testPool()).run(task, commandArm("ls"))).answer).toBe("package.json\n");
});

test("a check reaches the hosts that its task allows, and no other", async () => {
  const registry = createServer((_request, response) => response.end()).listen(0, "127.0.0.1");
  await once(registry, "listening");
  onTestFinished(() => registry.close());
  const address = `127.0.0.1:${registry.address().port}`;
  const run = `node -e 'const { hostname, port } = new URL(process.env.HTTP_PROXY);
    http.get({ hostname, port, path: "http://${address}/" }, (reply) => { console.log(reply.statusCode); process.exit() })'`;
  const pool = await testPool();
  const seen = async (allowed) =>
    (await pool.run(pinned({ checks: [{ run }], environment: { allowHosts: [allowed] } }), commandArm(":"))).outcome
      .checks[0].feedback;
  expect(await seen(address)).toContain("200");
  expect(await seen("registry.invalid")).toContain("403");
});

test("a test that fails as it is marked to passes only where the check allows it", async () => {
  const report = '<testsuite><testcase name="a"><skipped type="pytest.xfail"/></testcase></testsuite>';
  const check = { run: `echo '${report}' >"$EVOLVE_JUNIT"`, tests: ["a"] };
  const { outcome } = await (await testPool()).run(
    pinned({ checks: [check, { ...check, allowXfail: true }] }),
    commandArm(":"),
  );
  expect(outcome.checks.map(({ score }) => score)).toEqual([0, 1]);
});

/** A first step that is a script, and a second whose CLI cannot start. */
async function twoSteps(script, task = {}, targets = {}) {
  const bin = scratch({ codex: "#!/bin/sh\necho 'bad config' >&2; exit 1\n" });
  chmodSync(join(bin, "codex"), 0o755);
  const { run } = await testPool({ env: { PATH: `${bin}:${process.env.PATH}` } });
  const steps = [{ prompt: "1" }, { prompt: "2", agent: { kind: "codex", model: "gpt-5.5" } }];
  return run(pinned(task), commandArm(script, targets, { steps }));
}

test("a step that cannot start is a fault, unless an earlier one changed its settings", async () => {
  expect((await twoSteps("touch work")).outcome.kind).toBe("fault");
  const { outcome } = await twoSteps("mkdir .codex; echo [ >.codex/config.toml");
  expect(outcome).toMatchObject({ kind: "scored", score: 0 });
  expect(outcome.checks[0].feedback).toMatch(/changed .codex\/config.toml.*bad config/);
});

test("the copy of a skill holds its scripts too", async () => {
  const workspace = { ".claude/skills/a/scripts/hello.sh": "echo hello" };
  const script = "sh .agents/skills/a/scripts/hello.sh; git status --porcelain";
  const { transcript } = await twoSteps(script, { workspace }, { ".claude/skills/a/SKILL.md": "Run it." });
  expect(transcript).toContain('"text":"hello\\n"');
});

test("no name of the trial, the arm or the task shows among the mounts", async () => {
  const task = pinned({ id: "secret-task", workspace: { a: "" } });
  const arm = { ...commandArm("cat /proc/self/mountinfo; env", {}, { block: ["curl"] }), name: "secret-arm" };
  const { answer } = await (await testPool()).run(task, arm, { id: "secret-trial" });
  expect(answer).toContain(" /workspace ");
  expect(answer).not.toContain("secret-");
});

test("a hidden script runs without its execute bit, and as Windows saved it", async () => {
  const hidden = { "a.sh": "\uFEFF#!/bin/sh\r\ntest -f work\r\n", "b.sh": "test -f work\r\n", data: "a\r\n" };
  const checks = [{ run: "./a.sh" }, { run: "true && sh b.sh" }, { run: "test $(wc -c <data) = 3" }];
  const { outcome } = await (await testPool()).run(pinned({ hidden, checks }), commandArm("touch work"));
  expect(outcome.score).toBe(1);
});
